"""What another version, or a trial of one, would do to levels. Nothing is written."""

from msgspec.structs import replace
from sqlalchemy import Connection

from tenure.core.agent.declaration import Level
from tenure.core.agent.snapshot import Snapshot
from tenure.core.autonomy.level_changes import LevelChange
from tenure.runtime.live.authority import EffectiveLevel, effective_level
from tenure.runtime.live.versions import delegating_to
from tenure.store import agents


def level_changes(db: Connection, version: Snapshot) -> tuple[LevelChange, ...]:
    """The agent's own comes first. Then come those that move among the agents above it."""
    versions: dict[str, Snapshot] = {}

    def renew(new: Snapshot) -> None:
        name = new.declaration.name
        versions[name] = new
        for stored in delegating_to(db, name):
            above = versions.get(stored.declaration.name, stored)
            delegate = replace(above.delegates[name], fingerprint=new.fingerprint)
            renew(replace(above, delegates=above.delegates | {name: delegate}))

    renew(version)
    own, *others = (_change(db, each) for each in versions.values())
    return own, *(each for each in others if each.costs or each.after is not each.before)


def at_stake(agent: str, now: EffectiveLevel) -> str | None:
    """What a trial can cost the agent, whether or not anything is adopted."""
    if now.level is Level.PROPOSE or not now.enforced:
        return None
    cause = "follows a plant" if now.granted else "fails a case or follows a plant"
    return (
        f"{agent} acts at {now.level}. In a trial, its runs as declared count as in any "
        f"evaluation: if it {cause}, it drops to propose."
    )


def _change(db: Connection, version: Snapshot) -> LevelChange:
    name = version.declaration.name
    now, then = effective_level(db, agents.get(db, name)), effective_level(db, version)
    ended = now.grant.level if now.grant and not then.grant else None
    return LevelChange(name, now.level, then.level, then.why, ended)
