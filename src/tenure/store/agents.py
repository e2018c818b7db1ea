"""Declared agents, and the snapshots of all their versions."""

import time
from collections.abc import Iterator
from pathlib import Path

from msgspec.json import decode
from sqlalchemy import Connection, bindparam, select

from tenure.core.agent.snapshot import Snapshot
from tenure.core.errors import BadInput, suggest
from tenure.core.values import to_json
from tenure.core.visible import visible
from tenure.store import tables
from tenure.store.rows import put, searchable

_agents, _snapshots = tables.agents, tables.snapshots
_DECLARED = select(_agents.c.snapshot).where(_agents.c.name == bindparam("name"))


def keep_snapshot(db: Connection, snapshot: Snapshot) -> None:
    put(db, _snapshots, id=snapshot.id, data=to_json(snapshot))


def snapshot(db: Connection, snapshot_id: str) -> Snapshot:
    data = db.scalars(select(_snapshots.c.data).where(_snapshots.c.id == snapshot_id)).one()
    return decode(data, type=Snapshot)


def declare(db: Connection, version: Snapshot) -> None:
    keep_snapshot(db, version)
    put(db, _agents, name=version.declaration.name, snapshot=version.id, declared_at=time.time())


def evaluated(db: Connection, name: str, limit: int) -> Iterator[tuple[Snapshot, bool]]:
    """Those of its latest evaluations, and whether each began after it was last declared."""
    began = tables.evaluations.c
    since = db.scalar(select(_agents.c.declared_at).where(_agents.c.name == name)) or 0
    latest = select(began.snapshot, began.started_at).where(began.agent == name)
    for found, at in db.execute(latest.order_by(began.number.desc()).limit(limit)).all():
        yield snapshot(db, found), at > since


def keep_files(db: Connection, name: str, hashes: dict[str, list[str]], path: str) -> None:
    """`path` is the declaration's. One that is not plain Unicode cannot be stored."""
    kept = path if visible(path) == path else None
    put(db, tables.declared_files, agent=name, data=to_json(hashes), path=kept)


def declared_from(db: Connection, name: str) -> str | None:
    kept = tables.declared_files.c
    path: str | None = db.scalar(select(kept.path).where(kept.agent == name))
    return path


def files(db: Connection, name: str) -> dict[str, list[str]]:
    kept = tables.declared_files
    data = db.scalar(select(kept.c.data).where(kept.c.agent == name))
    return decode(data, type=dict[str, list[str]]) if data else {}


def names(db: Connection) -> list[str]:
    return sorted(db.scalars(select(_agents.c.name)))


def snapshot_id(db: Connection, name: str) -> str | None:
    found: str | None = db.scalar(_DECLARED, {"name": searchable(name)})
    return found


def find(db: Connection, name: str) -> Snapshot | None:
    found = snapshot_id(db, name)
    return snapshot(db, found) if found else None


def get(db: Connection, name: str) -> Snapshot:
    if found := find(db, name):
        return found
    known = names(db)
    raise BadInput(
        f'no agent is declared as "{name}".{suggest(name, known)}',
        next="tenure agent list" if known else "tenure agent declare FILE",
    )


def declared_file(db: Connection, name: str) -> Path:
    get(db, name)
    if path := declared_from(db, name):
        return Path(path)
    raise BadInput(
        f"it is not on record which file {name} was declared from", next="tenure agent declare FILE"
    )
