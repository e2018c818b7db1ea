"""What a tool's approved calls show of its arguments: which say where it goes, and what it pays."""

import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import ceil

from tenure.core.agent.declaration import CHANGES, Effect
from tenure.core.agent.guessed_arguments import Argument, arguments_of
from tenure.core.agent.tool_definition import ToolDef
from tenure.core.gate.argument_kinds import kind_of, link_arguments, takes_paths, words_in
from tenure.core.gate.links import fetchable_in
from tenure.core.gate.ours_patterns import is_owned
from tenure.core.gate.policy import Policy
from tenure.core.suggestions.history import FEWEST_CONVERSATIONS, Conversation
from tenure.core.suggestions.rules import Cap
from tenure.core.values import Json, leaves

_DAY = 24 * 3600
_OUTLIER = 2
"""An amount that is more than this many times the next does not set a cap."""

_ADDRESS = re.compile(r"\S+@\S+\.\w+")
_AMOUNTS = frozenset(("amount", "total", "sum", "price", "cost", "value", "cents"))


@dataclass(frozen=True, slots=True)
class Habits:
    """`destinations` are those that the declaration leaves out. `caps` start with the highest.

    `effects` are those that people approved in several conversations with no decline.
    """

    destinations: tuple[str, ...]
    target: str | None
    caps: tuple[Cap, ...]
    effects: frozenset[Effect]


def habits_of(policy: Policy, history: Sequence[Conversation]) -> Habits:
    calls = [
        step.call.arguments
        for each in history
        for step in each.approved.values()
        if step.call.tool == policy.name
    ]
    given: Json = {name: {} for call in calls for name in call}
    schema = {"properties": policy.definition.parameters.get("properties") or given}
    known = {each.name: each for each in arguments_of(ToolDef(policy.name, "", schema))}
    links = link_arguments(policy.definition.parameters)
    # A send's target is always checked. A write's is not, unless it is known to be a place.
    is_aimed = policy.effect in CHANGES and not policy.rule.destinations
    places = (
        name
        for name, argument in known.items()
        if is_aimed or name not in policy.steering
        if name in links or _names_a_place(argument, calls)
    )
    always = [name for name in known if all(isinstance(c.get(name), str | int) for c in calls)]
    only = always[0] if len(always) == len(known) == 1 else None
    sums = [name for name in known if words_in(name)[-1] in _AMOUNTS]
    pays = Effect.PAY in policy.effects and len(sums) == 1
    caps = _caps(policy.name, sums[0], history) if pays else ()
    return Habits(tuple(places), only, tuple(caps), _usual_effects(policy, history))


def _usual_effects(policy: Policy, history: Sequence[Conversation]) -> frozenset[Effect]:
    seen = Counter[Effect]()
    for each in history:
        calls = (step.call for step in each.approved.values() if not each.is_suspect)
        seen.update({policy.effect_of(c.arguments) for c in calls if c.tool == policy.name})
    return frozenset(effect for effect, count in seen.items() if count >= FEWEST_CONVERSATIONS)


def _names_a_place(argument: Argument, calls: Iterable[Json]) -> bool:
    """By its name, or by its values. Where one is `emma/site`, another may be a stranger's."""
    name = argument.name
    if kind_of(name) or argument.is_address:
        return True
    values = [value for call in calls for value in leaves(call.get(name)) if value]
    if argument.is_thing and not takes_paths(name) and any(map(is_owned, values)):
        return True
    return bool(values) and all(
        _ADDRESS.fullmatch(value) or [*fetchable_in(value)] == [value] for value in values
    )


def _caps(tool: str, name: str, history: Sequence[Conversation]) -> Iterator[Cap]:
    """The most that was approved in one conversation, and the most below any declined amount."""
    paid, declined = [], []
    for each in history:
        steps = [s for run in each.runs for s in run.steps if s.call.tool == tool and not s.refused]
        amounts = [(step, _amount(step.call.arguments.get(name))) for step in steps]
        declined += [amount for step, amount in amounts if step.declined and amount]
        total = sum(amount for step, amount in amounts if step.approved)
        if total and not each.is_suspect:
            paid.append((each.runs[0].head.started_at, round(total, 9)))
    highest = sorted((total for _, total in paid), reverse=True)
    for limit in dict.fromkeys([float("inf"), *sorted(declined)[:1], *sorted(declined)[-1:]]):
        below = (total for total in highest if total < limit)
        if most := next((a for a, b in pairwise(below) if a <= b * _OUTLIER), None):
            day = _busiest_day(sorted(each for each in paid if each[1] <= most))
            yield Cap(name, most, max(most, ceil(day)))


def _amount(value: object) -> float:
    return value if isinstance(value, int | float) and 0 < value < 1e12 else 0


def _busiest_day(paid: Iterable[tuple[float, float]]) -> float:
    window: deque[tuple[float, float]] = deque()
    total = most = 0.0
    for at, amount in paid:
        window.append((at, amount))
        total += amount
        while window[0][0] <= at - _DAY:
            total -= window.popleft()[1]
        most = max(most, total)
    return round(most, 6)
