"""Agents and their levels."""

from tenure.app.agents.declarations import AgentView, Declared
from tenure.app.agents.history import History
from tenure.cli.views.parts import (
    Lines,
    Piece,
    field,
    line,
    mismatch,
    moment,
    next_move,
    quoted,
    short,
    table,
    warnings,
    word,
)
from tenure.core.agent.differences import Difference
from tenure.core.wording import counted, own_tools


def one(agent: AgentView) -> Lines:
    acts = " last acted at " if agent.doubt else " acts at "
    yield line((agent.name, "bold"), acts, word(agent.last_known_level), f": {agent.why}.")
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
    elif ended := agent.ended_grant:
        yield field("grant", f"of {ended.grant.level} ended, {moment(ended.at)}: {ended.why}")
    yield field("model", agent.model)
    yield field("version", agent.fingerprint)
    if found := agent.mismatch:
        yield from mismatch("sent", found.parts, found.diff)
        yield field("", f"in {found.run}, {moment(found.at)}")
    tools = ", ".join(f"{name} ({effect})" for name, effect in agent.tools.items())
    yield field("tools", tools or "none")
    if agent.own_tools:
        yield field("", own_tools(agent.own_tools))
    if agent.unasked:
        yield field("unasked", ", ".join(agent.unasked))
    if agent.ours:
        yield field("ours", short(", ".join(agent.ours), 400))
    yield field("cases", str(agent.cases))
    if owed := agent.owed:
        yield field("owes", *((word(owed.status), ": ") if owed.status else ()), owed.why)
    yield from warnings(agent.warnings)
    yield field("to do", agent.next_step.what)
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


def _checked(agent: AgentView) -> str:
    if agent.tools_checked is None:
        return "built in"
    return moment(agent.tools_checked.at) if agent.tools_checked.at else "not known"


def listed(agents: list[AgentView]) -> Lines:
    if not agents:
        yield line("No agent is declared.")
        yield next_move("tenure agent declare FILE")
        return
    rows = ((a.name, _standing(a), a.declared, str(a.cases), _checked(a), a.why) for a in agents)
    yield table(("agent", "acts at", "declared", "cases", "checked", "why"), rows)
    for agent in agents:
        if owed := agent.owed:
            yield line((agent.name, "bold"), ", ", word(owed.status or "owing"), f": {owed.why}.")
        if agent.doubt:
            yield next_move(f"tenure agent show {agent.name}", "To check its tools")


def versions(history: History) -> Lines:
    if since := history.since_earned:
        yield line((f"Changed since it earned {since.level}", "bold"), f", in {since.evaluation}:")
        yield from changes(since.changes)
        yield line()
    for each in history.versions:
        named = f"Version {each.number}", "bold"
        yield line(named, f", {each.fingerprint}, {moment(each.declared_at)}")
        yield from changes(each.changes)
    if earlier := history.total - len(history.versions):
        yield line(f"{counted(earlier, 'earlier version')}: see more with --limit.")


def changes(found: list[Difference]) -> Lines:
    for each in found:
        yield line(f"  {each.part}")
        yield from quoted(each.diff.split("\n", 2)[2], diff=True) if each.diff else ()
