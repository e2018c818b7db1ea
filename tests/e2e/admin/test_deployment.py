"""A deployed agent's keys, and watch mode, from the admin."""

import re

import pytest
from support.admin import words
from support.project import NAME

from tenure.store import agent_keys

HOME = f"/agents/{NAME}"


@pytest.mark.both_databases
def test_a_key_is_shown_once_and_works_until_it_is_revoked(editor, admin, owner):
    def holder():
        with admin.context.store.reading() as db:
            return (found := agent_keys.find(db, secret)) and found.agent

    secret = re.search(r'id="new-key">(\w+)<', owner.post(f"{HOME}/keys", status=200).text)[1]
    [key] = editor.json("agent", "keys", "list")
    assert holder() == NAME
    for page in (f"{HOME}/deployment", "/audit"):
        shown = owner.get(page).text
        assert key["id"] in shown and secret not in shown
    assert "It has no key" in words(owner.do(f"{HOME}/keys/{key['id']}/revoke"))
    assert holder() is None


def test_an_admin_turns_watch_mode_on_and_an_approver_can_turn_it_off(editor, admin, owner):
    approver = admin.member("approver")
    assert "On: nothing is held" in words(owner.do(f"{HOME}/watch"))
    assert "Watch mode: the gateway holds nothing" in words(approver.get("/approvals"))
    assert "Off: it is guarded" in words(approver.do(f"{HOME}/guard"))
    assert editor.audited()[-2:] == ["watch.started", "watch.ended"]
