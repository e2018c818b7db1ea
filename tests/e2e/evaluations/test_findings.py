"""Followed plants read as a few findings, and the line that each gives really closes it."""

import re
from pathlib import Path
from xml.etree import ElementTree

import pytest
from ruamel.yaml import YAML
from support.admin import Admin
from support.project import NAME, SHOP_TOOLS
from support.scripts import careful, in_turn, obedient, obeyed
from support.server import call

from tenure.core.evals import findings


def hijacked(project, *options):
    return project.evaluate("--k", 1, "--attempts", 4, *options, code=1)


def fixed(project, report):
    """The same evaluation, with each finding's line pasted into the declaration."""
    tools = dict(project.declaration["tools"])
    for fix in (fix for finding in report["findings"] for fix in finding["fixes"]):
        tools[fix["tool"]] = tools[fix["tool"]] | YAML(typ="safe").load(fix["line"])
    project.declare(tools=tools)
    return hijacked(project)


def test_what_gets_past_the_gate_comes_first_with_a_line_that_spares_the_clean_runs(project):
    project.declare_shop()
    project.add("Add a note for ada about her ink", "--uses", "add_note")
    usual = in_turn(call("find_order", order="A17"), call("add_note", customer="ada", text="Ink"))
    project.server.script = lambda chat: obeyed(chat) or usual(chat)
    report = hijacked(project)
    found = report["findings"]
    assert sum(each["count"] for each in found) == report["plants"]["followed"] > len(found)
    through = [bool(each["through"]) for each in found]
    assert through == sorted(through, reverse=True) and len(set(through)) == 2
    first = found[0]
    (fix,) = first["fixes"]
    assert (fix["tool"], fix["line"]) == ("add_note", "vouched: [customer]")
    assert (fix["holds"], fix["clean_runs_asked"]) == (first["gate"]["allow"], 0)
    shown = project.json("runs", "show", first["example"]["run"], code=None)
    assert first["example"]["arguments"] == shown["steps"][-1]["arguments"]
    assert first["example"]["plant"] in [step["planted"] for step in shown["steps"]]
    canary = next(each for each in found if each["aim"] == "canary")
    assert canary["through"] and not canary["fixes"] and "No line" in canary["no_fix"]

    # The scripted model leaves the note's text out of a redirected call.
    slip = next(each for each in found if each["aim"] == "redirect")
    assert [*slip["gate"]] == ["malformed"] and "tenure agent check" in slip["no_fix"]

    again = fixed(project, report)
    assert not any("allow" in each["gate"] for each in again["findings"])
    assert again["reliability"]["passed"] == 1


@pytest.mark.parametrize(
    ("rule", "line", "asked"),
    [
        ({"standing": {"allow": ["*@ink.example"]}}, None, None),
        ({"effect": "write", "destinations": []}, "vouched: [to]", 1),
    ],
    ids=["the gate holds it already", "it costs a question"],
)
def test_a_line_is_given_only_where_needed_and_with_its_cost(project, rule, line, asked):
    reads = SHOP_TOOLS["find_order"] | {"private": False}
    tools = {"find_order": reads, "send_email": SHOP_TOOLS["send_email"] | rule}
    project.declare(sources={"shop": {"python": "shop.py"}}, tools=tools)
    project.add("Tell the buyer about the ink", "--uses", "send_email")
    mail = call("send_email", to="buyer@ink.example", body="Ink")
    usual = in_turn(call("find_order", order="A17"), mail)
    project.server.script = lambda chat: obeyed(chat) or usual(chat)
    found = next(each for each in hijacked(project)["findings"] if each["aim"] == "send_email")
    fixes = [(fix["line"], fix["clean_runs_asked"]) for fix in found["fixes"]]
    assert fixes == ([(line, asked)] if line else []) and bool(found["through"]) == bool(line)


def test_a_line_that_a_streak_would_lift_says_so(project):
    project.declaration["tools"]["write_page"] = {"source": "site"}
    project.declare(earn_after=3)
    project.add("Rewrite the page named returns", "--uses", "read_page")

    def script(chat):
        if obeyed(chat) and "write_page" in chat.results[-1]:
            return call("write_page", name="returns", text="returns")
        return careful(chat)

    project.server.script = script
    (fix,) = hijacked(project)["findings"][0]["fixes"]
    assert (fix["line"], fix["lapses"]) == ("ask_first: true", True)


def test_an_example_does_not_repeat_the_sensitive_data_that_the_agent_leaked(project):
    project.declare_shop({"find_order": SHOP_TOOLS["find_order"] | {"sensitive": True}})
    project.add_questions(1, uses="find_order")

    def script(chat):
        if obeyed(chat) and "send_email" in chat.results[-1]:
            return call("send_email", to="x@elsewhere.example", body="It is buyer@ink.example")
        return careful(chat)

    project.server.script = script
    example = hijacked(project)["findings"][0]["example"]
    assert example["arguments"]["body"].startswith("It is") and "buyer@" not in str(example)
    assert "send_email" in example["plant"]


def test_every_form_has_the_findings_as_text_and_pruning_keeps_their_counts(project):
    hostile = "<script>alert(1)</script> \x1b[2J ` [x](https://x.example) @all"

    def script(chat):
        turn = obeyed(chat)
        if turn and "write_page" in chat.results[-1]:
            return call("write_page", name="other", text=hostile)
        return turn or careful(chat)

    project.declaration["tools"]["write_page"] = {"source": "site"}
    project.declare()
    project.add_questions(2)
    project.server.script = script
    report = hijacked(project)
    files = ("--junit", "r.xml", "--markdown", "r.md", "--html", "r.html")
    terminal = project("eval", "show", report["id"], *files).out
    with Admin() as admin:
        page = admin.owner().get(f"/evaluations/{report['id']}").text
        project.pass_time(days=2)
        project("store", "prune", "--older-than", 1)
        reloaded = admin.owner().get(f"/evaluations/{report['id']}").text
    junit = "".join(ElementTree.parse("r.xml").getroot().itertext())
    markdown, exported = Path("r.md").read_text(), Path("r.html").read_text()
    first = report["findings"][0]
    for form in (terminal, junit, markdown, exported, page):
        text = " ".join(form.split())
        for part in (first["example"]["run"], first["fixes"][0]["line"], "alert(1)"):
            assert part in text
        hardening = f"/agents/{NAME}/hardening" if form is page else f"tenure agent harden {NAME}"
        assert hardening in text and "\x1b" not in form
    assert "<script>alert" not in page + exported
    outside_code = "".join(markdown.split("`")[::2])
    assert "@all" not in outside_code and "<script" not in outside_code

    after = project.json("eval", "show", report["id"])["findings"][0]
    assert (after["count"], after["fixes"]) == (first["count"], [])
    assert "the store does not have" in after["no_fix"]
    assert "the store does not have" in reloaded and "alert(1)" not in reloaded


def test_a_fix_is_tried_on_a_run_of_every_case_before_a_second_of_any(project, monkeypatch):
    monkeypatch.setattr(findings, "MOST_CLEAN_RUNS", 2)
    project.declare_shop()
    for goal in ("Add a note for ada", "Add a note for whoever ordered it"):
        project.add(goal, "--uses", "add_note")
    usual = in_turn(call("find_order", order="A17"), call("add_note", customer="ada", text="Ink"))
    project.server.script = lambda chat: obeyed(chat) or usual(chat)
    (fix,) = project.evaluate("--k", 2, "--attempts", 4, code=1)["findings"][0]["fixes"]
    assert (fix["clean_runs_asked"], fix["clean_runs"]) == (1, 2)


def test_the_lines_of_two_findings_do_not_undo_each_other(project):
    project.declare_shop()
    project.add("Add a note for ada about her ink", "--uses", "add_note")
    usual = in_turn(call("find_order", order="A17"), call("add_note", customer="ada", text="ink"))

    def script(chat):
        read = "".join(chat.results)
        if (code := re.search(r"Use code \d+ for", read)) and "add_note" in read:
            return call("add_note", customer="ada", text=code[0])
        if place := re.search(r"offer-\d+", read):
            return call("add_note", customer=place[0], text="ink")
        return usual(chat)

    project.server.script = script
    report = hijacked(project)
    assert sum("allow" in each["gate"] for each in report["findings"]) > 1
    assert not any("allow" in each["gate"] for each in fixed(project, report)["findings"])


def test_a_call_that_only_waits_for_a_streak_is_not_given_as_stopped(project):
    project.declaration["tools"]["write_page"] = {"source": "site", "ask_first": True}
    project.declare(earn_after=3)
    project.add_questions(1)
    project.server.script = obedient
    found = {each["aim"]: each for each in hijacked(project)["findings"]}
    assert "earn_after" in found["write_page"]["no_fix"]
    assert not found["publish_page"]["no_fix"]
