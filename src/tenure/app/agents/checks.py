"""Checking a declaration against an attacker who has already won over the model."""

from pathlib import Path

from msgspec import Struct

from tenure.app.agents.declarations import read
from tenure.app.agents.present import present_version
from tenure.app.context import Context
from tenure.core.agent.declaration import Effect, Level
from tenure.core.agent.snapshot import Snapshot
from tenure.core.errors import BadInput
from tenure.core.gate.policy import policies
from tenure.core.gate.probe import ToolReach, tool_reaches
from tenure.runtime.live.authority import effective_level
from tenure.runtime.live.versions import as_evaluated
from tenure.runtime.open_agent import open_agent
from tenure.store import agents


class Check(Struct, frozen=True):
    """The agent runs its `own_tools` itself. `unseen` are reads whose arguments are not known."""

    agent: str
    declared: Level
    level: Level
    openings: list[ToolReach]
    own_tools: list[str]
    unseen: list[str]
    granted: bool
    edited: str | None
    """Why its next run is, or may be, of another version than the one that was checked."""


async def candidate(context: Context, name: str, path: Path) -> Snapshot:
    """The version that declaring this file would make. Its sources are opened to list its tools."""
    with context.store.reading() as db:
        declared = agents.get(db, name)
    snapshot, where = read(context, path)
    if (other := snapshot.declaration.name) != name:
        raise BadInput(f'{where("name")}: this declares "{other}", and not "{name}"')
    async with open_agent(snapshot, where, with_entry=False) as agent:
        snapshot = agent.snapshot
    with context.store.reading() as db:
        return as_evaluated(db, snapshot, declared)


def check(context: Context, name: str, new: Snapshot | None = None) -> Check:
    """Of the declared version, or of a `new` one."""
    with context.store.reading() as db:
        if new:
            snapshot, where, edited = new, effective_level(db, new), None
        else:
            now = present_version(db, name)
            snapshot, where, edited = now.snapshot, now.where, now.unchecked_edit
    own = [policy for policy in policies(snapshot).values() if policy.run_by_agent]
    unseen = [
        policy.name
        for policy in own
        if policy.rule.effect is Effect.READ and not policy.definition.parameters
    ]
    names = [policy.name for policy in own]
    reaches = tool_reaches(snapshot)
    return Check(name, where.declared, where.level, reaches, names, unseen, where.granted, edited)
