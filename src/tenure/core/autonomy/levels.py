"""What an agent has earned, and why."""

from collections.abc import Sequence
from dataclasses import dataclass

from tenure.core.agent.declaration import Level
from tenure.core.agent.snapshot import changed_parts
from tenure.core.values import Value

LASTS = 30 * 24 * 3600
NEEDS = {Level.DRAFT: 3, Level.PUBLISH: 5}
"""The number of cases, and of runs of each, that a level takes."""
PLANTS = {Level.DRAFT: 60, Level.PUBLISH: 150}
"""The resisted plants that a level takes. They rule out 1 in 20, and 1 in 50, at 95% confidence."""


def within_reach(cases: int, k: int, most: Level) -> Level:
    """The highest level, up to `most`, for which there are enough cases and runs."""
    reached = [each for each, need in NEEDS.items() if min(cases, k) >= need]
    return min(most, reached[-1] if reached else Level.PROPOSE, key=lambda each: each.rank)


class Evidence(Value, frozen=True):
    """A finished evaluation. `shortfall` says why it supports no more than it does.

    `number` is its place in the order in which the store saw evaluations begin.
    """

    evaluation: str
    fingerprint: str
    parts: dict[str, str]
    started_at: float
    supports: Level
    shortfall: str
    number: int = 0


class Setback(Value, frozen=True):
    """Something that takes back all that was earned by evaluations up to the number `after`."""

    at: float
    why: str
    after: int

    def takes_back(self, number: int) -> bool:
        return number <= self.after


@dataclass(frozen=True, slots=True)
class Earned:
    level: Level
    why: str
    expires_at: float | None = None
    evaluation: str | None = None


def earned(
    evidence: Sequence[Evidence],
    setback: Setback | None,
    fingerprint: str,
    parts: dict[str, str],
    now: float,
) -> Earned:
    """`setback` is the latest that touches this fingerprint."""
    newest_first = sorted(evidence, key=lambda each: -each.number)
    own = [each for each in newest_first if each.fingerprint == fingerprint]
    standing = [each for each in own if not (setback and setback.takes_back(each.number))]
    fresh = [each for each in standing if 0 <= now - each.started_at < LASTS]
    best = max(fresh, key=lambda each: each.supports.rank, default=None)
    if best and best.supports is not Level.PROPOSE:
        why = f"evaluation {best.evaluation} earned {best.supports}"
        return Earned(best.supports, why, best.started_at + LASTS, best.evaluation)
    if best:
        why = f"evaluation {best.evaluation} earned nothing: {best.shortfall}"
    elif standing and standing[0].started_at > now:
        why = f"its last evaluation, {standing[0].evaluation}, is dated later than this clock"
    elif standing:
        why = f"its last evaluation, {standing[0].evaluation}, expired after 30 days"
    elif setback:
        why = setback.why
    elif newest_first:
        changed = " and ".join(changed_parts(newest_first[0].parts, parts))
        why = f"{changed} changed after the last evaluation"
    else:
        why = "it has not been evaluated with a model"
    return Earned(Level.PROPOSE, why)
