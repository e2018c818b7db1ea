"""The Rules tab: suggested rules, and a declaration file tried on past runs."""

import asyncio
import re
from html import unescape

import pytest
from support.admin import words
from support.project import NAME, SHOP_TOOLS
from support.scripts import in_turn
from support.server import call

from tenure.app.agents import rule_checks
from tenure.store import tables

RULES = f"/agents/{NAME}/rules"


def mail(project, to, body="It has shipped."):
    project.server.script = in_turn(
        call("find_order", order="A17"), call("send_email", to=to, body=body)
    )
    return project.run("Tell the warehouse about the order", code=None)


@pytest.fixture
def decided(project):
    """The ids of two runs whose mail was approved, and of one whose mail was declined."""
    project.declare_shop(autonomy="draft")
    project.give_level()
    approved = [mail(project, f"{name}@depot.example") for name in ("al", "bo")]
    declined = mail(project, "eve@far.example", "<script>x</script>" + "long " * 2000)
    for run in approved:
        project.approve(run)
    project.decline(declined, code=None)
    return [run["id"] for run in (*approved, declined)]


@pytest.mark.slow
@pytest.mark.both_databases
def test_a_search_shows_what_the_command_finds_until_that_is_out_of_date(
    project, decided, admin, owner
):
    waiting, before = mail(project, "cy@depot.example"), project.show()
    page = owner.do(RULES)
    said, found = words(page), project.json("agent", "suggest", NAME)
    [rule] = found["suggestions"]
    assert "would have saved 2 of 2 questions" in said and "0 of 1 would have passed" in said
    assert all(each in said for each in (*rule["gains"], *rule["assumes"]))
    assert "\n".join(rule["change"]) in unescape(page.text)
    assert all(f'href="/runs/{run}"' in page.text for run in decided[:2])
    assert "3 verdicts would move. Questions: 4 before, 1 after." in said
    assert re.search(r"Searched \d+ \w+ \d{4}", said) and "Out of date" not in said
    assert project.show() == before and "rules.searched" in project.audited()

    viewer = admin.member("viewer")
    project.approve(waiting)
    project.decline(mail(project, "di@depot.example"), code=None)
    said = words(viewer.get(RULES))
    assert "Out of date. Since then, people have decided 2 more calls." in said
    assert "Search again" not in said
    project.declare(autonomy="propose")
    assert "the declaration or a tool has changed, and people" in words(viewer.get(RULES))

    asyncio.run(rule_checks.search(admin.context, NAME))
    said = words(viewer.get(RULES))
    assert "Nothing to propose: it is declared at propose" in said and "Out of date" not in said
    project("store", "prune", "--older-than", 0)
    assert "Searched" not in words(viewer.get(RULES))


@pytest.mark.slow
def test_the_file_on_disk_is_replayed_with_declined_calls_first(project, decided, admin, owner):
    wide = {"send_email": SHOP_TOOLS["send_email"] | {"standing": {"allow": ["*"]}}}
    path, before = project.write(tools=SHOP_TOOLS | wide), project.show()
    other = project.write("other.yaml")
    page = owner.do(f"{RULES}/replay", path=str(other), file=str(other))
    said = words(page)
    assert "Danger: 1 call that a person declined, or that followed a plant, would now pass" in said
    assert re.findall(r'href="/runs/(\w+)"', page.text) == [decided[2], *decided[:2]]
    assert "tools.send_email.standing goes from none" in said and str(path) in said
    assert "<script>x" not in page.text and said.count("long ") < 100
    assert project.show() == before and "declaration.replayed" in project.audited()
    assert "Out of date" not in said

    path.write_text("name: [")
    said = words(owner.do(f"{RULES}/replay"))
    assert "did not work out" in said and "agent.yaml:1: this is not valid YAML" in said
    assert "Out of date. Since then, the file has been edited." in said

    with admin.context.store.writing() as db:  # as an earlier release left it
        db.execute(tables.declared_files.update().values(path=None))
    assert "is not on record which file" in words(owner.post(f"{RULES}/replay", status=400))


def test_declined_calls_that_stand_in_the_way_or_pass_already_are_linked(project, admin, owner):
    project.declare_shop(autonomy="draft")
    project.give_level()
    for _ in range(2):
        project.approve(mail(project, "al@depot.example"))
    declined = mail(project, "al@depot.example", "It is lost.")
    project.decline(declined, code=None)
    link = f'href="/runs/{declined["id"]}"'
    asyncio.run(rule_checks.search(admin.context, NAME))
    page = owner.get(RULES)
    assert "Nothing to propose: each rule that would save questions would also pass" in words(page)
    assert "It would pass 1 declined call" in words(page) and link in page.text

    project.declare_shop({"send_email": SHOP_TOOLS["send_email"] | {"standing": {"allow": ["*"]}}})
    asyncio.run(rule_checks.search(admin.context, NAME))
    asyncio.run(rule_checks.replay_file(admin.context, NAME))
    page = owner.get(RULES)
    assert "it already allows 1 declined call" in words(page) and page.text.count(link) == 2
    assert "The file said the same as the declared version" in words(page)
    assert "would pass under both declarations" in words(page)
