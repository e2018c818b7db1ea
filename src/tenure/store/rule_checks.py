"""Each agent's latest search for rules, and the latest replay through its declaration file."""

from typing import TypeVar

from msgspec import ValidationError
from msgspec.json import decode
from sqlalchemy import Connection, select

from tenure.core.values import to_json
from tenure.store import tables
from tenure.store.rows import put

T = TypeVar("T")
_checks = tables.rule_checks


def keep(db: Connection, agent: str, kind: str, check: object) -> None:
    put(db, _checks, agent=agent, kind=kind, data=to_json(check))


def latest(db: Connection, agent: str, kind: str, cls: type[T]) -> T | None:
    """One that another release stored in another shape is none, and can be made again."""
    data = db.scalar(select(_checks.c.data).where(_checks.c.agent == agent, _checks.c.kind == kind))
    try:
        return decode(data, type=cls) if data else None
    except ValidationError:
        return None
