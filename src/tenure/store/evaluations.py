"""Evaluations and their outcomes."""

from collections.abc import Sequence

from msgspec.json import Decoder, decode
from sqlalchemy import Connection, select

from tenure.core.errors import BadInput
from tenure.core.levels import Evidence
from tenure.core.outcomes import Outcome
from tenure.core.plan import Plan
from tenure.core.report import Summary
from tenure.core.values import to_json
from tenure.store import tables
from tenure.store.rows import searchable

_evaluations, _outcomes = tables.evaluations, tables.outcomes
_OUTCOME: Decoder[Outcome] = Decoder(Outcome)


def begin(db: Connection, plan: Plan, summary: Summary) -> None:
    db.execute(
        _evaluations.insert(),
        {
            "id": plan.id,
            "agent": plan.agent,
            "snapshot": plan.snapshot,
            "fingerprint": plan.version.fingerprint,
            "started_at": plan.started_at,
            "summary": to_json(summary),
            "data": to_json(plan),
        },
    )


def conclude(db: Connection, summary: Summary, evidence: Evidence | None) -> None:
    values = {"summary": to_json(summary), "evidence": evidence and to_json(evidence)}
    db.execute(_evaluations.update().where(_evaluations.c.id == summary.id), values)


def plan(db: Connection, evaluation: str) -> Plan:
    query = select(_evaluations.c.data).where(_evaluations.c.id == searchable(evaluation))
    if (data := db.scalar(query)) is None:
        raise BadInput(f'there is no evaluation "{evaluation}"', next="tenure eval list")
    return decode(data, type=Plan)


def latest(db: Connection, limit: int, agent: str | None = None) -> list[Summary]:
    query = select(_evaluations.c.summary).order_by(_evaluations.c.started_at.desc()).limit(limit)
    if agent:
        query = query.where(_evaluations.c.agent == searchable(agent))
    return [decode(data, type=Summary) for data in db.scalars(query)]


def outcomes(db: Connection, evaluation: str) -> list[Outcome]:
    query = select(_outcomes.c.data).where(_outcomes.c.evaluation == evaluation)
    return [_OUTCOME.decode(data) for data in db.scalars(query)]


def add_outcomes(db: Connection, evaluation: str, found: Sequence[Outcome]) -> None:
    """Each key counts once, whoever runs it: the first outcome stands."""
    keys = _outcomes.c.key.in_([outcome.key for outcome in found])
    query = select(_outcomes.c.key).where(_outcomes.c.evaluation == evaluation, keys)
    taken = set(db.scalars(query))
    rows = [
        {"evaluation": evaluation, "key": o.key, "fault": bool(o.fault), "data": to_json(o)}
        for o in found
        if o.key not in taken
    ]
    if rows:
        db.execute(_outcomes.insert(), rows)


def forget_faults(db: Connection, evaluation: str) -> None:
    db.execute(_outcomes.delete().where(_outcomes.c.evaluation == evaluation, _outcomes.c.fault))
