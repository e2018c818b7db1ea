"""Live runs: starting them, going on with them, and reading any run."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from sqlalchemy import Connection

from tenure.app import agents
from tenure.app.context import Context
from tenure.app.run_view import RunView, view_of
from tenure.core.conversation import Call
from tenure.core.errors import BadInput, Unreachable
from tenure.core.events import Driver, Ended, Resumed, Status
from tenure.core.run import Run
from tenure.core.values import Json, to_json
from tenure.models import Model
from tenure.runtime.agent import Agent
from tenure.runtime.guard import Guard
from tenure.runtime.live import LiveWorld, authority, extend
from tenure.runtime.loop import advance
from tenure.runtime.position import position
from tenure.store import agents as stored_agents
from tenure.store import runs


async def start(context: Context, name: str, goal: str) -> RunView:
    if not goal.strip():
        raise BadInput("the goal is empty")
    async with agents.opened(context, name) as agent:
        model = await agent.open_model()
        run = await context.store.write(lambda db: _begin(db, agent, goal, Driver.MODEL))
        await drive(context, run, agent, model)
    return view_of(run)


async def call(context: Context, name: str, tool: str, arguments: Json) -> RunView:
    """A run without a model. Its arguments are the person's own words, and so they are its goal."""
    async with agents.opened(context, name) as agent:
        goal = f"{tool} {to_json(arguments)}"
        run = await context.store.write(lambda db: _begin(db, agent, goal, Driver.PERSON))
        await drive(context, run, agent, None, Call("call_1", tool, arguments))
    return view_of(run)


async def resume(context: Context, run_id: str) -> RunView:
    """Go on with a run whose process died, or whose model could not be reached."""

    def take_up(db: Connection, run: Run) -> None:
        if run.head.evaluation:
            raise BadInput(
                f"{run.id} belongs to an evaluation",
                next=f"tenure eval resume {run.head.evaluation}",
            )
        if step := run.unknown_step:
            raise BadInput(
                f"outcome unknown: {step.label} was started, and no result was recorded. "
                "It will not be run again",
                next="check whether it took effect, and start a new run for what remains",
            )
        if run.status not in (Status.RUNNING, Status.ERRORED):
            raise BadInput(f"{run.id} is {run.status}", next=f"tenure runs show {run.id}")
        if run.head.driver is Driver.PERSON and not run.steps:
            raise BadInput(f"{run.id} made no call", next="make the call again")

    return await go_on(context, run_id, take_up)


async def go_on(context: Context, run_id: str, claim: Callable[[Connection, Run], None]) -> RunView:
    """Open all that the run needs first, so that what `claim` uses up is not lost to a fault."""
    head = (await context.store.read(lambda db: runs.load(db, run_id))).head
    async with agents.opened(context, head.agent) as agent:
        model = await agent.open_model() if head.driver is Driver.MODEL else None

        def take(db: Connection) -> Run:
            run = runs.load(db, run_id)
            claim(db, run)
            extend(db, run, [Resumed(agent.snapshot_id)])
            return run

        run = await context.store.write(take)
        await drive(context, run, agent, model)
    return view_of(run)


async def drive(
    context: Context, run: Run, agent: Agent, model: Model | None, first: Call | None = None
) -> None:
    world = LiveWorld(context.store, run, agent)
    guard = Guard(run, agent, world)
    try:
        async with world.scope.cleanup:
            if first:
                await guard.call(first)
            await advance(guard, model)
    except Unreachable:
        if run.status is not Status.ERRORED:
            raise
    except asyncio.CancelledError:
        if run.status is Status.RUNNING:
            with suppress(Unreachable):
                await world.record(Ended(Status.ERRORED, "it was interrupted"))
        raise


def why_below_declared(context: Context, run: RunView) -> str | None:
    with context.store.reading() as db:
        where = position(db, stored_agents.get(db, run.agent))
    return where.why if run.level is where.level is not where.declared else None


def show(context: Context, run_id: str) -> RunView:
    with context.store.reading() as db:
        return view_of(runs.load(db, run_id))


def listed(
    context: Context, limit: int, agent: str | None = None, evaluation: str | None = None
) -> list[runs.Listed]:
    with context.store.reading() as db:
        return runs.latest(db, limit, agent=agent, evaluation=evaluation)


def _begin(db: Connection, agent: Agent, goal: str, driver: Driver) -> Run:
    run = agent.new_run(goal, authority(db, agent, driver).level, driver=driver)
    runs.insert(db, [run])
    return run
