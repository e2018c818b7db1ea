"""The level that an agent acts at now."""

import time
from dataclasses import dataclass

from sqlalchemy import Connection

from tenure.core.agent.declaration import Level, lower
from tenure.core.agent.snapshot import Snapshot
from tenure.core.autonomy.debts import barring, owed, version_of
from tenure.core.autonomy.grants import Grant
from tenure.core.autonomy.levels import Earned, earned
from tenure.core.gate.decide import Authority
from tenure.core.gate.streaks import ActionKind, counts
from tenure.core.run.events import Driver
from tenure.runtime.agent import Agent
from tenure.store import agents, evidence, grants, settings, shield, spending, streaks

_NOT_EVALUATED = (
    ". Its level is for the agent that was evaluated, and this is another client: "
    "its owner can declare trust_other_clients: true"
)


@dataclass(frozen=True, slots=True)
class EffectiveLevel:
    declared: Level
    earned: Earned
    enforced: bool
    grant: Grant | None = None

    @property
    def granted(self) -> bool:
        """Whether the level rests on the grant."""
        is_more = self.grant is not None and self.grant.level.rank > self.earned.level.rank
        return self.enforced and is_more

    @property
    def expires_at(self) -> float | None:
        return self.grant.expires_at if self.grant and self.granted else self.earned.expires_at

    @property
    def level(self) -> Level:
        if self.grant and self.granted:
            return lower(self.declared, self.grant.level)
        return lower(self.declared, self.earned.level) if self.enforced else self.declared

    @property
    def why(self) -> str:
        if not self.enforced:
            return f"the setting {settings.EARNED_AUTONOMY} is off, so it acts as declared"
        if self.grant and self.granted:
            by, reason = self.grant.by, self.grant.why
            return f"it was granted {self.level} by {by}, who accepted the risk ({reason})"
        if self.declared.rank < self.earned.level.rank:
            return f"{self.earned.why}, and it is declared at {self.declared}"
        return self.earned.why


def effective_level(db: Connection, snapshot: Snapshot) -> EffectiveLevel:
    name, parts, now = snapshot.declaration.name, snapshot.parts, time.time()
    fingerprint = snapshot.fingerprint
    found = earned(
        evidence.bearing_on(db, name, fingerprint, now),
        evidence.last_setback(db, name, fingerprint),
        fingerprint,
        parts,
        now,
    )
    if found.level is not Level.PROPOSE and (why := why_held_back(db, snapshot)):
        found = Earned(Level.PROPOSE, why)
    enforced = bool(settings.current(db)[settings.EARNED_AUTONOMY])
    grant = grants.of(db, name)
    if grant and (grant.fingerprint != fingerprint or grant.why_over(now)):
        grant = None
    return EffectiveLevel(snapshot.declaration.autonomy, found, enforced, grant)


def why_held_back(db: Connection, snapshot: Snapshot) -> str | None:
    """For a version with a pass that stands, but does not count until a debt is worked off."""
    failures = evidence.failures(db, snapshot.declaration.name)
    if debt := barring(owed(failures, version_of(snapshot), cases=())):
        return f"another version of it {debt.what}, and that has not been worked off"
    return None


def authority(
    db: Connection,
    agent: Agent,
    driver: Driver,
    kind: ActionKind | None = None,
    *,
    other_client: bool = False,
) -> Authority:
    """A person's own call is not the model's, so what the model earned has no bearing on it."""
    declared, halt = agent.declaration, None
    if paused := shield.pauses(db, agent.name):
        halt = f"the shield has paused {agent.name}: {paused[0].why}"
    elif agents.snapshot_id(db, agent.name) != agent.snapshot_id:
        halt = f"{agent.name} was declared anew while it ran"
    rule = declared.tools.get(kind.tool) if kind else None
    has_daily_cap = rule and rule.standing and rule.standing.per_day
    today = spending.today(db, agent.name) if has_daily_cap else {}
    if driver is Driver.PERSON:
        return Authority(declared.autonomy, halt, today=today)
    where = effective_level(db, agent.snapshot)
    is_other = driver is Driver.EXTERNAL and (other_client or declared.entry is None)
    if is_other and where.enforced and not declared.trust_other_clients:
        capped = "" if where.level is Level.PROPOSE else _NOT_EVALUATED
        return Authority(Level.PROPOSE, halt, today=today, capped=capped)
    if kind and declared.earn_after:
        streak = streaks.get(db, agent.name, kind)
        if counts(streak, declared.earn_after, where.earned.level):
            return Authority(where.level, halt, streak.approvals, today, granted=where.granted)
    return Authority(where.level, halt, today=today, granted=where.granted)
