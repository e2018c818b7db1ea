"""The sums that standing approvals have let through in the last 24 hours."""

import time
from collections.abc import Mapping

from sqlalchemy import Connection, func, select

from tenure.store import tables

_DAY = 24 * 3600
_spending = tables.spending


def today(db: Connection, agent: str) -> dict[str, float]:
    recent = (_spending.c.agent == agent) & (_spending.c.at > time.time() - _DAY)
    query = select(_spending.c.slot, func.sum(_spending.c.amount)).where(recent)
    return {row[0]: row[1] for row in db.execute(query.group_by(_spending.c.slot))}


def add(db: Connection, agent: str, amounts: Mapping[str, float]) -> None:
    now = time.time()
    db.execute(_spending.delete().where(_spending.c.agent == agent, _spending.c.at <= now - _DAY))
    for slot, amount in amounts.items():
        db.execute(_spending.insert().values(agent=agent, slot=slot, amount=amount, at=now))
