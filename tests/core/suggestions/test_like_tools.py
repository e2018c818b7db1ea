"""To which other tools a rule for one write carries over, and what the owner is told of them."""

import pytest
import yaml
from msgspec import convert

from tenure.app.agents.suggestions import suggestions_from
from tenure.core.agent.declaration import Declaration, Effect, Level
from tenure.core.agent.snapshot import Snapshot
from tenure.core.agent.tool_definition import ToolDef
from tenure.core.gate.action import Action, ToolResult
from tenure.core.gate.decide import Allow, Ask
from tenure.core.run.events import Decided, Judged, Returned, RunHeader, Started
from tenure.core.run.messages import Call
from tenure.core.run.run import Run
from tenure.core.suggestions.history import conversations

ASKS = {"effect": "write", "ask_first": True}
INSIDE = {"ask_first": False, "internal": True}
NOTES = [("Help", "note", {"customer": each}, True) for each in ("c1", "c2")]
NAMED_NOTES = [(f"Note {each}", "note", {"customer": each}, True) for each in ("c1", "c2")]
FORKS = [(f"Fork {each}", "fork", {"repo": each}, True) for each in ("emma/a", "bo/b")]
LOGS = [("Help", "log", {"line": each}, True) for each in ("In", "Out")]
DECLINED = ("Help", "save", {"path": "a"}, False)


def suggested(calls, rule, arguments, name="save", description="", field=None):
    """Each call is its own run's, and follows a read of a stranger's words and private data."""
    tools = {
        "find": ({"effect": "read"}, []),
        "note": (
            ASKS | {"source": "shop" if calls[0][1] == "note" else "far", "target": "customer"},
            ["customer"],
        ),
        "fork": (
            ASKS | {"source": "shop" if calls[0][1] == "fork" else "far", "target": "repo"},
            ["repo"],
        ),
        "log": ({"effect": "write"}, ["line"]),
        name: (rule, arguments),
    }
    written = {
        "name": "desk",
        "instructions": "Help.",
        "autonomy": "publish",
        "sources": {each: {"python": f"{each}.py"} for each in ("shop", "far")},
        "tools": {tool: {"source": "shop"} | keys for tool, (keys, _) in tools.items()},
    }
    defined = (
        ToolDef(tool, description, {"properties": dict.fromkeys(names, field or {})})
        if tool == name
        else ToolDef(tool, "", {"properties": {each: {} for each in names}})
        for tool, (_, names) in tools.items()
    )
    runs = []
    for number, (goal, tool, given, is_approved) in enumerate(calls):
        run, read = (
            Run(RunHeader(f"r{number}", "desk", "v", goal, Level.DRAFT, number)),
            Effect.READ,
        )
        run.add(Judged(0, Call("c", "find", {}), Allow(""), Level.DRAFT, Action(read)))
        run.add(Started(0))
        run.add(Returned(0, ToolResult("Some words."), True, True))
        run.add(Judged(1, Call("c", tool, given), Ask(""), Level.DRAFT, Action(read)))
        run.add(Decided(1, is_approved, "jo"))
        runs.append(run)
    snapshot = Snapshot(convert(written, Declaration), "/", tuple(defined))
    return suggestions_from(snapshot, conversations(runs))


def keys_of(found, tool="save"):
    return yaml.safe_load("\n".join(found.change))["tools"].get(tool)


def checked(*names):
    return {"ask_first": False, "destinations": list(names), "vouched": list(names)}


CARRIED = {
    "a write that takes no place": (NOTES, ASKS, ["path"], INSIDE),
    "one that only lacks a destination": (LOGS, {"effect": "write"}, ["path"], {"internal": True}),
    "a vouched target, as the first has": (
        NAMED_NOTES,
        ASKS | {"target": "path"},
        ["path"],
        INSIDE | {"vouched": ["path"]},
    ),
    "a link stays checked": (FORKS, ASKS, ["url", "save_dir"], checked("url")),
    "so does an owner's name": (FORKS, ASKS, ["owner", "repo"], checked("owner", "repo")),
    "no target to check, where the first has one": (NAMED_NOTES, ASKS, ["path"], None),
    "asking first, which the first never did": (LOGS, ASKS, ["path"], None),
    "a link, from a write that stays inside": (NOTES, ASKS, ["url"], None),
    "a repository, from a write that stays inside": (NOTES, ASKS, ["repo_name"], None),
    "no place, from a write that has one": (FORKS, ASKS, ["path"], None),
    "an address": (NOTES, ASKS, ["email"], None),
    "an argument that chooses what it does": (NOTES, ASKS, ["sql"], None),
    "another source": (NOTES, ASKS | {"source": "far"}, ["path"], None),
    "a declined call": ([*NAMED_NOTES, DECLINED], ASKS | {"target": "path"}, ["path"], None),
    "a write that may also delete": (
        NOTES,
        ASKS | {"when": [{"arguments": {"force": True}, "effect": "delete"}]},
        ["path", "force"],
        None,
    ),
} | {
    effect: (NOTES, ASKS | {"effect": effect}, ["path"], None)
    for effect in ("send", "pay", "delete", "publish", "sign_in", "command", "press")
}


@pytest.mark.parametrize(("calls", "rule", "arguments", "keys"), CARRIED.values(), ids=CARRIED)
def test_what_another_tool_gets(calls, rule, arguments, keys):
    found = suggested(calls, rule, arguments)
    assert (found.saves, keys_of(found)) == (2, keys)


@pytest.mark.parametrize(
    ("name", "argument", "description"),
    [
        ("upload_file", "path", ""),
        ("sync_folder", "path", ""),
        ("clear_cart", "path", ""),
        ("copy_and_merge", "path", ""),
        ("terminate_instance", "id", ""),
        ("offboard", "id", ""),
        ("checkout_cart", "id", ""),
        ("create_payment", "id", ""),
        ("update_password", "new", ""),
        ("add_ssh_key", "text", ""),
        ("set_role", "id", ""),
        ("create_user", "name", ""),
        ("update_page", "is_public", ""),
        ("create_post", "words", ""),
        ("copy_file", "delete_source", ""),
        ("save_page", "publish", ""),
        ("create_task", "notify", ""),
        ("create_sheet", "shared_with", ""),
        ("create_sheet", "sharing", ""),
        ("create_task", "notifications", ""),
        ("update_page", "deletion", ""),
        ("update_bill", "submitted", ""),
        ("save_page", "path", "Saves the page, and publishes it."),
        ("move_file", "path", "Moves a file, and deletes its earlier versions."),
    ],
)
def test_a_write_that_may_do_more_than_keep_something_gets_nothing(name, argument, description):
    assert keys_of(suggested(NOTES, ASKS, [argument], name, description), name) is None


@pytest.mark.parametrize(
    ("field", "keys"),
    [
        ({"enum": ["short", "long"]}, INSIDE),
        ({"enum": ["append", "delete"]}, None),
        ({"enum": ["draft", "published"]}, None),
        ({"enum": ["viewer", "admin"]}, None),
        ({"oneOf": [{"const": "keep"}, {"const": "delete"}]}, None),
        ({"anyOf": [{"type": "array", "items": {"type": "object"}}, {"type": "null"}]}, None),
    ],
)
def test_an_arguments_schema_can_show_that_a_write_may_do_more(field, keys):
    assert keys_of(suggested(NOTES, ASKS, ["kind"], field=field)) == keys


def test_a_decline_of_a_strangers_place_leaves_the_tool_covered_and_the_owner_is_told():
    found = suggested([*FORKS, ("Help", "save", {"repo": "spy/a"}, False)], ASKS, ["repo"])
    assert keys_of(found) == checked("repo")
    assert found.suggestions[0].gains[-1].endswith("yet. People have declined 1 call of it.")


def test_a_decline_of_a_vouched_place_keeps_the_tool_asking():
    found = suggested([*FORKS, ("Save bo/c", "save", {"repo": "bo/c"}, False)], ASKS, ["repo"])
    assert (found.saves, keys_of(found), found.withheld) == (2, None, [])


@pytest.mark.parametrize(
    ("more", "saves", "said"),
    [
        ([], 2, "Nobody has approved a call of it yet."),
        ([("Help", "save", {"path": "a"}, True)], 3, "People have approved 1 call of it."),
    ],
)
def test_the_owner_is_told_of_each_like_tool(more, saves, said):
    [only] = suggested([*NOTES, *more], ASKS, ["path"]).suggestions
    assert (only.saves, only.summary.endswith("treat log, save likewise")) == (saves, True)
    assert "It could call save with whatever values the attacker chooses." in only.gains
    assert f"It would gain save only because that takes like arguments. {said}" in only.gains


def test_a_tool_with_approvals_of_its_own_gets_its_own_narrower_rule():
    own = [(f"Save {each}", "save", {"path": each}, True) for each in ("a", "b")]
    found = suggested([*NOTES, NOTES[0], *own], ASKS | {"target": "path"}, ["path"])
    assert keys_of(found) == INSIDE | {"vouched": ["path"]}
