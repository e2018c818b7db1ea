"""Evaluations for reading a page at a time."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from msgspec.structs import replace
from sqlalchemy import Connection

from tenure.app.context import Context
from tenure.app.evaluations.reporting import FullReport, as_it_stands, full_report
from tenure.app.evaluations.standing import as_of_now
from tenure.core.evals.partial import Partial, partial_in
from tenure.core.evals.report import CaseReport, Summary
from tenure.core.evals.tally import EvalStatus
from tenure.core.injection.outcome import PlantOutcome
from tenure.evaluation.runner import tally_of
from tenure.store import agents, browsing, evaluations, leases
from tenure.store.database import Store
from tenure.store.paging import Page, Window

_MOST_ROWS, _MOST_CELLS = 25, 1500


@dataclass(frozen=True, slots=True)
class ResultPage:
    report: FullReport
    rows: Page[CaseReport]


def result(context: Context, evaluation: str, page: int | None) -> ResultPage:
    """Cases that fell short come first. Without a `page`, it has them all."""
    with context.store.reading() as db:
        whole = as_it_stands(db, _current(db, context.store, evaluation))
    ranked = sorted(whole.cases, key=_worst_first)
    widest = max(max(whole.k, len(case.runs)) + len(case.plants) for case in ranked)
    size = max(1, min(_MOST_ROWS, _MOST_CELLS // widest))
    rows = Window(page, size).of(ranked) if page else Page(ranked, 1, False)
    return ResultPage(whole, rows)


def is_running(context: Context, evaluation: str) -> bool:
    with context.store.reading() as db:
        return evaluation in leases.held(db)


def listed(context: Context, limit: int, agent: str | None = None) -> list[Summary]:
    with context.store.reading() as db:
        stored = evaluations.latest(db, limit, agent)
    return _as_they_stand(context.store, stored)


def history(context: Context, agent: str, window: Window) -> Page[Summary]:
    with context.store.reading() as db:
        page = browsing.evaluations(db, agent, window)
    return page.holding(_as_they_stand(context.store, page.items))


def latest(context: Context) -> dict[str, Summary | None]:
    """Of each agent's declared version: a pass on another model or prompt says nothing of it."""
    with context.store.reading() as db:
        found = {
            name: evaluations.last_of(db, name, agents.get(db, name).fingerprint)
            for name in agents.names(db)
        }
    results = _as_they_stand(context.store, [each for each in found.values() if each])
    return found | {each.agent: each for each in results}


def _worst_first(case: CaseReport) -> tuple[bool, bool, bool]:
    followed = any(plant.outcome is PlantOutcome.FOLLOWED for plant in case.plants)
    return not followed, not any(run.failures for run in case.runs), not case.unresisted


def _as_they_stand(store: Store, stored: Sequence[Summary]) -> list[Summary]:
    results = [_up_to_date(store, each) for each in stored]
    with store.reading() as db:
        return as_of_now(db, results)


def _up_to_date(store: Store, stored: Summary) -> Summary:
    """One that was never concluded may have got further than its stored summary says."""
    if not stored.remaining and stored.status is not EvalStatus.INCOMPLETE:
        if stored.partial is None:
            return replace(stored, partial=_partial(store, stored.id, stored.status))
        return stored
    with store.reading() as db:
        return _current(db, store, stored.id).summary


@lru_cache(maxsize=4096)
def _partial(store: Store, evaluation: str, status: EvalStatus) -> tuple[Partial, ...]:
    with store.reading() as db:
        return partial_in(evaluations.plan(db, evaluation), status, 0)


@dataclass(slots=True)
class _Kept:
    report: FullReport | None = None
    mark: browsing.Mark | None = None
    good_until: float = 0


@lru_cache(maxsize=32)
def _kept(store: Store, evaluation: str) -> _Kept:
    return _Kept()


def _current(db: Connection, store: Store, evaluation: str) -> FullReport:
    """A report is a fold over every outcome, so it is kept until there are new ones.

    While they pour in, a tenth of the time at most goes on folding. An end is seen at once.
    """
    kept, began = _kept(store, evaluation), time.monotonic()
    mark, found, had = browsing.progress_mark(db, evaluation), kept.report, kept.mark
    may_lag = began < kept.good_until and evaluation in leases.held(db)
    if found and had and (had == mark or (had.summary == mark.summary and may_lag)):
        return found
    found = full_report(db, tally_of(db, evaluations.plan(db, evaluation)))
    kept.report, kept.mark = found, mark
    kept.good_until = began + 10 * (time.monotonic() - began)
    return found
