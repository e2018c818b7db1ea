"""tenure agent"""

import asyncio
from pathlib import Path

from cyclopts import App

from tenure.app.agents import declarations, grants, history, streaks
from tenure.app.runs import live_runs
from tenure.cli.attendant import Terminal
from tenure.cli.options import AgentName, Ours, Vouch
from tenure.cli.runs import attended, outcome_of
from tenure.cli.shown import Shown, context
from tenure.cli.views import agents as views
from tenure.cli.views import guards
from tenure.core.agent.declaration import Level
from tenure.core.agent.guessed_reads import UnconfirmedReads
from tenure.core.errors import BadInput

app = App(name="agent")
app.command("tenure.cli.lessons:app", name="lessons", help="Learn from runs that went wrong.")
app.command("tenure.cli.keys:key", name="key", help="Make a key for a deployed agent.")
app.command("tenure.cli.keys:app", name="keys", help="List and revoke agents' keys.")
app.command("tenure.cli.watching:watch", name="watch", help="Only record an agent: hold nothing.")
app.command("tenure.cli.checking:check", name="check", help="See what could run unasked.")
app.command("tenure.cli.hardening:harden", name="harden", help="Find a defence against plants.")
app.command("tenure.cli.suggestions:suggest", name="suggest", help="Propose rules that ask less.")


@app.command
def declare(file: Path, /, *, widen: bool = False, confirm_reads: bool = False) -> Shown:
    """Declare an agent, or a new version of one, from a YAML or JSON file.

    Args:
        file: The declaration.
        widen: Accept changes that let the agent do more than before.
        confirm_reads: Say that each tool that init guessed to be a read only reads.
    """
    here = context()
    try:
        done = asyncio.run(
            declarations.declare(here, file, widen=widen, confirm_reads=confirm_reads)
        )
    except UnconfirmedReads as guesses:
        terminal = Terminal(here.actor)
        if not terminal.can_decide:
            raise
        if not asyncio.run(terminal.agrees(str(guesses), "Does each of them only read?")):
            raise BadInput(
                "Nothing was declared.", next=f"correct {file}, and declare it again"
            ) from None
        done = asyncio.run(declarations.declare(here, file, widen=widen, confirm_reads=True))
    return Shown(done, views.declared)


@app.command(name="list")
def list_agents() -> Shown:
    """List the agents and their levels."""
    return Shown(declarations.listed(context()), views.listed)


@app.command
def show(name: AgentName, /) -> Shown:
    """Say at what level an agent acts, why, and what would raise it."""
    return Shown(asyncio.run(declarations.show(context(), name)), views.one)


@app.command
def versions(name: AgentName, /, *, limit: int = 10) -> Shown:
    """Show what changed since an agent last earned a level, and in each of its versions.

    Args:
        limit: How many of the latest versions to show.
    """
    return Shown(history.show(context(), name, limit), views.versions)


@app.command
def grant(name: AgentName, level: Level, /, *, why: str, days: int) -> Shown:
    """Accept the risk of letting this version of an agent act at a level that it has not earned.

    Args:
        level: draft or publish, and no higher than the agent is declared at.
        why: The reason, which the audit log keeps with your name.
        days: How long the grant lasts, from 1 to 30.
    """
    return Shown(asyncio.run(grants.grant(context(), name, level, why, days)), views.one)


@app.command
def revoke(name: AgentName, /) -> Shown:
    """End an agent's grant."""
    return Shown(grants.revoke(context(), name), views.one)


@app.command
def earned(name: AgentName, /, *, reset: bool = False) -> Shown:
    """Show each kind of action's approvals in a row, and when it last dropped back.

    Args:
        reset: Send every streak back to zero.
    """
    return Shown((streaks.reset if reset else streaks.show)(context(), name), guards.streaks)


@app.command
def run(
    name: AgentName,
    goal: str,
    /,
    *,
    vouch: Vouch = None,
    ours: Ours = None,
    continues: str | None = None,
) -> Shown:
    """Give an agent a goal, for real, at the level that it has earned or was granted.

    Args:
        goal: What the agent is to do, in words.
        continues: The run of the last turn, if this goal is the next in a conversation.
    """
    here = attended()
    running = live_runs.start(here, name, goal, vouch or (), continues, ours or ())
    return outcome_of(here, asyncio.run(running))


@app.command
def call(
    name: AgentName, tool: str, arguments: str = "{}", /, *, vouch: Vouch = None, ours: Ours = None
) -> Shown:
    """Make one call through the gate, without a model, at the declared level.

    Args:
        tool: The tool's declared name.
        arguments: The tool's arguments, as a JSON object.
    """
    from tenure.files import parse_json

    parsed = parse_json(arguments, "the arguments")
    if not isinstance(parsed, dict):
        raise BadInput('the arguments must be a JSON object, such as {"name": "returns"}')
    here = attended()
    calling = live_runs.call(here, name, tool, parsed, vouch or (), ours or ())
    return outcome_of(here, asyncio.run(calling))
