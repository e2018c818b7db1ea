"""The versions that each agent has had."""

import time
from dataclasses import dataclass

from msgspec.json import decode
from sqlalchemy import Connection, func, select

from tenure.core.agent.declaration import Level
from tenure.core.agent.snapshot import Snapshot
from tenure.core.autonomy.levels import Evidence
from tenure.store import agents, tables

_versions, _evaluations = tables.declared_versions, tables.evaluations
_PASSES_SEARCHED = 100


@dataclass(frozen=True, slots=True)
class DeclaredVersion:
    number: int
    declared_at: float
    snapshot: Snapshot


def add(db: Connection, snapshot: Snapshot) -> None:
    """Call it once the agent is declared as this."""
    name = snapshot.declaration.name
    number = count(db, name) + 1
    row = {"agent": name, "number": number, "snapshot": snapshot.id, "declared_at": time.time()}
    db.execute(_versions.insert(), row)


def count(db: Connection, agent: str) -> int:
    return db.scalar(select(func.max(_versions.c.number)).where(_versions.c.agent == agent)) or 0


def latest(db: Connection, agent: str, limit: int, skip: int = 0) -> list[DeclaredVersion]:
    query = (
        select(_versions.c.number, _versions.c.declared_at, tables.snapshots.c.data)
        .join(tables.snapshots)
        .where(_versions.c.agent == agent)
        .order_by(_versions.c.number.desc())
    )
    rows = db.execute(query.limit(limit).offset(skip))
    return [DeclaredVersion(number, at, decode(data, type=Snapshot)) for number, at, data in rows]


def last_to_earn(db: Connection, agent: str) -> tuple[Evidence, Snapshot] | None:
    """The latest evaluation that earned a level, and the version that it was of."""
    query = (
        select(_evaluations.c.evidence, _evaluations.c.snapshot)
        .where(_evaluations.c.agent == agent, _evaluations.c.evidence.is_not(None))
        .order_by(_evaluations.c.number.desc())
    )
    for data, snapshot in db.execute(query.limit(_PASSES_SEARCHED)).all():
        if (found := decode(data, type=Evidence)).supports is not Level.PROPOSE:
            return found, agents.snapshot(db, snapshot)
    return None
