"""Beginning and ending a grant. Each is audited and announced."""

import time
from contextlib import suppress

from msgspec.structs import replace
from sqlalchemy import Connection

from tenure.core.autonomy.grants import DAY, EndedGrant, Grant
from tenure.core.errors import Unreachable
from tenure.core.wording import counted
from tenure.runtime.live.webhook import announce
from tenure.store import audit, grants
from tenure.store.database import Store

_SEEN_EVERY = 60


def begin_grant(db: Connection, grant: Grant) -> None:
    agent, days = grant.agent, round((grant.expires_at - grant.granted_at) / DAY)
    end_grant(db, agent, "a new grant took its place", by=grant.by)
    grants.keep(db, grant)
    detail = {"level": grant.level, "why": grant.why, "days": days}
    audit.record(db, grant.by, "level.granted", agent, **detail, fingerprint=grant.fingerprint)
    text = f"{grant.by} granted {agent} {grant.level} for {counted(days, 'day')}: {grant.why}"
    announce(db, "level.granted", agent, text)


def end_grant(db: Connection, agent: str, why: str, by: str = "tenure") -> None:
    """Call it in the transaction that stores the cause, so that no clock decides the order."""
    if grant := grants.of(db, agent):
        grants.end(db, EndedGrant(grant, min(time.time(), grant.expires_at), why))
        audit.record(db, by, "grant.ended", agent, level=grant.level, why=why)
        announce(db, "grant.ended", agent, f"The grant of {grant.level} to {agent} ended: {why}")


def note_time(db: Connection) -> None:
    """Store what this clock says of each grant, so that turning it back gains nothing."""
    now = time.time()
    for grant in _due(db, now):
        if why := grant.why_over(now):
            end_grant(db, grant.agent, why)
        else:
            grants.keep(db, replace(grant, seen_at=now))


def note_time_if_due(store: Store) -> None:
    """A store that cannot be written can still be read, and no call is judged in it."""
    with store.reading() as db:
        is_due = bool(_due(db, time.time()))
    if is_due:
        with suppress(Unreachable), store.writing() as db:
            note_time(db)


def _due(db: Connection, now: float) -> list[Grant]:
    return [g for g in grants.every(db) if g.why_over(now) or now - g.seen_at > _SEEN_EVERY]
