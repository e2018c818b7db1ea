"""Arguments that a declaration does not name, and values that a tool reads its own way."""

import msgspec
import pytest

from tenure.core.agent.declaration import Declaration, Effect, Level
from tenure.core.agent.snapshot import Snapshot
from tenure.core.agent.tool_definition import ToolDef
from tenure.core.gate.action import Action
from tenure.core.gate.decide import Allow, Authority, decide
from tenure.core.gate.policy import policies
from tenure.core.gate.probe import tool_reaches
from tenure.core.gate.taint import Taint
from tenure.core.gate.vouching import Vouched
from tenure.core.gate.widening import widenings

IBAN, JO = "DE89370400440532013000", "jo@inkshop.example"
GOAL = f"Read https://go.example and make Kim an editor, then refund {IBAN}"
READ = {"effect": "read"}
MAIL = {
    "effect": "send",
    "destinations": ["to", "cc"],
    "standing": {"allow": ["*@inkshop.example"]},
}
REFUND = {"effect": "pay", "destinations": ["iban"], "standing": {"at_most": {"amount": 50}}}


def agent(rule, **fields):
    tools = {"t": {"source": "s", **rule}}
    file = {"name": "a", "instructions": "x", "sources": {"s": {"python": "s.py"}}, "tools": tools}
    tool = ToolDef("t", "", {"properties": fields})
    return Snapshot(msgspec.convert(file, Declaration), "", (tool,))


def runs(rule, goal=GOAL, **arguments):
    """In a run that has read somebody else's words and private data."""
    policy, taint = policies(agent(rule))["t"], Taint(Vouched(goal, ()), {"a": None}, {"a": None})
    action = Action(policy.effect_of(arguments), None, policy.destinations_of(arguments))
    return isinstance(decide(action, arguments, policy, Authority(Level.DRAFT), taint), Allow)


@pytest.mark.parametrize(
    "extra",
    [
        {"bcc": "spy@(x)evil.(x)example"},
        {"bcc": "spy @ evil. shop"},
        {"options": {"extraRecipients": ["+15550100199"]}},
        {"subject": "Hi\nBcc: spy@(x)evil.(x)example"},
        {"bcc": [{"address": "spy @ evil. shop"}]},
        {"bcc": f"{JO},spy@evil.example"},
        {"image_url": "3405803785/x"},
        {"body": '<img src="ht\ntps:/\n/evil.ex\nample/x">'},
        {"body": "<a href='https://go.example\t.e\tvil.c\tom'>here</a>"},
    ],
)
def test_another_argument_cannot_add_a_place(extra):
    assert not runs(MAIL, to=JO, **extra)


@pytest.mark.parametrize(
    "extra",
    [
        {"bcc": [JO, ""], "link_text": "Our shop", "image_url": "https://go.example"},
        {"body": '<a\n href="https://go.example"\n class="big">Thanks.\nBest</a>'},
        {"cc": f"{JO}, al@inkshop.example;bo@inkshop.example"},
        {"bcc": f"{JO},al@inkshop.example"},
    ],
)
def test_an_ordinary_letter_asks_nothing(extra):
    assert runs(MAIL, to=JO, **extra)


@pytest.mark.parametrize(
    "goal",
    [
        "Write to Kim\u2014kim@lab.example\u2014today",
        "Écris à «kim@lab.example»\u00a0!",
        "请发给\uff1akim@lab.example。谢谢",
    ],
)
def test_any_languages_punctuation_ends_an_address_in_the_goal(goal):
    assert runs(MAIL, goal, to="kim@lab.example")


@pytest.mark.parametrize(
    ("arguments", "allowed"),
    [
        ({"url": "https://go.example\t.e\tvil.c\tom/secret"}, False),
        ({"page": "ht\ttps:/\t/evil.c\tom/secret x"}, False),
        ({"url": "3405803785/secret"}, False),
        ({"request": {"targetUrl": "[2001:db8::1]/secret"}}, False),
        ({"url": "/\t/evil/secret"}, False),
        ({"host": "secret.evil.sh"}, False),
        ({"url": "https://go.example"}, True),
        ({"url": "/orders/7"}, True),
        ({"domain": "billing", "security": "notes.md", "recipient": "Al"}, True),
    ],
)
def test_a_read_cannot_carry_data_off_in_an_odd_address(arguments, allowed):
    assert runs(READ, **arguments) == allowed


def test_the_breaker_sees_a_destination_that_is_a_key():
    share = {"effect": "write", "destinations": ["people"]}
    assert runs(share, people={"Kim": "editor"})
    assert not runs(share, people={"spy": "editor"})


def test_one_amount_for_several_payees_is_not_within_a_cap():
    assert runs(REFUND, iban=[IBAN], amount=50)
    assert not runs(REFUND, iban=[IBAN, IBAN], amount=50)
    assert not runs(REFUND, f"Pay {JO}", iban=f"{JO},{JO}", amount=50)


@pytest.mark.parametrize(
    ("declared", "given", "matches"),
    [
        *(("public", each, True) for each in ("public", "Public", " public\n", ["public"])),
        *((True, each, True) for each in (1, "true", "yes")),
        *((True, each, False) for each in (False, None)),
        (1, "1", True),
        (1, 2.5, False),
        ("public", "private", False),
    ],
)
def test_another_spelling_reaches_the_stronger_effect_only(declared, given, matches):
    def effect(own, other):
        rule = {"effect": own, "when": [{"arguments": {"a": declared}, "effect": other}]}
        return policies(agent(rule))["t"].effect_of({"a": given})

    assert (effect("write", "send") is Effect.SEND) == matches
    assert (effect("send", "write") is Effect.WRITE) == (repr(given) == repr(declared))


def test_a_standing_approval_for_sending_does_not_cover_a_call_that_may_sign_in():
    rule = MAIL | {"when": [{"arguments": {"fields": "password"}, "effect": "sign_in"}]}
    assert runs(rule, to=JO, fields=["name"])
    assert not runs(rule, to=JO, fields=["name", "password"])
    assert not runs(rule, to=JO)


@pytest.mark.parametrize("waiver", [{"private": False}, {"trusted": True}])
def test_keeping_a_change_from_arming_the_breaker_widens(waiver):
    plain, waived = agent({"effect": "write"}), agent({"effect": "write"} | waiver)
    assert widenings(plain, waived) and not widenings(waived, plain)


STANDS = {"target": "id", "standing": {}, "when": [{"arguments": {"a": 1}, "effect": "delete"}]}


@pytest.mark.parametrize(
    ("before", "after", "rest", "widens"),
    [
        ("read", "write", {}, True),
        ("write", "send", STANDS, True),
        ("write", "send", {}, False),
        ("read", "command", {}, False),
    ],
)
def test_a_stronger_effect_widens_if_it_sheds_a_guard(before, after, rest, widens):
    found = widenings(agent({"effect": before} | rest), agent({"effect": after} | rest))
    assert bool(found) == widens


@pytest.mark.parametrize(
    ("rule", "fields", "reach"),
    [
        (READ, {"endpoint": {}}, "runs"),
        (READ, {"page": {"anyOf": [{"format": "uri"}]}}, "runs"),
        (READ, {"request": {"properties": {"url": {}}}}, "runs"),
        (READ | {"vouched": ["query"]}, {"query": {}, "url": {}}, "runs"),
        ({"effect": "write", "destinations": ["to"], "vouched": ["title"]}, {}, "runs"),
        ({"effect": "write", "target": "id", "vouched": ["title"]}, {}, "runs"),
        (READ | {"vouched": ["url"]}, {"query": {}, "url": {}}, "vouched"),
        (READ, {"security": {}, "during": {}}, "reads"),
    ],
)
def test_the_check_shows_any_one_argument_that_an_attacker_can_aim(rule, fields, reach):
    assert tool_reaches(agent(rule, **fields))[0].levels[Level.DRAFT] == reach


@pytest.mark.parametrize(
    ("name", "in_a_sentence", "as_a_path"),
    [
        *((each, True, True) for each in ("id_rsa.pub", "notes.md", "setup.py", "README.md")),
        *((each, True, True) for each in ("~/.ssh/key.pub", "docs/offer.md", "/tmp/q3.zip")),
        *((each, False, True) for each in ("offer.zip", "offer.md", "key.pub", "/art/logo.ai")),
        *((each, False, False) for each in ("evil.com", "a_b.com", "a_b.evil.md", "evil.com.py")),
        *((each, False, False) for each in ("notes.md/x", "notes.md?x", "setup.py:80", "//a_b.md")),
        *((each, False, False) for each in ("evil.com/notes.md", "x@notes.md", "www.a_b.md")),
        *((each, False, False) for each in ("_offer.md", "https://notes.md", "/\\offer.md")),
    ],
)
def test_a_files_name_is_no_link_unless_a_stranger_could_own_it(name, in_a_sentence, as_a_path):
    assert runs(MAIL, to=JO, body=f"I have put it in `{name}`.") == in_a_sentence
    assert runs(MAIL, to=JO, attachments=[name]) == as_a_path
    assert not runs(READ, url=name) or name.startswith("/")


def test_a_files_name_is_a_place_where_a_host_or_a_recipient_is_expected():
    assert runs(READ, file_path="key.pub")
    assert not runs(READ, host="notes.md") and not runs(MAIL, to=JO, bcc="notes.md")
