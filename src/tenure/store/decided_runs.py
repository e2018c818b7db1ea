"""The live runs from which people's decisions on an agent's calls are read."""

from collections.abc import Collection

from sqlalchemy import Connection, func, select

from tenure.store import tables
from tenure.store.approvals import ApprovalState

_runs, _approvals = tables.runs.c, tables.approvals.c


def newest(db: Connection, agent: str, limit: int) -> list[str]:
    query = select(_runs.id).where(_runs.agent == agent, _runs.live)
    return list(db.scalars(query.order_by(_runs.started_at.desc(), _runs.id).limit(limit)))


def with_a_decline(db: Connection, agent: str) -> list[str]:
    declined = _approvals.state == ApprovalState.DECLINED.value
    return list(db.scalars(select(_approvals.run).where(_approvals.agent == agent, declined)))


def decided_since(db: Connection, agent: str, at: float, waiting: Collection[str]) -> int:
    """How many of the requests that were `waiting` at that time, or came later, are decided."""
    states = ApprovalState.APPROVED.value, ApprovalState.DECLINED.value
    query = select(func.count()).where(_approvals.agent == agent, _approvals.state.in_(states))
    later = db.scalars(query.where(_approvals.asked_at >= at)).one()
    earlier = query.where(_approvals.id.in_(waiting), _approvals.asked_at < at)
    return later + (db.scalars(earlier).one() if waiting else 0)
