"""Granting a level, and revoking it."""

import time

from msgspec.structs import replace
from sqlalchemy import Connection

from tenure.app.agents import declarations
from tenure.app.agents.declarations import AgentView
from tenure.app.context import Context
from tenure.core.agent.declaration import Level
from tenure.core.autonomy.grants import DAY, MOST_DAYS, Grant
from tenure.core.errors import BadInput
from tenure.core.visible import one_line
from tenure.runtime.doubles import refuse_live
from tenure.runtime.live.granting import begin_grant, end_grant
from tenure.runtime.live.sanctions import watching_levels
from tenure.store import agents, grants, shield

_NOT_TRUSTED = (
    "the grant does not reach clients of tenure proxy, or other programs that call tenure.run, "
    "because the declaration does not have trust_other_clients: true"
)


async def grant(
    context: Context, name: str, level: Level, why: str, days: int, version: str | None = None
) -> AgentView:
    """For the version that a live run would be now. It replaces any earlier grant.

    `version` is the fingerprint that the person saw, and is the only one that they accept.
    """
    with context.store.reading() as db:
        require_grantable(db, name, level, why, days)
    seen = await declarations.show(context, name)
    with context.store.writing() as db:
        require_grantable(db, name, level, why, days)
        snapshot, now = agents.get(db, name), time.time()
        declared = snapshot.declaration
        if snapshot.fingerprint != seen.fingerprint:
            raise BadInput(
                f"a run from here would be another version of {name} than the declared one",
                next=f"declare {name} again from here",
            )
        if version not in (None, seen.fingerprint):
            raise BadInput(
                f"{name} has become another version since you looked, so nothing was granted",
                next=f"tenure agent versions {name}",
            )
        until, reason = now + days * DAY, one_line(why)
        begin_grant(
            db, Grant(name, seen.fingerprint, level, context.actor, reason, now, until, now)
        )
    limits = [] if declared.trust_other_clients else [_NOT_TRUSTED]
    return replace(declarations.stored(context, name), warnings=[*seen.warnings, *limits])


def require_grantable(db: Connection, name: str, level: Level, why: str, days: int) -> None:
    """Refuse what the store alone shows to be wrong."""
    if not why.strip():
        raise BadInput("a grant needs a reason", next="give one with --why")
    if not 1 <= days <= MOST_DAYS:
        raise BadInput(f"--days must be from 1 to {MOST_DAYS}, not {days}")
    if level is Level.PROPOSE:
        raise BadInput("every agent has propose: grant draft or publish")
    declared = agents.get(db, name).declaration
    refuse_live(declared)
    if level.rank > declared.autonomy.rank:
        raise BadInput(
            f"{name} is declared at {declared.autonomy}, and a grant cannot go above that",
            next=f"set autonomy: {level}, and declare it again with --widen",
        )
    if paused := shield.pauses(db, name):
        raise BadInput(f"{name} is paused: {paused[0].why}", next="tenure shield status")


def revoke(context: Context, name: str, *, if_any: bool = False) -> AgentView:
    with context.store.writing() as db:
        agents.get(db, name)
        if grants.of(db, name) is None and not if_any:
            raise BadInput(f"{name} has no grant", next=f"tenure agent show {name}")
        with watching_levels(db, [name]):
            end_grant(db, name, f"{context.actor} revoked it", by=context.actor)
    return declarations.stored(context, name)
