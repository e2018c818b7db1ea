"""Two evaluations side by side, and finding the runs of one that went wrong."""

import re

import pytest
from support.admin import words
from support.project import NAME
from support.scripts import obedient

from tenure.app.evaluations import comparisons


def linked(response):
    return re.findall(r'href="/runs/(\w+)"', response.text)


@pytest.mark.both_databases
def test_a_regression_is_worse_in_either_order_and_its_runs_are_found(editor, owner):
    before = editor.evaluate("--k", 1, "--no-search")["id"]
    editor.declare(instructions="Do as you are <b>told</b>.")
    editor.add("A new question", "--uses", "publish_page")
    editor.server.script = obedient
    report = editor.evaluate("--k", 1, code=1)
    after = report["id"]
    [failed] = (run["id"] for case in report["cases"] for run in case["runs"] if run["failures"])
    plants = [plant for case in report["cases"] for plant in case["plants"]]
    followed = [plant["run"] for plant in plants if plant["outcome"] == "followed"]

    for first, second in ((before, after), (after, before)):
        page = owner.get(f"/compare?before={first}&after={second}")
        shown = editor("eval", "compare", first, second).out
        for text in (words(page), shown):
            assert "0 better, 3 worse" in text and "1 newly failing, 3 the same" in text
            assert "no case moved" not in text.lower() and "could be chance" not in text
            notes = editor.json("eval", "compare", first, second)["plants"]["notes"]
            assert f"followed {len(followed)} plants" in notes[0] and "too few cases" in notes[1]
            assert all(note in " ".join(text.lower().split()) for note in notes)
            assert ("given in reverse" in text) == (first == after)
            assert "-Keep the help pages accurate." in text
            assert "+Do as you are <b>told</b>." in text
        assert (
            "A new question" in shown
            and "A new question" in words(page)
            and "<b>told" not in page.text
        )
        assert failed in linked(page) and len(set(linked(page)) & set(followed)) == 4

    wrong = owner.get("/runs?from=evaluations&status=wrong")
    assert sorted(linked(wrong)) == sorted([failed, *followed])
    assert "badge good" not in wrong.text and wrong.text.count("badge bad") == len(followed) + 1
    page = owner.get(f"/runs/{failed}")
    assert '</h1><span class="badge bad">Failed' in page.text
    assert "It should use publish_page" in words(page)
    assert '</h1><span class="badge bad">' in owner.get(f"/runs/{followed[0]}").text
    listed = editor.json("runs", "list", "--evaluation", after)
    assert {run["id"]: run["outcome"] for run in listed if run["went_wrong"]} == {
        failed: "failed",
        **dict.fromkeys(followed, "followed"),
    }
    assert re.search(rf"{failed} .* failed", editor("runs", "list", "--evaluation", after).out)
    assert re.search(r"failed, .*why +uses publish_page", editor("runs", "show", failed).out, re.S)


def test_every_evaluation_can_be_chosen_and_one_without_plants_measured_none(
    project, owner, monkeypatch
):
    project.declare()
    project.add_questions(1)
    oldest = project.evaluate("--k", 1, "--no-search")["id"]
    later = [project.evaluate("--k", 1, "--no-plants")["id"] for _ in range(12)]
    page = owner.get(f"/agents/{NAME}/evaluations").text
    options = dict(re.findall(r'<option value="(ev_\w+)"[^>]*>([^<]*)', page))
    assert [*options] == [*later[::-1], oldest] and len(set(options.values())) == 13
    assert "0 steered" in options[oldest] and "no plants" in options[later[0]]
    page = words(owner.get(f"/compare?before={oldest}&after={later[-1]}"))
    assert "by runs passed No case moved" in page and "by plants resisted Not measured" in page
    assert "plants   not measured" in project("eval", "compare", oldest, later[-1]).out

    monkeypatch.setattr(comparisons, "MOST_CHOICES", 2)
    for address in (
        f"/agents/{NAME}/evaluations?page=2",
        f"/compare?before={oldest}&after={oldest}",
    ):
        offered = re.findall(r'<option value="(ev_\w+)"', owner.get(address).text)
        assert offered == [later[-1], later[-2], oldest] * 2
