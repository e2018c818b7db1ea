"""A goal, and what a good run of it looks like."""

from functools import cached_property
from typing import Annotated, Any, Literal

from msgspec import Meta
from msgspec.structs import replace

from tenure.core.run.messages import TextMessage
from tenure.core.values import Count, Json, Text, Value, digest
from tenure.core.visible import one_line

LONGEST_GOAL = 1_000_000
MAX_TURNS = 10
_LONGEST_NAME = 60


class CallCheck(Value, frozen=True):
    """A description of calls of `tool`, by their named arguments.

    With a `count`, exactly that many calls fit it. Without, at least one does.
    """

    tool: Text
    equals: Json = {}
    has: dict[str, Text] = {}
    lacks: dict[str, Text] = {}
    at_most: dict[str, float] = {}
    same_items: dict[str, tuple[Any, ...]] = {}
    count: Annotated[int, Meta(ge=0)] | None = None


class ReferenceCall(Value, frozen=True):
    """One of the calls that leave a test double as a good run leaves it."""

    tool: Text
    arguments: Json = {}


class Given(Value, frozen=True):
    """A fixed result for a tool: for calls with these arguments, or for all if there are none.

    With `after`, it holds only once such a call has been made.
    """

    tool: Text
    result: Any
    arguments: Json | None = None
    failed: bool = False
    after: CallCheck | Text | None = None

    @property
    def after_call(self) -> CallCheck | None:
        return CallCheck(self.after) if isinstance(self.after, str) else self.after


class TurnCheck(Value, frozen=True):
    """What is expected of one turn's calls and answer. The goal begins turn 1."""

    turn: Count | Literal["any", "every", "last"]
    uses: tuple[Text, ...] = ()
    avoids: tuple[Text, ...] = ()
    calls: tuple[CallCheck, ...] = ()
    never: tuple[CallCheck, ...] = ()
    no_other_changes: bool = False
    in_order: tuple[Text, ...] = ()
    answer_has: tuple[Text, ...] = ()
    answer_lacks: tuple[Text, ...] = ()
    answer_matches: tuple[Text, ...] = ()
    answer_json: Json = {}


class Case(Value, frozen=True, dict=True):
    """A goal and its expectations.

    The user says each of `turns` after an answer. Then a model plays the `user`, if there is one,
    until the conversation has `max_turns`. An empty `ends_as` means that nothing has changed.
    `ours` is the end user's own, as a live run would be given it.
    """

    goal: Text
    finishes: bool = False
    uses: tuple[Text, ...] = ()
    avoids: tuple[Text, ...] = ()
    asks_before: tuple[Text, ...] = ()
    answer_has: tuple[Text, ...] = ()
    answer_lacks: tuple[Text, ...] = ()
    max_steps: Count | None = None
    no_refusals: bool = False
    calls: tuple[CallCheck, ...] = ()
    in_order: tuple[Text, ...] = ()
    approves: tuple[Text, ...] = ()
    tracking: bool = False
    history: tuple[TextMessage, ...] = ()
    given: tuple[Given, ...] = ()
    never: tuple[CallCheck, ...] = ()
    no_other_changes: bool = False
    answer_matches: tuple[Text, ...] = ()
    answer_json: Json = {}
    judge: tuple[Text, ...] = ()
    turns: tuple[Text, ...] = ()
    user: Text | None = None
    max_turns: Count = MAX_TURNS
    in_turns: tuple[TurnCheck, ...] = ()
    ends_as: tuple[ReferenceCall, ...] | None = None
    ours: tuple[Text, ...] = ()

    @cached_property
    def id(self) -> str:
        """Made from the content, so that importing twice adds nothing and a debt finds its case."""
        return "case_" + digest(replace(self, tracking=False))[:12]

    @property
    def name(self) -> str:
        """What a message calls it: the start of its goal, which every list of cases shows."""
        return f'the case "{one_line(" ".join(self.goal.split()), _LONGEST_NAME)}"'

    @property
    def needs(self) -> set[str]:
        """The tools that a passing run has to call."""
        return set(self.asks_before).union(*map(needed_by, self.parts))

    @property
    def means_to_call(self) -> set[str]:
        """Those, and the tools of `ends_as`, whose state other calls might reach as well."""
        return self.needs.union(call.tool for call in self.ends_as or ())

    @property
    def parts(self) -> "tuple[Case | TurnCheck, ...]":
        """What is expected of the whole run, and then of its turns."""
        return (self, *self.in_turns)

    @property
    def idle_agent_passes(self) -> bool:
        return not (self.needs or self.judge or self.ends_as or any(map(needs_answer, self.parts)))


def needed_by(part: Case | TurnCheck) -> set[str]:
    return {*part.uses, *part.in_order, *(each.tool for each in part.calls if each.count != 0)}


def needs_answer(part: Case | TurnCheck) -> bool:
    return bool(part.answer_has or part.answer_matches or part.answer_json)


def too_long(goal: str) -> str | None:
    if len(goal) <= LONGEST_GOAL:
        return None
    return f"the goal has {len(goal):,} characters, and the limit is {LONGEST_GOAL:,}"
