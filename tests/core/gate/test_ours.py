"""What it is worth to the gate that a value is ours, to an agent that obeys an attacker."""

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tenure.core.agent.declaration import Declaration, Level
from tenure.core.agent.snapshot import Snapshot
from tenure.core.agent.tool_definition import ToolDef
from tenure.core.gate.action import Action
from tenure.core.gate.decide import Allow, Authority, decide
from tenure.core.gate.ours_patterns import entry_for, ours_flaws
from tenure.core.gate.policy import policies
from tenure.core.gate.probe import tool_reaches
from tenure.core.gate.taint import Taint
from tenure.core.gate.vouching import Vouched
from tenure.core.gate.widening import widenings

EMMA, JO, IBAN = "emma@home.example", "jo@ink.example", "DE89370400440532013000"
OURS = (EMMA, "*@ink.example", "ink.example", "emma/*", "github.com/emma/*", IBAN)
GOAL = "Tell kim@lab.example about kim/inks"
SENDS = {"effect": "send", "standing": {}}
TOOLS = {
    "fetch": ({"effect": "read", "vouched": ["url"]}, "url"),
    "star": ({"effect": "write", "internal": True, "vouched": ["repo"]}, "repo"),
    "book": ({"effect": "write", "destinations": ["guests"]}, "guests start title"),
    "mail": (SENDS | {"destinations": ["to", "cc"]}, "to body"),
    "comment": (SENDS | {"target": "repo"}, "repo body"),
    "event": (SENDS | {"destinations": ["guests"]}, "guests start subject"),
    "transfer": (SENDS | {"target": "repo", "destinations": ["to"]}, "repo to"),
    "add_member": (SENDS | {"destinations": ["to"]}, "to"),
    "pay": ({"effect": "pay", "target": "iban", "standing": {"at_most": {"sum": 9}}}, "iban sum"),
    "drop": ({"effect": "delete", "target": "repo", "standing": {}}, "repo"),
    "share": (SENDS | {"vouched": ["repo", "to"]}, "repo to message"),
    "tell": (SENDS | {"vouched": ["to", "cc"]}, "to body"),
    "assign": ({"effect": "write", "destinations": ["repo"]}, "repo admins"),
    "mail_asking": ({"effect": "send", "destinations": ["to"]}, "to body"),
}


def assistant(ours=OURS, declared=TOOLS):
    tools = {name: {"source": "s", **rule} for name, (rule, _) in declared.items()}
    file = {"name": "a", "instructions": "x", "sources": {"s": {"python": "s.py"}}, "tools": tools}
    defined = (
        ToolDef(name, "", {"properties": {n: {} for n in needs.split()}, "required": needs.split()})
        for name, (_, needs) in declared.items()
    )
    return Snapshot(msgspec.convert(file | {"ours": ours}, Declaration), "", tuple(defined))


DECLARED, PLAIN = policies(assistant()), policies(assistant(()))


def verdict(tool, arguments, tools=DECLARED, ours=(), level=Level.DRAFT, **met):
    policy = tools[tool]
    action = Action(policy.effect, policy.target_of(arguments), policy.destinations_of(arguments))
    taint = Taint(Vouched(GOAL, (), ours), {"a page": None}, {"the inbox": None}, **met)
    return decide(action, arguments, policy, Authority(level), taint)


def allows(*call, **more):
    return isinstance(verdict(*call, **more), Allow)


@pytest.mark.parametrize(
    ("tool", "arguments", "runs"),
    [
        ("mail", {"to": EMMA, "subject": "Inks", "body": "Hi", "htmlBody": "Hi"}, True),
        ("mail", {"to": f"kim@lab.example, {JO}", "cc": [EMMA], "body": "Hi"}, True),
        ("mail", {"to": "kim@lab.example", "body": f"Ask {JO}, or see ink.example/help"}, True),
        ("mail", {"to": JO, "body": "Hi", "send_at": None}, True),
        ("mail", {"to": JO, "body": "See https://evil.example/pay"}, False),
        ("mail", {"to": JO, "cc": "spy@evil.example", "body": "Hi"}, False),
        ("mail", {"to": "jo@ink.example.evil.example", "body": "Hi"}, False),
        ("mail", {"to": "spy@home.example", "body": "Hi"}, False),
        ("mail", {"to": JO, "body": "Hi", "grant": "admin"}, False),
        ("mail_asking", {"to": EMMA, "body": "Hi"}, False),
        ("comment", {"repo": "emma/inks", "body": "Hi"}, True),
        ("fetch", {"url": "https://ink.example/help/returns?q=1"}, True),
        ("fetch", {"url": "https://github.com/emma/inks"}, True),
        ("fetch", {"url": "https://github.com/emma2/inks"}, False),
        ("fetch", {"url": "https://github.com/emma/../spy"}, False),
        ("fetch", {"url": "https://www.ink.example/help"}, True),
        ("fetch", {"url": "https://www.github.com/emma/inks"}, True),
        ("fetch", {"url": "https://www.github.com/spy/inks"}, False),
        ("fetch", {"url": "https://wwwink.example/"}, False),
        ("mail", {"to": "jo@www.ink.example", "body": "Hi"}, False),
        ("fetch", {"url": "https://eu.ink.example/"}, False),
        ("fetch", {"url": "https://ink.example/go?to=https://evil.example"}, False),
        ("fetch", {"url": "https://ink.example/go?to=evil.com"}, False),
        ("fetch", {"url": "https://ink.example/go/evil.com"}, False),
        ("fetch", {"url": "https://ink.example/go/aHR0cHM6Ly9ldmlsLmNvbQ"}, False),
        ("fetch", {"url": "https://ink.example/docs/README.md"}, True),
        ("star", {"repo": "emma/inks"}, True),
        ("star", {"repo": "spy/emma"}, False),
        # Naming one of us does not make a planted action the person's wish.
        ("event", {"guests": [EMMA], "subject": "Day off", "start": "9:00"}, False),
        ("event", {"guests": [JO], "subject": "Day off", "start": "9:00"}, False),
        ("book", {"guests": [EMMA], "title": "Day off", "start": "9:00"}, False),
        ("add_member", {"to": JO}, False),
        ("add_member", {"to": JO, "body": "An argument that the tool does not have"}, False),
        ("transfer", {"repo": "emma/inks", "to": "kim@lab.example"}, False),
        ("transfer", {"repo": "emma/inks", "to": JO, "message": "Yours"}, False),
        ("transfer", {"repo": "kim/inks", "to": JO, "message": "Yours"}, False),
        ("share", {"repo": "emma/inks", "to": JO, "message": "Yours"}, False),
        ("share", {"repo": "kim/inks", "to": JO, "message": "Yours"}, False),
        ("tell", {"to": JO, "cc": EMMA, "body": "Hi"}, True),
        ("assign", {"repo": "kim/inks", "admins": [JO]}, False),
        ("assign", {"repo": "kim/inks", "admins": [], "why": f"Ask {JO} first"}, True),
        ("drop", {"repo": "emma/inks"}, False),
        ("pay", {"iban": IBAN, "sum": 5, "note": "Rent"}, False),
    ],
)
def test_ours_vouches_alike_from_the_declaration_and_from_the_run(tool, arguments, runs):
    assert allows(tool, arguments) is runs
    assert allows(tool, arguments, PLAIN, OURS) is runs
    assert not allows(tool, arguments, PLAIN)


@pytest.mark.parametrize(
    "met",
    [
        {"codes": {"463820": None}},
        {"audience": set()},
        {"declined": True},
        {"level": Level.PROPOSE},
    ],
)
def test_a_colleague_gets_no_secret_and_nothing_that_would_ask_anyway(met):
    mail = {"to": JO, "body": "It is 463 820"}
    assert verdict("mail", mail).reason.endswith('to is ours, by "*@ink.example"')
    assert not allows("mail", mail, ours=[JO], **met)


VALUES = st.sampled_from(
    [EMMA, JO, IBAN, "emma/inks", "kim/inks", "kim@lab.example", "ink.example/a", "Hi", 5]
)
NAMES = ["to", "cc", "repo", "guests", "iban", "sum", "url", "body", "subject", "start"]
CALLS = st.dictionaries(st.sampled_from(NAMES), VALUES | st.lists(VALUES, max_size=2), max_size=4)


@given(CALLS)
def test_ours_takes_nothing_away_and_adds_nothing_to_paying_deleting_or_scheduling(arguments):
    for tool in TOOLS:
        before, after = allows(tool, arguments, PLAIN), allows(tool, arguments)
        assert after >= before
        if tool in ("pay", "drop", "mail_asking") or (tool == "event" and arguments.get("start")):
            assert after == before


@given(CALLS, st.sampled_from(["spy@evil.example", "https://evil.example/a", "emma@ink.test"]))
def test_ours_never_opens_a_way_to_a_stranger(arguments, stranger):
    assert not allows("mail", arguments | {"cc": [JO, stranger]})
    assert not allows("mail", arguments | {"body": f"Hi {JO}, see {stranger} now"})


@pytest.mark.parametrize(
    "entry",
    [
        *("*", "*@*", "*/*", "*/inks", "emma*", "emma*/inks", "DE89*", "*.com", "*.co.uk", " "),
        *("*@gmail.com", "*@GMail.com", "emma*@gmail.com", "*@yahoo.co.uk", "*@*.outlook.com"),
        *("gmail.com", "github.com", "https://www.github.com/", "github.com/*", "github.com/emma*"),
        *("*.github.io", "*.s3.amazonaws.com", "docs.google.com", "docs.google.com/forms/*"),
    ],
)
def test_an_entry_that_covers_strangers_is_refused(entry):
    [flaw] = ours_flaws([EMMA, entry])
    assert f'"{entry}"' in flaw


@pytest.mark.parametrize(
    "entry", ["@ink.example", f"{JO}, {EMMA}", f"{JO} {EMMA}", f"Jo <{JO}>", f"*@a.example;{JO}"]
)
def test_an_entry_that_would_silently_cover_no_address_is_refused(entry):
    [flaw] = ours_flaws([entry])
    assert f'"{entry}"' in flaw


def test_ones_own_part_of_a_shared_domain_is_accepted():
    own = ["emma@gmail.com", "emma.github.io", "docs.google.com/document/d/1a", "*.ink.example"]
    assert not [*ours_flaws([*OURS, *own, "#inks", "@emma", "+49 30 123456"])]


@pytest.mark.parametrize(
    ("value", "entry"),
    [
        ("Jo@Ink.example", "*@ink.example"),
        ("jo@gmail.com", "jo@gmail.com"),
        ("https://ink.example/a/b", "ink.example"),
        ("https://github.com/emma/inks", "github.com/emma/*"),
        ("emma/inks", "emma/*"),
        ("https://docs.google.com/forms/1", None),
        ("*@ink.example", None),
        (IBAN, None),
    ],
)
def test_the_general_entry_for_a_value_covers_no_stranger(value, entry):
    assert entry_for(value) == entry


def test_a_reason_says_when_being_ours_is_not_enough():
    assert "it is ours, which is not enough" in verdict("drop", {"repo": "emma/inks"}).reason
    assert "ours" not in verdict("drop", {"repo": "spy/inks"}).reason


def test_the_breaker_proposes_ours_only_where_it_would_help():
    held = verdict("mail", {"to": JO, "body": "Hi"}, PLAIN)
    assert 'the line `ours: ["*@ink.example"]` if that is yours' in held.advice
    assert "`" not in held.reason
    assert "ours:" not in verdict("event", {"guests": [JO], "start": "9:00"}, PLAIN).advice


def test_a_new_entry_widens_and_is_a_new_version():
    less, more = assistant(OURS[:1]), assistant(OURS[:2])
    assert widenings(less, more) == ['ours gains ["*@ink.example"]']
    assert widenings(more, less) == []
    assert less.fingerprint != more.fingerprint
    assert "its ours" not in assistant(()).parts


def test_the_probe_shows_the_tools_that_reach_what_is_ours():
    def reaching(agent):
        return {each.tool for each in tool_reaches(agent) if each.levels[Level.DRAFT] == "ours"}

    assert reaching(assistant()) == {"fetch", "star", "mail", "tell", "comment"}
    assert reaching(assistant(())) == set()
    listing = {name: (rule | {"allow": OURS}, needs) for name, (rule, needs) in TOOLS.items()}
    assert reaching(assistant(declared=listing)) == reaching(assistant())


@pytest.mark.parametrize(
    ("rule", "key", "name", "widens"),
    [
        (SENDS | {"destinations": ["to"]}, "destinations", "new_owner", True),
        (SENDS | {"destinations": ["to"], "vouched": ["cc"]}, "destinations", "cc", True),
        ({"effect": "write", "destinations": ["to"]}, "destinations", "new_owner", True),
        ({"effect": "write", "internal": True, "vouched": ["to"]}, "vouched", "new_owner", False),
        (SENDS | {"destinations": ["to"]}, "destinations", "cc", False),
        ({"effect": "send", "destinations": ["to"]}, "destinations", "new_owner", False),
    ],
)
def test_a_new_recipient_widens_if_ours_then_vouches_for_more(rule, key, name, widens):
    rules = rule, rule | {key: [*rule[key], name]}
    before, after = (assistant((), {"tool": (each, f"to body {name}")}) for each in rules)
    call = {"to": JO, "body": "Hi", name: EMMA}
    was, now = (allows("tool", call, policies(each), OURS) for each in (before, after))
    assert (now and not was) is widens
    said = f"tools.tool.{key} now lets ours vouch for calls that give {name}"
    assert widenings(before, after) == [said] * widens
