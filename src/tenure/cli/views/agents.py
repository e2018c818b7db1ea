"""Agents and their levels."""

from tenure.app.agents.declarations import AgentView, Declared
from tenure.cli.views.parts import (
    Lines,
    Piece,
    field,
    line,
    mismatch,
    moment,
    next_move,
    short,
    table,
    warnings,
    word,
)
from tenure.core.wording import counted, own_tools


def one(agent: AgentView) -> Lines:
    yield line((agent.name, "bold"), " acts at ", word(agent.level), f": {agent.why}.")
    until = f", until {moment(agent.expires_at)}" if agent.expires_at else ""
    if agent.paused:
        yield field("paused", (agent.paused, "bold red"))
    if agent.watched:
        yield field("watched", ("the gateway holds nothing, whatever the level", "bold red"))
        yield next_move(f"tenure agent watch {agent.name} --off", "To guard it")
    yield field("declared", agent.declared)
    yield field("earned", f"{agent.earned}{until}")
    if grant := agent.grant:
        until = moment(grant.expires_at)
        yield field("granted", f"{grant.level}, by {grant.by}, until {until}: {grant.why}")
    yield field("model", agent.model)
    yield field("version", agent.fingerprint)
    if found := agent.mismatch:
        yield from mismatch("sent", found.parts, found.diff)
        yield field("", f"in {found.run}, {moment(found.at)}")
    tools = ", ".join(f"{name} ({effect})" for name, effect in agent.tools.items())
    yield field("tools", tools or "none")
    if agent.own_tools:
        yield field("", own_tools(agent.own_tools))
    if agent.ours:
        yield field("ours", short(", ".join(agent.ours), 400))
    yield field("cases", str(agent.cases))
    if agent.owed_runs:
        runs = counted(agent.owed_runs, "run")
        yield field("owes", f"{runs} of what failed before, added to its next clean evaluation")
    yield from warnings(agent.warnings)
    yield next_move(agent.next)


def declared(agent: Declared) -> Lines:
    if agent.new:
        yield line(f"Declared {agent.name}.")
    elif agent.changed:
        yield line(f"Declared a new version of {agent.name}.")
    else:
        yield line(f"Declared {agent.name} again. Its behaviour is unchanged.")
    for each in agent.widened:
        yield field("widened", each)
    yield from one(agent)


def _standing(agent: AgentView) -> Piece:
    return word("paused" if agent.paused else "watched" if agent.watched else agent.level)


def listed(agents: list[AgentView]) -> Lines:
    if not agents:
        yield line("No agent is declared.")
        yield next_move("tenure agent declare FILE")
        return
    rows = ((a.name, _standing(a), a.declared, str(a.cases), a.why) for a in agents)
    yield table(("agent", "acts at", "declared", "cases", "why"), rows)
