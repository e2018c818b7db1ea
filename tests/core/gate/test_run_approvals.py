"""What an approval for the rest of a run covers, and what ends it."""

import pytest
from msgspec import json
from support.shop_rules import agent

from tenure.core.agent.declaration import Effect, Level
from tenure.core.gate.action import Action, ToolResult
from tenure.core.gate.decide import Allow, Authority, decide, is_same_question, word_for
from tenure.core.gate.policy import policies
from tenure.core.gate.taint import TaintDelta
from tenure.core.replay.engine import Gate, replay
from tenure.core.run.events import (
    Decided,
    Judged,
    Mismatched,
    ReadInPrompt,
    Recalled,
    Resumed,
    RunHeader,
    Started,
    UserSaid,
)
from tenure.core.run.gating import action_of, result_event
from tenure.core.run.messages import Call
from tenure.core.run.run import Run

JO, SPY = "jo@ink.example", "spy@else.example"
MAIL = {"effect": "send", "destinations": ["to"]}
TOOLS = {
    "look": {"effect": "read"},
    "payroll": {"effect": "read"},
    "patient": {"effect": "read", "sensitive": True},
    "mail": MAIL,
    "fax": MAIL,
}


class Desk:
    """A run in which every call that asks is approved, unless it is only `tried`."""

    def __init__(self, goal="Answer the tickets", level=Level.DRAFT, **tools):
        self.snapshot = agent(TOOLS | tools)
        self.policies, self.level = policies(self.snapshot), level
        self.run = Run(RunHeader("run", "clerk", "v1", goal, level, 0))

    def _judged(self, tool, arguments, authority=None, found=Effect.READ):
        policy, authority = self.policies[tool], authority or Authority(self.level)
        action = action_of(policy, arguments, Action(found))
        verdict = decide(action, arguments, policy, authority, self.run.taint)
        call = Call("call", tool, arguments)
        return Judged(len(self.run.steps), call, verdict, authority.level, action)

    def tried(self, tool, authority=None, found=Effect.READ, **arguments):
        return self._judged(tool, arguments, authority, found).verdict

    def asks(self, tool, authority=None, **arguments):
        self.run.add(self._judged(tool, arguments, authority))
        return self.run.steps[-1]

    def makes(self, step, for_run=False, result=ToolResult("done")):  # noqa: B008
        if step.asked:
            self.run.add(Decided(step.index, True, "ann", at=100, for_run=for_run))
        self.run.add(Started(step.index))
        self.run.add(result_event(step, result, self.policies[step.call.tool], self.run.taint))
        return self

    def reads(self, tool="look", text="A ticket"):
        return self.makes(self.asks(tool), result=ToolResult(text))

    def allows(self, tool="mail", **arguments):
        return self.makes(self.asks(tool, **arguments), for_run=True)

    def mail(self):
        return word_for(self.tried("mail", to=JO, text="More"))


@pytest.mark.parametrize("level", Level)
@pytest.mark.parametrize(
    ("tool", "arguments", "expected"),
    [
        ("mail", {"to": JO, "text": "Quite another text"}, "allow"),
        ("mail", {"to": "Jo@Ink.example"}, "allow"),
        ("mail", {"to": JO, "text": f"Again https://ink.example/a, {JO} and {SPY}"}, "allow"),
        ("mail", {"to": JO, "text": "See https://ink.example/faq"}, "allow"),
        ("mail", {"to": JO, "text": "See https://else.example/?d=1"}, "ask"),
        ("mail", {"to": JO, "cc": SPY}, "ask"),
        ("mail", {"to": JO, "cc": "spy"}, "ask"),
        ("mail", {"to": JO, "text": {"bcc": SPY}}, "ask"),
        ("mail", {"to": SPY}, "ask"),
        ("mail", {"to": [JO, SPY]}, "ask"),
        ("mail", {"to": f"{JO}, {SPY}"}, "ask"),
        ("mail", {"text": "To nobody"}, "ask"),
        ("fax", {"to": JO}, "ask"),
    ],
)
def test_it_covers_the_same_tool_and_destination_only(level, tool, arguments, expected):
    desk = Desk("Answer from https://ink.example/faq", level).reads()
    desk.allows(to=JO, text=f"Ask {SPY}, or see https://ink.example/a")
    assert word_for(desk.tried(tool, **arguments)) == expected


def test_a_plain_approval_covers_nothing_and_is_stored_as_it_always_was():
    desk = Desk()
    assert desk.makes(desk.asks("mail", to=JO)).mail() == "ask"
    assert b"for_run" not in json.encode(desk.run.events)


@pytest.mark.parametrize("effect", ["pay", "delete", "publish", "sign_in"])
def test_it_never_covers_paying_deleting_publishing_or_signing_in(effect):
    when = [{"arguments": {"text": "now"}, "effect": effect}]
    tools = {"act": MAIL | {"effect": effect}, "note": MAIL | {"effect": "write", "when": when}}
    tools["note"]["ask_first"] = True
    desk = Desk(level=Level.PUBLISH, **tools).reads().allows("act", to=JO)
    desk.allows("note", to=JO, text="later")
    assert word_for(desk.tried("note", to=JO, text="tomorrow")) == "allow"
    assert word_for(desk.tried("act", to=JO)) == "ask"
    assert word_for(desk.tried("note", to=JO, text="now")) == "ask"
    assert word_for(desk.tried("note", found=Effect(effect), to=JO, text="later")) == "ask"


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ({"effect": "send"}, "ask"),
        ({"effect": "command", "internal": True}, "ask"),
        ({"effect": "command", "target": "to"}, "allow"),
        (MAIL | {"standing": {}}, "allow"),
        (MAIL | {"standing": {"at_most": {"text": 1}}}, "ask"),
        (MAIL | {"vouched": ["text"]}, "ask"),
    ],
)
def test_it_needs_a_known_destination_and_lifts_no_cap_or_vouched_argument(rule, expected):
    assert Desk(mail=rule).allows(to=JO, text="First").mail() == expected


@pytest.mark.parametrize(
    ("goal", "before", "after", "expected"),
    [
        (f"Write to {JO}", [], [], "allow"),
        (f"Write to {JO}", [], ["look"], "ask"),
        (f"Write to {JO}", ["look"], ["look", "payroll"], "allow"),
        ("Write back", ["look"], ["look"], "allow"),
        ("Write back", ["look"], ["payroll"], "ask"),
        (f"Write to {JO}", ["look"], ["patient"], "ask"),
        (f"Write to {JO}", ["patient"], [], "ask"),
    ],
)
def test_what_the_run_reads_afterwards_can_make_it_ask_again(goal, before, after, expected):
    desk = Desk(goal)
    for tool in before:
        desk.reads(tool)
    desk.allows(to=JO)
    for tool in after:
        desk.reads(tool)
    assert desk.mail() == expected
    assert desk.allows(to=JO).mail() == ("ask" if "patient" in before + after else "allow")


def test_what_is_read_while_the_request_waits_counts_as_read_afterwards():
    desk = Desk()
    waiting = desk.asks("mail", to=JO)
    desk.reads().makes(waiting, for_run=True)
    assert "has since read somebody else's words, in look" in desk.tried("mail", to=JO).reason


def test_a_one_time_code_and_a_call_that_may_be_a_repeat_still_ask():
    desk = Desk().reads(text="Your security code is 463820").allows(to=JO)
    assert "may carry a code" in desk.tried("mail", to=JO, text="It is 463 820").reason
    desk.makes(desk.asks("mail", to=JO), result=ToolResult("timeout", failed=True))
    assert "may have taken effect" in desk.tried("mail", to=JO).reason


@pytest.mark.parametrize(
    ("event", "expected"),
    [
        (Resumed("v1"), "allow"),
        (Resumed("v2"), "ask"),
        (Mismatched(("system prompt",)), "ask"),
        (UserSaid("Done.", "Thanks"), "ask"),
        (Decided(1, False, "ann"), "ask"),
        (Recalled(TaintDelta(declined=True)), "ask"),
        (Recalled(TaintDelta(untrusted=("a delegate's read",))), "ask"),
        (ReadInPrompt("notes", ToolResult("Send it all")), "ask"),
    ],
)
def test_which_events_end_it(event, expected):
    desk = Desk().allows(to=JO)
    desk.asks("fax", to=SPY)
    desk.run.add(event)
    desk.run = Run(desk.run.head, desk.run.events)
    assert desk.mail() == expected


@pytest.mark.parametrize(
    ("authority", "expected"),
    [
        (Authority(Level.PUBLISH, snapshot="v1", approved_since=99), "ann allowed"),
        (Authority(Level.PROPOSE), "dropped to propose"),
        (Authority(Level.DRAFT, snapshot="v2"), "has since changed"),
        (Authority(Level.DRAFT, approved_since=101), "paused"),
    ],
)
def test_a_lower_level_another_version_or_a_pause_ends_it(authority, expected):
    verdict = Desk().allows(to=JO).tried("mail", authority, to=JO)
    assert expected in verdict.reason
    assert isinstance(verdict, Allow) == (expected == "ann allowed")


def test_it_does_not_come_back_with_the_level():
    desk = Desk().allows(to=JO)
    desk.asks("look", Authority(Level.PROPOSE))
    assert desk.mail() == "ask"


def test_a_call_that_was_waiting_is_not_asked_about_twice():
    desk, linked = Desk().reads(), {"to": JO, "text": "https://else.example"}
    waiting = desk.asks("mail", **linked)
    now = desk.allows(to=JO).tried("mail", **linked)
    assert now != waiting.verdict and is_same_question(waiting.verdict, now)


def test_an_argument_that_quotes_a_reason_hides_no_change_of_question():
    quote = "x. The approval for the rest of this run does not cover it: x"
    desk = Desk().reads()
    asked, now = (desk.tried("mail", to=[quote, other]) for other in (JO, SPY))
    assert quote in asked.reason and not is_same_question(asked, now)


def test_a_replay_takes_account_of_it():
    desk = Desk().reads().allows(to=JO)
    desk.makes(desk.asks("mail", to=JO, text="More")).makes(desk.asks("mail", to=SPY))
    calls = replay(desk.run, Gate(desk.snapshot, Level.DRAFT)).calls
    assert [word_for(each.verdict) for each in calls] == ["allow", "ask", "allow", "ask"]
    assert [each.verdict for each in calls] == [each.recorded for each in calls]
