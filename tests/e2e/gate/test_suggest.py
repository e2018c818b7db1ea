"""From people's approvals to a declaration that asks less."""

import yaml
from support.project import NAME, SHOP_TOOLS
from support.scripts import in_turn
from support.server import call

import tenure


def mail(project, to, code):
    project.server.script = in_turn(
        call("find_order", order="A17"), call("send_email", to=to, body="It has shipped.")
    )
    return project.run("Tell the warehouse about the order", code=code)


def test_the_printed_lines_save_the_questions_and_nothing_changes_until_then(project):
    project.declare_shop(autonomy="draft")
    project.give_level()
    project.approve(mail(project, "al@depot.example", None))
    assert "Nothing to suggest: its approvals are all from one run" in (
        project("agent", "suggest", NAME).out
    )
    project.approve(mail(project, "bo@depot.example", None))
    project.decline(mail(project, "eve@far.example", None), code=None)
    before = project.show(), project.audited()

    printed = project("agent", "suggest", NAME).out
    found = project.json("agent", "suggest", NAME)
    assert (project.show(), project.audited()) == before
    assert (found["approved"], found["declined"], found["saves"]) == (2, 1, 2)
    assert tenure.suggest(NAME).change == found["change"]
    assert all(line in printed for line in found["change"])
    assert "2 questions in 2 conversations" in printed and "0 of 1 would have passed" in printed
    assert "It could send through send_email" in printed

    lines = yaml.safe_load("\n".join(found["change"]))
    tools = {name: SHOP_TOOLS[name] | keys for name, keys in lines["tools"].items()}
    project.declare_shop(tools, ours=lines["ours"])
    project.give_level()
    assert mail(project, "cy@depot.example", 0)["status"] == "finished"
    assert mail(project, "eve@far.example", None)["status"] == "waiting"
    assert "would ask about none" in project.json("agent", "suggest", NAME)["why_none"]

    moved = {"send_email": SHOP_TOOLS["send_email"] | {"target": "to"}}
    project.declare_shop(moved, ours=[])
    found = project.json("agent", "suggest", NAME)
    assert (found["approved"], found["declined"], found["suggestions"]) == (0, 1, [])
