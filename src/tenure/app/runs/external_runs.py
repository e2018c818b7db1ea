"""Live runs that a user's own loop, or an MCP client, drives."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

from msgspec.structs import replace

from tenure.app.context import Context
from tenure.app.runs.live_runs import begin
from tenure.core.errors import BadInput
from tenure.core.run.events import Driver, Status
from tenure.core.run.run import Run
from tenure.runtime.agent import Agent
from tenure.runtime.agent_folder import runs_the_entry
from tenure.runtime.external_run import ExternalRun
from tenure.runtime.live.versions import Asks, open_declared
from tenure.runtime.live.world import LiveWorld
from tenure.store import agents, runs

NO_GOAL = ""
"""The goal of a run whose person we do not hear. It vouches for nothing."""


@asynccontextmanager
async def opened(
    context: Context, name: str, *, other_client: bool = True, goes_on: bool = False
) -> AsyncIterator[Agent]:
    """The declared agent, for any number of external runs, at once or in turn."""
    asks: Asks = "advisers" if other_client else "all"
    async with open_declared(context.store, name, asks, goes_on=goes_on, with_entry=False) as agent:
        await agent.open_models(own=False)
        yield agent


@asynccontextmanager
async def start(
    context: Context,
    agent: Agent,
    goal: str,
    *,
    vouch: Sequence[str] = (),
    ours: Sequence[str] = (),
    continues: str | None = None,
    waits: bool = False,
    other_client: bool = True,
) -> AsyncIterator[ExternalRun]:
    """With `waits`, a call that asks blocks until a person decides. Otherwise it is pending."""
    run = await begin(
        context,
        agent,
        goal,
        Driver.EXTERNAL,
        continues=continues,
        vouched=tuple(vouch),
        ours=ours,
        other_client=other_client,
        own_prompt=True,
    )
    async with _external_run(context, run, agent, waits) as external:
        yield external


def instructions(context: Context, name: str) -> str:
    """With the lessons, for an external agent to put in its model's system prompt."""
    with context.store.reading() as db:
        return agents.get(db, name).system_prompt.strip()


def is_entrys_program(context: Context, name: str) -> bool:
    with context.store.reading() as db:
        return runs_the_entry(agents.get(db, name))


def agent_of(context: Context, run_id: str) -> str:
    with context.store.reading() as db:
        return runs.load(db, run_id).head.agent


@asynccontextmanager
async def rejoin(
    context: Context, agent: Agent, run_id: str, *, waits: bool = False, other_client: bool = True
) -> AsyncIterator[ExternalRun]:
    """An earlier external run: to collect what was pending and, if it has not ended, to go on."""
    run = await context.store.read(lambda db: runs.load(db, run_id))
    head = run.head
    if (
        head.driver is not Driver.EXTERNAL
        or head.agent != agent.name
        or head.evaluation
        or head.parent
    ):
        raise BadInput(f"{run_id} is not a live run of {agent.name} in a loop of its own")
    run.head = replace(head, other_client=head.other_client or other_client)
    async with _external_run(context, run, agent, waits) as external:
        yield external


@asynccontextmanager
async def _external_run(
    context: Context, run: Run, agent: Agent, waits: bool
) -> AsyncIterator[ExternalRun]:
    """A run that is left while a call waits stays open, to be rejoined."""
    world = LiveWorld(context.store, run, agent, context.approver)
    async with world.external_run(waits=waits) as external:
        try:
            yield external
        except Exception as error:
            if run.status is Status.RUNNING:
                await external.end(Status.ERRORED, f"its loop raised {type(error).__name__}")
            raise
        if not run.awaits_agent:
            await external.finish(None)
