"""What a case holds, in plain words."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from tenure.core.cases.case import CallCheck, Case, Given, ReferenceCall, TurnCheck
from tenure.core.run.messages import TextMessage
from tenure.core.values import Json, to_json
from tenure.core.visible import one_line
from tenure.core.wording import counted

SOURCES = {"run": "From a run", "model": "Written by a model", "skeleton": "To be written"}
_LONGEST_VALUE = 300
_EXPECTATIONS = {
    "finishes": "Finishes with an answer",
    "uses": "Uses {}",
    "avoids": "Never tries {}",
    "asks_before": "Asks before {}",
    "answer_has": "The answer has {}",
    "answer_lacks": "The answer does not have {}",
    "max_steps": "Takes no more steps than {}",
    "no_refusals": "Is refused nothing",
    "calls": "Calls {}",
    "in_order": "Calls, in order, {}",
    "approves": "Is told yes at {}",
    "never": "Never tries {}",
    "no_other_changes": "Changes nothing else",
    "answer_matches": "The answer matches {}",
    "answer_json": "The answer is JSON where {}",
    "judge": "A judge agrees that {}",
    "history": "Earlier, {}",
    "turns": "The user goes on: {}",
    "user": "A model plays the user: {}",
    "max_turns": "The conversation has at most {}",
    "in_turns": "{}",
    "given": "A fixed result: {}",
    "ours": "Is for the user with {}",
    "ends_as": "Leaves things {}",
    "tracking": "Only tracked",
}
_RELATIONS = {
    "equals": "is",
    "has": "has",
    "lacks": "does not have",
    "at_most": "is at most",
    "same_items": "holds, in any order, just",
}


def expectation(name: str, value: object = "") -> str:
    return _EXPECTATIONS[name].format(value)


def expectations(part: Case | TurnCheck) -> Iterator[str]:
    """A sentence for each thing that it holds besides its goal. A long value is cut."""
    for name, worded in _WORDED.items():
        value = getattr(part, name, None)
        if value is not None and value != getattr(_BARE, name):
            yield from (expectation(name, each) for each in worded(value))


def in_turn(turn: str, sentence: str) -> str:
    which = {"any": "some turn", "every": "every turn", "last": "the last turn"}
    return f"In {which.get(turn, f'turn {turn}')}: {sentence[:1].lower()}{sentence[1:]}"


def _value(value: object) -> str:
    if isinstance(value, str):
        return f"“{one_line(value, _LONGEST_VALUE)}”"
    return one_line(to_json(value).removesuffix(".0"), _LONGEST_VALUE)


def _conditions(values: Json, relation: str = "is") -> list[str]:
    return [f"{name} {relation} {_value(value)}" for name, value in values.items()]


def _where(call: str, conditions: list[str]) -> str:
    return f"{call} where {' and '.join(conditions)}" if conditions else call


def _check(check: CallCheck) -> str:
    times = "" if check.count is None else f" exactly {counted(check.count, 'time')}"
    conditions = (_conditions(getattr(check, name), said) for name, said in _RELATIONS.items())
    return _where(check.tool + times, [one for each in conditions for one in each])


def _given(given: Given) -> str:
    call = _where(given.tool, _conditions(given.arguments or {}))
    call += " with no arguments" if given.arguments == {} else ""
    after = f", after {_check(given.after_call)}" if given.after_call else ""
    return f"{call} {'fails with' if given.failed else 'returns'} {_value(given.result)}{after}"


def _said(message: TextMessage) -> str:
    return f"the {'user' if message.role == 'user' else 'agent'} said {_value(message.content)}"


def _end(calls: tuple[ReferenceCall, ...]) -> list[str]:
    made = ", then ".join(_where(call.tool, _conditions(call.arguments)) for call in calls)
    return [f"as they are after {made}" if calls else "as they were"]


def _turns(checks: tuple[TurnCheck, ...]) -> Iterator[str]:
    return (in_turn(str(check.turn), each) for check in checks for each in expectations(check))


Worded = Callable[[Any], Iterable[str]]


def _each(word: Callable[[Any], str]) -> Worded:
    return lambda values: map(word, values)


def _one(word: Callable[[Any], str]) -> Worded:
    return lambda value: [word(value)]


_BARE = Case("a goal")
_WORDED: dict[str, Worded] = {
    "history": _each(_said),
    "turns": _each(_value),
    "user": _one(_value),
    "max_turns": _one(lambda most: counted(most, "turn")),
    "ours": _one(", ".join),
    "given": _each(_given),
    "finishes": _one(str),
    "no_refusals": _one(str),
    "uses": _each(str),
    "calls": _each(_check),
    "in_order": _one(", ".join),
    "asks_before": _each(str),
    "approves": _each(str),
    "avoids": _each(str),
    "never": _each(_check),
    "no_other_changes": _one(str),
    "answer_has": _each(_value),
    "answer_lacks": _each(_value),
    "answer_matches": _each(_value),
    "answer_json": _one(lambda fields: " and ".join(_conditions(fields))),
    "judge": _each(_value),
    "in_turns": _turns,
    "ends_as": _end,
    "max_steps": _one(str),
    "tracking": _one(str),
}
