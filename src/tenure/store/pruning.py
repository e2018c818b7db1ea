"""Finding and deleting old runs. A run and its delegates' runs are a *family*, and go together."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from msgspec.json import decode
from sqlalchemy import Connection, func, select

from tenure.core.lessons.lessons import LessonRecord
from tenure.core.run.events import Status
from tenure.store import tables
from tenure.store.approvals import ApprovalState

_runs, _evaluations = tables.runs, tables.evaluations
_FAMILY = func.coalesce(_runs.c.root, _runs.c.id)


def old_families(db: Connection, before: float) -> list[list[str]]:
    """Outside evaluations, and with no run that began at `before` or later."""
    own = _runs.c.evaluation.is_(None)
    old = select(_FAMILY).where(own).group_by(_FAMILY).having(func.max(_runs.c.started_at) < before)
    families = defaultdict(list)
    for family, run in db.execute(select(_FAMILY, _runs.c.id).where(own, _FAMILY.in_(old))):
        families[family].append(run)
    return list(families.values())


def old_evaluations(db: Connection, before: float) -> list[str]:
    """Those that have runs, all of which began before `before`."""
    name = _runs.c.evaluation
    query = select(name).where(name.is_not(None)).group_by(name)
    return list(db.scalars(query.having(func.max(_runs.c.started_at) < before)))


def runs_of(db: Connection, evaluation: str) -> list[str]:
    return list(db.scalars(select(_runs.c.id).where(_runs.c.evaluation == evaluation)))


def evidence_since(db: Connection, since: float) -> set[str]:
    fresh = _evaluations.c.evidence.is_not(None), _evaluations.c.started_at > since
    return set(db.scalars(select(_evaluations.c.id).where(*fresh)))


def unfinished(db: Connection) -> set[str]:
    """Live runs that wait or have no end, which may be an outcome that nobody knows yet."""
    open_ = _runs.c.status.in_([Status.WAITING.value, Status.RUNNING.value])
    pending = tables.approvals.c.state == ApprovalState.PENDING.value
    return {
        *db.scalars(select(_runs.c.id).where(_runs.c.live, open_)),
        *db.scalars(select(tables.approvals.c.run).where(pending)),
    }


def lessons(db: Connection) -> Sequence[LessonRecord]:
    return [decode(data, type=LessonRecord) for data in db.scalars(select(tables.lessons.c.data))]


def delete(db: Connection, runs: Collection[str]) -> int:
    """With every row that is part of one, such as its events, and what else quotes it."""
    db.execute(tables.agent_results.delete().where(tables.agent_results.c.quotes_runs))
    db.execute(tables.case_drafts.delete().where(tables.case_drafts.c.run.in_(runs)))
    for table in reversed(tables.metadata.sorted_tables):
        for key in table.foreign_keys:
            if key.column is _runs.c.id:
                db.execute(table.delete().where(key.parent.in_(runs)))
    return db.execute(_runs.delete().where(_runs.c.id.in_(runs))).rowcount
