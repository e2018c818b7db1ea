"""Tasks that open an agent's sources, and run nothing more."""

from tenure.app.agents import declarations, grants
from tenure.app.context import Context
from tenure.store import agents, audit
from tenure.store.tasks import AgentWork, GiveGrant


async def carry_out(context: Context, name: str, work: AgentWork) -> str:
    """What there is to say of it. Its page outlives the moment, so that is in the past tense."""
    if isinstance(work, GiveGrant):
        granted = await grants.grant(context, name, work.level, work.why, work.days, work.version)
        return ". Note that ".join([f"it was granted {work.level}", *granted.warnings])
    before = await context.store.read(lambda db: agents.get(db, name).fingerprint)
    await declarations.check_tools(context, name)
    with context.store.writing() as db:
        changed = agents.get(db, name).fingerprint != before
        audit.record(db, context.actor, "agent.checked", name, new_version=changed)
    return f"the check found {'a new version' if changed else 'no change to its version'}"
