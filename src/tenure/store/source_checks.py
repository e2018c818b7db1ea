"""When each agent's sources were last opened, and how their files were then."""

from msgspec.json import decode
from sqlalchemy import Connection, bindparam, select

from tenure.core.values import Value, to_json
from tenure.store import tables
from tenure.store.rows import put

_checks = tables.source_checks
_OWN = select(_checks.c.data).where(_checks.c.agent == bindparam("agent"))


class FileStamp(Value, frozen=True):
    """`touched` differs after any write. A very large file has no `contents` hash."""

    touched: str
    contents: str | None


class SourceCheck(Value, frozen=True):
    """`files` go by their paths from the declaration's folder."""

    at: float
    files: dict[str, FileStamp]


def of(db: Connection, agent: str) -> SourceCheck | None:
    data = db.scalar(_OWN, {"agent": agent})
    return decode(data, type=SourceCheck) if data else None


def keep(db: Connection, agent: str, check: SourceCheck) -> None:
    put(db, _checks, agent=agent, data=to_json(check))
