"""Queries for reading a large store: searches, pages and samples."""

import re
from dataclasses import dataclass
from enum import StrEnum

from msgspec.json import Decoder, decode
from sqlalchemy import ColumnElement, Connection, bindparam, exists, func, or_, select

from tenure.core.evals.outcomes import RunOutcome
from tenure.core.evals.report import Summary
from tenure.core.run.events import REQUEST_LASTS, Status
from tenure.store import approvals, tables
from tenure.store.paging import Page, Window
from tenure.store.rows import searchable
from tenure.store.runs import LISTING, Listed, listed

_runs, _outcomes, _approvals = tables.runs, tables.outcomes, tables.approvals
_OUTCOME: Decoder[RunOutcome] = Decoder(RunOutcome)
_PENDING = _approvals.c.state == approvals.ApprovalState.PENDING.value


class Origin(StrEnum):
    LIVE = "live"
    EVALUATIONS = "evaluations"
    IMPORTS = "imports"


@dataclass(frozen=True, slots=True)
class RunFilter:
    """Each of `words` is looked for in the start of the goal, or else is a run's id."""

    words: tuple[str, ...] = ()
    agent: str | None = None
    status: Status | None = None
    went_wrong: bool = False
    origin: Origin = Origin.LIVE


@dataclass(frozen=True, slots=True)
class Mark:
    """It changes with an evaluation's outcomes, spending or runs, and `summary` at its end."""

    summary: str | None
    outcomes: int
    faults: tuple[str, ...]
    other_usage: str | None
    runs: int


def runs(db: Connection, wanted: RunFilter, window: Window) -> Page[Listed]:
    by_id = _runs.c.id == searchable(" ".join(wanted.words))
    if wanted.words and db.scalar(select(exists().where(by_id))):
        query = LISTING.where(by_id)
    else:
        query = LISTING.where(*_conditions(db, wanted)).order_by(_runs.c.started_at.desc())
    rows = db.execute(window.over(query))
    return window.page([listed(row) for row in rows])


def _conditions(db: Connection, wanted: RunFilter) -> list[ColumnElement[bool]]:
    found = [_runs.c.live == (wanted.origin is Origin.LIVE)]
    if wanted.origin is not Origin.LIVE:
        # As an expression, or SQLite would read every live run through the evaluation's index.
        named = _runs.c.evaluation + ""
        found.append(named.is_(None) if wanted.origin is Origin.IMPORTS else named.is_not(None))
    if wanted.agent:
        # An expression keeps SQLite off the agent's own index, which has no goal and no status.
        agent = _runs.c.agent + "" if wanted.words or wanted.status else _runs.c.agent
        found.append(agent == searchable(wanted.agent))
    if wanted.status:
        found.append(_runs.c.status == wanted.status.value)
    if wanted.went_wrong:
        found.append(_runs.c.went_wrong)
    return found + [_goal_has(db, searchable(word)) for word in wanted.words]


def _goal_has(db: Connection, word: str) -> ColumnElement[bool]:
    if db.dialect.name != "sqlite":
        return _runs.c.goal.icontains(word, autoescape=True)
    # SQLite's LIKE ignores the case of ASCII letters by itself, and of no others.
    if word.isascii():
        return _goal_like(word)
    forms = sorted({word, word.lower(), word.upper(), word.capitalize()})
    any_form = or_(*map(_goal_like, forms))
    # What every form has in common rules out most rows in one pass.
    common = max(re.findall("[a-zA-Z0-9]+", word), key=len, default=None)
    return _goal_like(common) & any_form if common else any_form


def _goal_like(part: str) -> ColumnElement[bool]:
    return _runs.c.goal.like("%" + re.sub("[/%_]", r"/\g<0>", part) + "%", escape="/")


def root_of(db: Connection, run: str) -> str | None:
    root: str | None = db.scalar(select(_runs.c.root).where(_runs.c.id == searchable(run)))
    return root


def some_outcomes(db: Connection, evaluation: str, most: int) -> list[RunOutcome]:
    """Keys begin with a hash of the case, so the first are a fair sample of whole cases."""
    query = select(_outcomes.c.data).where(_outcomes.c.evaluation == evaluation, ~_outcomes.c.fault)
    return [_OUTCOME.decode(d) for d in db.scalars(query.order_by(_outcomes.c.key).limit(most))]


def progress_mark(db: Connection, evaluation: str) -> Mark:
    own = _outcomes.c.evaluation == searchable(evaluation)
    faults = select(_outcomes.c.data).where(own, _outcomes.c.fault).order_by(_outcomes.c.key)
    count = db.scalars(select(func.count()).select_from(_outcomes).where(own)).one()
    table = tables.evaluations
    query = select(table.c.summary, table.c.other_usage).where(table.c.id == searchable(evaluation))
    summary, other_usage = db.execute(query).first() or (None, None)
    unpruned = select(func.count()).where(_runs.c.evaluation == searchable(evaluation))
    return Mark(summary, count, tuple(db.scalars(faults)), other_usage, db.scalars(unpruned).one())


def evaluations(db: Connection, agent: str, window: Window) -> Page[Summary]:
    table = tables.evaluations
    query = select(table.c.summary).where(table.c.agent == searchable(agent))
    found = db.scalars(window.over(query.order_by(table.c.number.desc())))
    return window.page([decode(data, type=Summary) for data in found])


def waiting(db: Connection, window: Window) -> Page[approvals.ApprovalRequest]:
    query = select(_approvals.c.id).where(_PENDING).order_by(_approvals.c.asked_at)
    return window.page([approvals.get(db, each) for each in db.scalars(window.over(query)).all()])


def count_waiting(db: Connection, now: float) -> int:
    fresh = _approvals.c.asked_at > now - REQUEST_LASTS
    return db.scalars(select(func.count()).select_from(_approvals).where(_PENDING, fresh)).one()


_IS_HELD = exists().where(_runs.c.id == _approvals.c.root, _runs.c.held_until > bindparam("now"))
_IS_OLD = _approvals.c.asked_at <= bindparam("since")
_ANY_STALE = select(exists().where(_PENDING, _IS_OLD | _approvals.c.fleeting & ~_IS_HELD))


def any_stale(db: Connection, now: float) -> bool:
    return bool(db.scalar(_ANY_STALE, {"now": now, "since": now - REQUEST_LASTS}))


def first_run_since(db: Connection, agent: str, goal: str, since: float) -> str | None:
    query = select(_runs.c.id, _runs.c.goal).order_by(_runs.c.started_at)
    newer = (_runs.c.agent == agent) & _runs.c.live & (_runs.c.started_at >= since)
    rows = db.execute(query.where(newer, _runs.c.parent.is_(None)).limit(20)).all()
    return next((run for run, start in rows if searchable(goal).startswith(start)), None)
