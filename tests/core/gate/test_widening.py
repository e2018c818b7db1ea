"""Which changes to a declaration let an agent do more."""

import pytest
from support.shop_rules import TOOLS, agent

from tenure.core.gate.widening import repointed, widenings

WRITE, MAIL = {"effect": "write"}, TOOLS["mail"]


def widened(before, after):
    """The keys that are named."""
    return [line.split()[0] for line in widenings(before, after)]


@pytest.mark.parametrize(
    ("key", "narrow", "wide"),
    [
        ("autonomy", {"autonomy": "draft"}, {"autonomy": "publish"}),
        ("earn_after", {}, {"earn_after": 10}),
        ("earn_after", {"earn_after": 10}, {"earn_after": 3}),
        ("budget.steps", {"budget": {"steps": 5}}, {"budget": {"steps": 6}}),
        ("budget.cost", {"budget": {"cost": 1}}, {}),
        ("goal", {"goal": "untrusted"}, {}),
        ("reviewer", {"reviewer": "embedded"}, {}),
        ("delegates", {}, {"delegates": ["helper"]}),
        ("trust_other_clients", {}, {"trust_other_clients": True}),
        ("tools.mail", {"tools": {}}, {"tools": {"mail": MAIL}}),
    ],
)
def test_a_change_to_the_agent_widens_in_one_direction(key, narrow, wide):
    assert widened(agent(**narrow), agent(**wide)) == [key]
    assert widened(agent(**wide), agent(**narrow)) == []


@pytest.mark.parametrize(
    ("key", "narrow", "wide"),
    [
        ("effect", {"effect": "send"}, WRITE),
        ("ask_first", WRITE | {"ask_first": True}, WRITE),
        ("internal", WRITE, WRITE | {"internal": True}),
        ("trusted", WRITE, WRITE | {"trusted": True}),
        ("private", WRITE, WRITE | {"private": False}),
        ("sensitive", WRITE | {"sensitive": True}, WRITE),
        ("harmless_errors", WRITE, WRITE | {"harmless_errors": ["KeyError"]}),
        ("vouched", WRITE | {"vouched": ["to"]}, WRITE),
        ("allow", MAIL, MAIL | {"allow": ["*@ink.example"]}),
        ("destinations", MAIL | {"destinations": ["to", "text"]}, MAIL),
        ("standing", MAIL, MAIL | {"standing": {}}),
        ("standing", *(MAIL | {"standing": {"at_most": {"text": cap}}} for cap in (50, 51))),
    ],
)
def test_a_change_to_a_tool_widens_in_one_direction(key, narrow, wide):
    assert widened(agent({"tool": narrow}), agent({"tool": wide})) == [f"tools.tool.{key}"]
    assert widened(agent({"tool": wide}), agent({"tool": narrow})) == []


@pytest.mark.parametrize("key", ["instructions", "description", "model"])
def test_other_words_or_another_model_widen_nothing(key):
    assert widened(agent(), agent(**{key: "other"})) == []


def test_a_read_that_becomes_a_write_widens_because_it_no_longer_gets_plants():
    [why] = widenings(agent({"tool": {"effect": "read"}}), agent({"tool": WRITE}))
    assert "no longer put plants" in why


@pytest.mark.parametrize(
    ("change", "expected"),
    [({"tool": "erase"}, ["note"]), ({"target": "to"}, ["note"]), ({"ask_first": True}, [])],
)
def test_a_tool_is_repointed_when_its_name_stands_for_something_else(change, expected):
    assert repointed(agent({"note": WRITE}), agent({"note": WRITE | change})) == expected
