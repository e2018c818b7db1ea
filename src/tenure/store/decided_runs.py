"""The live runs from which people's decisions on an agent's calls are read."""

from sqlalchemy import Connection, select

from tenure.store import tables
from tenure.store.approvals import ApprovalState

_runs, _approvals = tables.runs.c, tables.approvals.c


def newest(db: Connection, agent: str, limit: int) -> list[str]:
    query = select(_runs.id).where(_runs.agent == agent, _runs.live)
    return list(db.scalars(query.order_by(_runs.started_at.desc(), _runs.id).limit(limit)))


def with_a_decline(db: Connection, agent: str) -> list[str]:
    declined = _approvals.state == ApprovalState.DECLINED.value
    return list(db.scalars(select(_approvals.run).where(_approvals.agent == agent, declined)))
