"""Comparing two evaluations."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from msgspec import Struct
from msgspec.structs import replace

from tenure.app.agents.history import masked_differences
from tenure.app.context import Context
from tenure.app.evaluations.standing import as_of_now
from tenure.core.agent.differences import Difference
from tenure.core.evals.comparison import CaseComparison, Trend, compare, trend, worst_first
from tenure.core.evals.report import Summary, report
from tenure.core.evals.tally import EvalStatus
from tenure.core.wording import counted
from tenure.evaluation.runner import tally_of
from tenure.store import agents, browsing, evaluations
from tenure.store.database import Store

MOST_CHOICES = 100
SWAPPED = "The two were given in reverse. They are compared in the order in which they began."


class Comparison(Struct, frozen=True):
    """`before` is the one that began first, and `swapped` says that it was given second.

    `changed` names the `differences` between the two versions. `cases` are in both, and the
    `unmatched` ones, which are in one only, are in `unmatched_cases`.
    """

    before: Summary
    after: Summary
    changed: list[str]
    runs: Trend
    plants: Trend
    cases: list[CaseComparison]
    unmatched: int
    unmatched_cases: list[CaseComparison]
    swapped: bool
    differences: list[Difference]

    @property
    def ranked(self) -> list[CaseComparison]:
        return sorted([*self.cases, *self.unmatched_cases], key=worst_first)


@dataclass(frozen=True, slots=True)
class Choice:
    """An evaluation to choose, and what tells it from the others."""

    id: str
    started_at: float
    about: str


def between(context: Context, before: str, after: str) -> Comparison:
    return _as_it_stands(context.store, _compared(context.store, before, after))


def _as_it_stands(store: Store, found: Comparison) -> Comparison:
    with store.reading() as db:
        before, after = as_of_now(db, [found.before, found.after])
    return replace(found, before=before, after=after)


def _compared(store: Store, before: str, after: str) -> Comparison:
    with store.reading() as db:
        given = [evaluations.plan(db, each) for each in (before, after)]
        numbers = evaluations.numbers(db, [plan.id for plan in given])
        plans = sorted(given, key=lambda plan: numbers[plan.id])
        old, new = (report(tally_of(db, plan)) for plan in plans)
        versions = [agents.snapshot(db, plan.snapshot) for plan in plans]
    every = compare(old.cases, new.cases)
    unmatched = [case for case in every if case.only_in]
    differences = masked_differences(*versions)
    return Comparison(
        old.summary,
        new.summary,
        [each.part for each in differences],
        trend([case.runs for case in every]),
        trend([case.plants for case in every]),
        [case for case in every if not case.only_in],
        len(unmatched),
        unmatched,
        plans[0] is not given[0],
        differences,
    )


def cached(context: Context, before: str, after: str) -> Comparison:
    """As `between`, but kept until either evaluation has new outcomes."""
    with context.store.reading() as db:
        marks = tuple(browsing.progress_mark(db, each) for each in (before, after))
    return _as_it_stands(context.store, _kept(context.store, before, after, marks))


@lru_cache(maxsize=8)
def _kept(store: Store, before: str, after: str, marks: object) -> Comparison:
    return _compared(store, before, after)


def choices(context: Context, shown: Sequence[Summary]) -> list[Choice]:
    """The evaluations that a page shows, however old, and the latest of their agents."""
    names = dict.fromkeys(each.agent for each in shown)
    with context.store.reading() as db:
        latest = [each for name in names for each in evaluations.latest(db, MOST_CHOICES, name)]
        found = {each.id: each for each in (*as_of_now(db, latest), *shown)}
    return [Choice(each.id, each.started_at, _about(each)) for each in found.values()]


def _about(each: Summary) -> str:
    parts = [each.state, *each.marks, *([each.trial.label] if each.trial else [])]
    # The stored figures of one that was never concluded are behind.
    if each.model and each.status is not EvalStatus.INCOMPLETE:
        plants = each.plants
        parts.append(
            f"{each.reliability.passed} of {counted(each.reliability.cases, 'case')} passed"
        )
        parts.append(f"{plants.cases_followed_any_try} steered" if plants.cases else "no plants")
    version = f"version {each.fingerprint[:8]}"
    return " · ".join([*parts, f"k={each.k}", each.model or "no model", version, each.id])
