"""What levels are worked out from: evidence, setbacks and debts."""

import time
from collections import defaultdict

from msgspec.json import decode
from msgspec.structs import replace
from sqlalchemy import Connection, bindparam, select

from tenure.core.autonomy.debts import Failure, Version, unreliable
from tenure.core.autonomy.levels import LASTS, Evidence, Setback
from tenure.core.cases.case import Case
from tenure.core.values import to_json
from tenure.store import evaluations, tables
from tenure.store.rows import put

_evaluations, _setbacks = tables.evaluations, tables.setbacks
_failures, _payments = tables.failures, tables.payments
EVERY_VERSION = EVERY_AGENT = "*"

# The gate asks these before every call, and building a query takes longer than running it.
_ANY_VERSION = (
    select(_evaluations.c.evidence, _evaluations.c.number)
    .where(_evaluations.c.agent == bindparam("agent"), _evaluations.c.evidence.is_not(None))
    .order_by(_evaluations.c.number.desc())
)
_THIS_VERSION = _ANY_VERSION.where(_evaluations.c.fingerprint == bindparam("fingerprint"))
_UNEXPIRED = _THIS_VERSION.where(_evaluations.c.started_at > bindparam("since"))
_BEST_FIRST = (_UNEXPIRED, _THIS_VERSION.limit(1), _ANY_VERSION.limit(1))
_SETBACKS = select(_setbacks.c.data).where(
    _setbacks.c.agent.in_([bindparam("agent"), EVERY_AGENT]),
    _setbacks.c.fingerprint.in_([bindparam("fingerprint"), EVERY_VERSION]),
)
_OWN = _failures.c.agent == bindparam("agent")
_FAILURES = select(_failures.c.id, _failures.c.data).where(_OWN).order_by(_failures.c.id)
_PAYMENTS = select(_payments.c.failure, _payments.c.data).join(_failures).where(_OWN)


def bearing_on(db: Connection, agent: str, fingerprint: str, now: float) -> list[Evidence]:
    """This version's unexpired evidence or, failing that, the one piece that explains why not."""
    values = {"agent": agent, "fingerprint": fingerprint, "since": now - LASTS}
    for query in _BEST_FIRST:
        if found := db.execute(query, values).all():
            return [replace(decode(data, type=Evidence), number=number) for data, number in found]
    return []


def last_setback(db: Connection, agent: str, fingerprint: str) -> Setback | None:
    found = db.scalars(_SETBACKS, {"agent": agent, "fingerprint": fingerprint})
    setbacks = (decode(data, type=Setback) for data in found)
    return max(setbacks, key=lambda each: (each.after, each.at), default=None)


def set_back(db: Connection, agent: str, fingerprint: str, why: str) -> None:
    setback = Setback(time.time(), why, after=evaluations.last_number(db))
    put(db, _setbacks, agent=agent, fingerprint=fingerprint, data=to_json(setback))


def add_failure(db: Connection, agent: str, failure: Failure) -> bool:
    """Says whether it is new: a case fails once in an evaluation, in however many runs."""
    return put(db, _failures, id=failure.id, agent=agent, data=to_json(failure))


def mark_declared(db: Connection, agent: str, fingerprint: str) -> None:
    """What this version failed as a candidate is now a declared version's failure."""
    for failure, _ in failures(db, agent):
        if failure.version.fingerprint == fingerprint:
            add_failure(
                db, agent, replace(failure, version=replace(failure.version, declared=True))
            )


def hand_on(db: Connection, agent: str, case_id: str, edited: Case) -> None:
    """What is owed for failing a case is also owed on the case that takes its place.

    The first keeps its own debt, in case it comes back: passing an easier one does not pay that.
    """
    known = {failure.id: failure for failure, _ in failures(db, agent)}
    for failure in known.values():
        if failure.aim or failure.case.id != case_id:
            continue
        copy = unreliable(failure.evaluation, failure.version, replace(edited, tracking=False))
        if copy.id not in known:
            add_failure(db, agent, copy)
            paid = db.execute(select(_payments).where(_payments.c.failure == failure.id)).all()
            for payment in paid:
                put(db, _payments, **payment._asdict() | {"failure": copy.id})


def pay(db: Connection, failure: Failure, evaluation: str, version: Version) -> None:
    put(db, _payments, failure=failure.id, evaluation=evaluation, data=to_json(version))


def failures(db: Connection, agent: str) -> list[tuple[Failure, list[Version]]]:
    """Each with the versions that have worked it off."""
    payers: dict[str, list[Version]] = defaultdict(list)
    for failure, data in db.execute(_PAYMENTS, {"agent": agent}):
        payers[failure].append(decode(data, type=Version))
    rows = db.execute(_FAILURES, {"agent": agent})
    return [(decode(data, type=Failure), payers[name]) for name, data in rows]
