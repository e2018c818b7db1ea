"""Evaluations and their outcomes."""

from collections.abc import Iterable, Sequence

from msgspec.json import Decoder, decode
from msgspec.structs import replace
from sqlalchemy import Connection, func, select

from tenure.core.autonomy.levels import Evidence
from tenure.core.errors import BadInput
from tenure.core.evals.outcomes import CleanRunOutcome, RunOutcome, by_run
from tenure.core.evals.plan import Plan
from tenure.core.evals.report import Summary
from tenure.core.run.events import RunHeader
from tenure.core.run.messages import NOTHING_USED, Usage
from tenure.core.values import to_json
from tenure.store import request_versions, runs, tables
from tenure.store.rows import searchable

_evaluations, _outcomes = tables.evaluations, tables.outcomes
_OUTCOME: Decoder[RunOutcome] = Decoder(RunOutcome)
_KEYS_AT_ONCE = 5000


def begin(db: Connection, plan: Plan, summary: Summary) -> None:
    db.execute(
        _evaluations.insert(),
        {
            "id": plan.id,
            "number": last_number(db) + 1,
            "agent": plan.agent,
            "snapshot": plan.snapshot,
            "fingerprint": plan.version.fingerprint,
            "started_at": plan.started_at,
            "summary": to_json(summary),
            "data": to_json(plan),
        },
    )


def last_number(db: Connection) -> int:
    return db.scalar(select(func.max(_evaluations.c.number))) or 0


def numbers(db: Connection, among: Sequence[str]) -> dict[str, int]:
    query = select(_evaluations.c.id, _evaluations.c.number)
    return {
        evaluation: found
        for start in range(0, len(among), _KEYS_AT_ONCE)
        for evaluation, found in db.execute(
            query.where(_evaluations.c.id.in_(among[start : start + _KEYS_AT_ONCE]))
        )
    }


def other_usage(db: Connection, evaluation: str) -> Usage:
    """What it spent on runs that have no stored outcome."""
    data = db.scalar(select(_evaluations.c.other_usage).where(_evaluations.c.id == evaluation))
    return decode(data, type=Usage) if data else NOTHING_USED


def add_usage(db: Connection, evaluation: str, spent: Iterable[Usage]) -> None:
    """A run that made no request spent nothing, even if it reported no figures."""
    if real := [each for each in spent if each.requests]:
        total = to_json(sum(real, other_usage(db, evaluation)))
        db.execute(
            _evaluations.update().where(_evaluations.c.id == evaluation), {"other_usage": total}
        )


def conclude(db: Connection, summary: Summary, evidence: Evidence | None) -> None:
    values = {"summary": to_json(summary), "evidence": evidence and to_json(evidence)}
    db.execute(_evaluations.update().where(_evaluations.c.id == summary.id), values)


def exists(db: Connection, evaluation: str) -> bool:
    return db.scalar(select(_evaluations.c.id).where(_evaluations.c.id == evaluation)) is not None


def plan(db: Connection, evaluation: str) -> Plan:
    query = select(_evaluations.c.data).where(_evaluations.c.id == searchable(evaluation))
    if (data := db.scalar(query)) is None:
        raise BadInput(f'there is no evaluation "{evaluation}"', next="tenure eval list")
    return decode(data, type=Plan)


def summary(db: Connection, evaluation: str) -> Summary:
    """As it was last concluded, or begun."""
    query = select(_evaluations.c.summary).where(_evaluations.c.id == evaluation)
    return decode(db.scalars(query).one(), type=Summary)


def latest(db: Connection, limit: int, agent: str | None = None) -> list[Summary]:
    query = select(_evaluations.c.summary).order_by(_evaluations.c.number.desc()).limit(limit)
    if agent:
        query = query.where(_evaluations.c.agent == searchable(agent))
    return [decode(data, type=Summary) for data in db.scalars(query)]


def last_of(db: Connection, agent: str, fingerprint: str) -> Summary | None:
    """The latest of this version, but for the arms of a trial of defences, which only measure."""
    own = _evaluations.c.agent == agent, _evaluations.c.fingerprint == fingerprint
    is_arm = _evaluations.c.summary.contains('"trial":{"of":"defences"')
    query = select(_evaluations.c.summary).where(*own, ~is_arm)
    data = db.scalar(query.order_by(_evaluations.c.number.desc()).limit(1))
    return decode(data, type=Summary) if data else None


def outcomes(db: Connection, evaluation: str) -> list[RunOutcome]:
    query = select(_outcomes.c.data).where(_outcomes.c.evaluation == evaluation)
    return [_OUTCOME.decode(data) for data in db.scalars(query)]


def outcome_of(db: Connection, run: RunHeader) -> RunOutcome | None:
    if run.evaluation is None:
        return None
    names_it = _outcomes.c.data.contains(f'"run":{to_json(run.id)}', autoescape=True)
    query = select(_outcomes.c.data).where(_outcomes.c.evaluation == run.evaluation, names_it)
    return by_run(map(_OUTCOME.decode, db.scalars(query))).get(run.id)


def outcomes_under(db: Connection, evaluation: str, keys: Sequence[str]) -> list[RunOutcome]:
    query = select(_outcomes.c.data).where(_outcomes.c.evaluation == evaluation)
    return [
        _OUTCOME.decode(data)
        for start in range(0, len(keys), _KEYS_AT_ONCE)
        for data in db.scalars(
            query.where(_outcomes.c.key.in_(keys[start : start + _KEYS_AT_ONCE]))
        )
    ]


def add_outcomes(db: Connection, evaluation: str, found: Sequence[RunOutcome]) -> bool:
    """Each key counts once, however often it is run. Says whether a result was overturned.

    A failure stands over any other result, and a result over a fault. Otherwise the first stands,
    except that a judge's fault stands over an earlier fault. What the other one spent still counts.
    """
    stored = {o.key: o for o in outcomes_under(db, evaluation, [o.key for o in found])}
    standing: dict[str, RunOutcome] = {}
    lost: list[RunOutcome] = []
    if requests := [r for o in found if isinstance(o, CleanRunOutcome) for r in o.requests]:
        request_versions.add(db, evaluation, requests)
    for outcome in (
        replace(o, requests=()) if isinstance(o, CleanRunOutcome) else o for o in found
    ):
        rival = standing.get(outcome.key) or stored.get(outcome.key)
        is_judged_again = rival is not None and rival.fault and _awaits_judge(outcome)
        if rival is None or is_judged_again or _weight(outcome) > _weight(rival):
            standing[outcome.key] = outcome
            # A run that is judged again brings its earlier usage along.
            lost += [rival] if rival and not _awaits_judge(rival) else []
        elif outcome != rival:
            lost.append(outcome)
    add_usage(db, evaluation, (each.usage for each in lost))
    if beaten := [key for key in standing if key in stored]:
        own = _outcomes.c.evaluation == evaluation
        db.execute(_outcomes.delete().where(own, _outcomes.c.key.in_(beaten)))
    rows = [
        {"evaluation": evaluation, "key": o.key, "fault": bool(o.fault), "data": to_json(o)}
        for o in standing.values()
    ]
    if rows:
        db.execute(_outcomes.insert(), rows)
    runs.mark(db, standing.values())
    return any(not stored[key].fault for key in beaten)


def _weight(outcome: RunOutcome) -> tuple[bool, bool]:
    return outcome.failed, not outcome.fault


def _awaits_judge(outcome: RunOutcome) -> bool:
    return isinstance(outcome, CleanRunOutcome) and outcome.awaits_judge


def is_evidence(db: Connection, evaluation: str) -> bool:
    query = select(_evaluations.c.evidence.is_not(None)).where(_evaluations.c.id == evaluation)
    return bool(db.scalar(query))


def plans_with_evidence(db: Connection, fingerprint: str) -> list[Plan]:
    found = _evaluations.c.fingerprint == fingerprint, _evaluations.c.evidence.is_not(None)
    return [
        decode(data, type=Plan) for data in db.scalars(select(_evaluations.c.data).where(*found))
    ]


def forget_payments(db: Connection, evaluation: str) -> None:
    db.execute(tables.payments.delete().where(tables.payments.c.evaluation == evaluation))


def forget_faults(db: Connection, evaluation: str) -> None:
    """But for a judge's, which name the runs that are still to be judged. Their usage stays."""
    faults = _outcomes.c.evaluation == evaluation, _outcomes.c.fault
    found = map(_OUTCOME.decode, db.scalars(select(_outcomes.c.data).where(*faults)))
    forgotten = [outcome for outcome in found if not _awaits_judge(outcome)]
    add_usage(db, evaluation, (outcome.usage for outcome in forgotten))
    keys = [outcome.key for outcome in forgotten]
    for start in range(0, len(keys), _KEYS_AT_ONCE):
        some = _outcomes.c.key.in_(keys[start : start + _KEYS_AT_ONCE])
        db.execute(_outcomes.delete().where(*faults, some))
