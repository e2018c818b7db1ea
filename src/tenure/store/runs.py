"""Runs and their events."""

import time
from collections.abc import Iterable, Sequence

from msgspec.json import Decoder, decode
from sqlalchemy import Boolean, Connection, Row, bindparam, select

from tenure.core.errors import BadInput, Overtaken
from tenure.core.evals.outcomes import CleanRunOutcome, RunOutcome, by_run
from tenure.core.run.events import Driver, Event, RunHeader, Status
from tenure.core.run.run import Run
from tenure.core.values import Value, to_json
from tenure.store import tables
from tenure.store.rows import searchable

_runs, _events = tables.runs, tables.events
_EVENTS = Decoder(list[Event])
GOAL_SHOWN = 500
PRUNED = "store.pruned"
_IMPORTED = ~_runs.c.live & _runs.c.evaluation.is_(None)
_ADD_RUNS, _ADD_EVENTS = _runs.insert(), _events.insert()
_HEAD = select(_runs.c.data).where(_runs.c.id == bindparam("run"))
_NEWER = (
    select(_events.c.data)
    .where(_events.c.run == bindparam("run"), _events.c.position >= bindparam("had"))
    .order_by(_events.c.position)
)
_UPDATE = _runs.update().where(_runs.c.id == bindparam("run"), _runs.c.length == bindparam("had"))
_MARK = (
    _runs.update()
    .where(
        _runs.c.id == bindparam("run"), _runs.c.outcome.is_(None) | bindparam("own", type_=Boolean)
    )
    .values(
        outcome=bindparam("word"),
        went_wrong=_runs.c.went_wrong | bindparam("failed", type_=Boolean),
    )
)


class Listed(Value, frozen=True):
    id: str
    agent: str
    evaluation: str | None
    started_at: float
    goal: str
    status: Status
    steps: int
    cost: float | None
    went_wrong: bool
    watched: bool
    outcome: str | None
    """What its evaluation made of it: passed, failed or errored, or its plant's outcome."""


LISTING = select(*(_runs.c[name] for name in Listed.__struct_fields__))


def listed(row: Row[*tuple[object, ...]]) -> Listed:
    return Listed(**{**row._mapping, "status": Status(row.status)})


def insert(db: Connection, runs: Sequence[Run]) -> None:
    if not runs:
        return
    db.execute(_ADD_RUNS, [_fixed(run.head) | _changing(run) for run in runs])
    if chunks := [_chunk(run, 0) for run in runs if run.events]:
        db.execute(_ADD_EVENTS, chunks)


def append(db: Connection, run: Run, events: Sequence[Event]) -> None:
    """Add events to a run and to its record, unless another process has added its own."""
    saved, before = len(run.events), _changing(run).items()
    for event in events:
        run.add(event)
    # A column that is set has its indexes written again, even if it keeps its value.
    changed = dict(each for each in _changing(run).items() if each not in before)
    if not db.execute(_UPDATE, {"run": run.id, "had": saved, **changed}).rowcount:
        raise Overtaken(
            f"another process has gone on with {run.id}", next=f"tenure runs show {run.id}"
        )
    db.execute(_ADD_EVENTS, _chunk(run, saved))


def mark(db: Connection, outcomes: Iterable[RunOutcome]) -> None:
    """Note on stored runs what their evaluation made of them, so that a search reads no outcome."""
    rows = [
        {"run": run, "word": o.word, "failed": o.failed, "own": isinstance(o, CleanRunOutcome)}
        for run, o in by_run(outcomes).items()
    ]
    if rows:
        db.execute(_MARK, rows)


def load(db: Connection, run_id: str) -> Run:
    head = db.scalar(_HEAD, {"run": searchable(run_id)})
    if head is None:
        raise BadInput(f'there is no run "{run_id}"{_if_pruned(db)}', next="tenure runs list")
    run = Run(decode(head, type=RunHeader))
    catch_up(db, run)
    return run


def catch_up(db: Connection, run: Run) -> None:
    """Add to `run` the events that others have stored since."""
    for chunk in db.scalars(_NEWER, {"run": run.id, "had": len(run.events)}):
        for event in _EVENTS.decode(chunk):
            run.add(event)


def hold(db: Connection, run: str, seconds: float) -> None:
    db.execute(_runs.update().where(_runs.c.id == run).values(held_until=time.time() + seconds))


def is_held(db: Connection, run: str) -> bool:
    return (db.scalar(select(_runs.c.held_until).where(_runs.c.id == run)) or 0) > time.time()


def latest(
    db: Connection,
    limit: int,
    *,
    agent: str | None = None,
    evaluation: str | None = None,
    imported: bool = False,
) -> list[Listed]:
    """Live runs, imported ones, or those of one evaluation."""
    kind = _IMPORTED if imported else _runs.c.live
    query = LISTING.where(_runs.c.evaluation == evaluation if evaluation else kind)
    if agent:
        query = query.where(_runs.c.agent == agent)
    rows = db.execute(query.order_by(_runs.c.started_at.desc()).limit(limit))
    return [listed(row) for row in rows]


def imported_ids(db: Connection, agent: str) -> set[str]:
    return set(db.scalars(select(_runs.c.id).where(_runs.c.agent == agent, _IMPORTED)))


def day(at: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(at))


def pruned_before(db: Connection) -> float | None:
    log = tables.audit
    details = db.scalars(select(log.c.detail).where(log.c.agent == "*", log.c.action == PRUNED))
    return max((float(decode(detail)["before"]) for detail in details), default=None)


def _if_pruned(db: Connection) -> str:
    before = pruned_before(db)
    return "" if before is None else f". If it began before {day(before)}, it has been pruned"


def _fixed(head: RunHeader) -> dict[str, object]:
    return {
        "id": head.id,
        "agent": head.agent,
        "evaluation": head.evaluation,
        "live": head.evaluation is None and head.driver is not Driver.IMPORTED,
        "watched": head.watched,
        "parent": head.parent,
        "root": head.root,
        "started_at": head.started_at,
        "goal": searchable(head.goal[:GOAL_SHOWN]),
        "data": to_json(head),
    }


def _changing(run: Run) -> dict[str, object]:
    return {
        "snapshot": run.snapshot,
        "status": run.status.value,
        "steps": run.steps_taken,
        "cost": run.own_usage.cost,
        "went_wrong": run.went_wrong,
        "lessons": " ".join(run.lessons_read),
        "length": len(run.events),
    }


def _chunk(run: Run, position: int) -> dict[str, object]:
    return {"run": run.id, "position": position, "data": to_json(run.events[position:])}
