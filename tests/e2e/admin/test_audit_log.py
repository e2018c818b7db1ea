"""The audit log leaves out nothing that applied, and its check is of the present."""

import pytest
from support.admin import words
from support.project import NAME


@pytest.mark.both_databases
def test_an_agents_log_has_what_applied_to_every_agent(editor, owner):
    owner.post("/settings/pause", why="a drill")
    owner.post("/settings", key="agents.earned_autonomy", value="False")
    owner.post(f"/agents/{NAME}/pause", why="its own")
    shown = words(owner.get(f"/audit?agent={NAME}"))
    assert shown.index("its own") < shown.index("changed a setting") < shown.index("a drill")
    assert "signed in" not in shown
    latest = editor.json("audit", "--agent", NAME, "--limit", "3")
    assert [(each["action"], each["agent"]) for each in latest] == [
        ("shield.paused", "*"),
        ("setting.changed", ""),
        ("shield.paused", NAME),
    ]


@pytest.mark.parametrize("change", ["detail = 'changed'", "at = 'noon'", "at = 1e300"])
def test_reloading_a_check_of_the_chain_shows_later_tampering(editor, admin, owner, change):
    assert "is intact, as far as its chain can show. Checked" in words(owner.get("/audit/verdict"))
    with admin.context.store.writing() as db:
        db.exec_driver_sql(f"UPDATE audit SET {change} WHERE number = 2")
    waiting = words(owner.get("/audit/verify"))
    assert "Checking the chain" in waiting and "is intact" not in waiting
    reloaded = words(owner.get("/audit/verdict"))
    assert "has been tampered with. Its chain is broken at entry 2" in reloaded
    assert "is intact" not in reloaded and "agent.declared" in editor("audit").out


@pytest.mark.both_databases
def test_an_emptied_log_is_not_intact_and_a_check_says_what_it_cannot_show(editor, admin, owner):
    head = editor.json("audit", "--verify")["head"]
    for shown in (editor("audit", "--verify").out, words(owner.get("/audit/verdict"))):
        assert "cannot show whether the newest entries were removed" in shown
    assert "entries after the earlier head" in editor("audit", "--head", head).out
    for mistaken in ("", head[:12]):
        assert "64 characters" in editor("audit", "--head", mistaken, code=2).err

    with admin.context.store.writing() as db:
        db.exec_driver_sql("DELETE FROM audit")
    assert not editor.json("audit", "--verify", code=1)["intact"]
    owner.post("/settings/pause", why="which begins a new chain")
    assert f"no entry declares {NAME}" in words(owner.get("/audit/verdict"))
