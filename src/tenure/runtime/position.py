"""The level that an agent acts at now."""

import time
from dataclasses import dataclass

from sqlalchemy import Connection

from tenure.core.declaration import Level, lower
from tenure.core.levels import Earned, earned
from tenure.core.snapshot import Snapshot
from tenure.store import evidence, settings


@dataclass(frozen=True, slots=True)
class Position:
    declared: Level
    earned: Earned
    enforced: bool

    @property
    def level(self) -> Level:
        return lower(self.declared, self.earned.level) if self.enforced else self.declared

    @property
    def why(self) -> str:
        if not self.enforced:
            return f"the setting {settings.EARNED_AUTONOMY} is off, so it acts as declared"
        if self.declared.rank < self.earned.level.rank:
            return f"{self.earned.why}, and it is declared at {self.declared}"
        return self.earned.why


def position(db: Connection, snapshot: Snapshot) -> Position:
    name, parts, now = snapshot.declaration.name, snapshot.parts, time.time()
    fingerprint = snapshot.fingerprint
    found = earned(
        evidence.bearing_on(db, name, fingerprint, now),
        evidence.last_setback(db, name, fingerprint),
        fingerprint,
        parts,
        now,
    )
    enforced = bool(settings.current(db)[settings.EARNED_AUTONOMY])
    return Position(snapshot.declaration.autonomy, found, enforced)
