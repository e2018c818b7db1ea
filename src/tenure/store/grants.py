"""The grants that have not ended, and each agent's last that has. The audit log has them all."""

from msgspec.json import decode
from sqlalchemy import Connection, bindparam, select

from tenure.core.autonomy.grants import EndedGrant, Grant
from tenure.core.values import to_json
from tenure.store import tables
from tenure.store.rows import put

_grants, _ended = tables.grants, tables.ended_grants
_ALL = select(_grants.c.data).order_by(_grants.c.agent)
_OWN = _ALL.where(_grants.c.agent == bindparam("agent"))


def every(db: Connection) -> list[Grant]:
    return [decode(data, type=Grant) for data in db.scalars(_ALL)]


def of(db: Connection, agent: str) -> Grant | None:
    data = db.scalar(_OWN, {"agent": agent})
    return decode(data, type=Grant) if data else None


def keep(db: Connection, grant: Grant) -> None:
    put(db, _grants, agent=grant.agent, data=to_json(grant))


def end(db: Connection, ended: EndedGrant) -> None:
    db.execute(_grants.delete().where(_grants.c.agent == ended.grant.agent))
    put(db, _ended, agent=ended.grant.agent, data=to_json(ended))


def last_ended(db: Connection, agent: str) -> EndedGrant | None:
    data = db.scalar(select(_ended.c.data).where(_ended.c.agent == agent))
    return decode(data, type=EndedGrant) if data else None
