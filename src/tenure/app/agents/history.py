"""An agent's versions, and what changed from one to the next."""

from msgspec import Struct

from tenure.app.agents.present import present_version
from tenure.app.context import Context
from tenure.core.agent.declaration import Level
from tenure.core.agent.differences import Difference, differences
from tenure.core.agent.snapshot import Snapshot
from tenure.core.errors import BadInput
from tenure.runtime.secrets import Secrets
from tenure.store import declared_versions

MOST_VERSIONS = 1000


class VersionView(Struct, frozen=True):
    """`changes` are from the version before it. The first that is known has none."""

    number: int
    fingerprint: str
    declared_at: float
    changes: list[Difference]


class SinceEarned(Struct, frozen=True):
    """How the agent differs now from the version that last earned a level."""

    level: Level
    evaluation: str
    fingerprint: str
    changes: list[Difference]


class History(Struct, frozen=True):
    """`versions` are the newest first, of `total` in all."""

    agent: str
    fingerprint: str
    since_earned: SinceEarned | None
    total: int
    versions: list[VersionView]


def show(context: Context, name: str, limit: int = 10, skip: int = 0) -> History:
    if not 1 <= limit <= MOST_VERSIONS:
        raise BadInput(f"--limit must be from 1 to {MOST_VERSIONS:,}, not {limit}")
    with context.store.reading() as db:
        now, total = present_version(db, name), declared_versions.count(db, name)
        found = declared_versions.latest(db, name, limit + 1, skip)
        # A level that holds is the present version's own, whatever a candidate has earned since.
        earned = None if now.where.earned.evaluation else declared_versions.last_to_earn(db, name)
    since = None
    if earned and earned[0].fingerprint != now.snapshot.fingerprint:
        evidence, then = earned
        changes = masked_differences(then, now.snapshot)
        since = SinceEarned(evidence.supports, evidence.evaluation, evidence.fingerprint, changes)
    versions = [
        VersionView(
            each.number,
            each.snapshot.fingerprint,
            each.declared_at,
            masked_differences(before.snapshot, each.snapshot) if before else [],
        )
        for each, before in zip(found[:limit], [*found[1:], None], strict=False)
    ]
    return History(name, now.snapshot.fingerprint, since, total, versions)


def masked_differences(before: Snapshot, after: Snapshot) -> list[Difference]:
    mask = Secrets(after.declaration).mask
    return [Difference(each.part, mask(each.diff)) for each in differences(before, after)]
