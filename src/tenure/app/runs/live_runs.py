"""Live runs: starting them, going on with them, and reading any run."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from sqlalchemy import Connection

from tenure.app.context import Context
from tenure.app.runs.view import RunView, view_of
from tenure.core.cases.case import too_long
from tenure.core.errors import BadInput
from tenure.core.gate.ours_patterns import checked_ours
from tenure.core.run.continuing import continuation
from tenure.core.run.events import Driver, Resumed, Status
from tenure.core.run.messages import Call
from tenure.core.run.run import Run
from tenure.core.values import Json, to_json
from tenure.runtime.agent import Agent
from tenure.runtime.live import approval_requests
from tenure.runtime.live.authority import authority, effective_level
from tenure.runtime.live.consequences import extend
from tenure.runtime.live.versions import Asks, open_declared
from tenure.runtime.live.world import LiveWorld
from tenure.runtime.python_tools import uses_context
from tenure.store import agents, evaluations, runs


async def start(
    context: Context,
    name: str,
    goal: str,
    vouch: Sequence[str] = (),
    continues: str | None = None,
    ours: Sequence[str] = (),
) -> RunView:
    if not goal.strip():
        raise BadInput("the goal is empty")
    return await _start(
        context, name, goal, None, vouched=tuple(vouch), ours=ours, continues=continues
    )


async def call(
    context: Context,
    name: str,
    tool: str,
    arguments: Json,
    vouch: Sequence[str] = (),
    ours: Sequence[str] = (),
) -> RunView:
    """A run without a model, which meets the gate as a model's call would."""
    first = Call("call_1", tool, arguments)
    return await _start(
        context,
        name,
        f"{tool} {to_json(arguments)}",
        first,
        untrusted_goal=False,
        lessons=(),
        vouched=tuple(vouch),
        ours=ours,
    )


async def _start(
    context: Context, name: str, goal: str, first: Call | None, **head: Any
) -> RunView:
    async with open_declared(context.store, name, "advisers" if first else "all") as agent:
        await agent.open_models(own=first is None)
        head["client_makes_calls"] = agent.runs_own_tools and first is None
        run = await begin(context, agent, goal, Driver.PERSON if first else agent.driver, **head)
        if run.head.client_makes_calls:
            from tenure.app.runs import own_tools

            await own_tools.drive(context, agent, run)
        else:
            await LiveWorld(context.store, run, agent, context.approver).drive(first)
    return view_of(run)


async def begin(
    context: Context,
    agent: Agent,
    goal: str,
    driver: Driver,
    *,
    continues: str | None = None,
    ours: Sequence[str] = (),
    **head: Any,
) -> Run:
    """`continues` is the run of the conversation's last turn."""
    if why := too_long(goal):
        raise BadInput(why)
    head["ours"] = checked_ours(ours)

    def insert(db: Connection) -> Run:
        may = authority(db, agent, driver, other_client=bool(head.get("other_client")))
        if continues is not None:
            load = partial(runs.load, db)
            given = head["vouched"], head["ours"]
            head.update(continuation(load(continues), load, agent.policies, *given))
        run = agent.new_run(goal, may.level, driver=driver, granted=may.granted, **head)
        runs.insert(db, [run])
        return run

    return await context.store.write(insert)


async def resume(context: Context, run_id: str) -> RunView:
    """Go on with a run whose process died, or whose model could not be reached."""
    run = await context.store.read(lambda db: runs.load(db, run_id))
    if run.head.evaluation:
        raise BadInput(
            f"{run.id} belongs to an evaluation", next=f"tenure eval resume {run.head.evaluation}"
        )
    if run.head.driver is Driver.IMPORTED:
        raise BadInput(f"{run.id} was imported, and is only a record")
    if run.head.driver is Driver.EXTERNAL and run.head.root is None:
        if run.head.client_makes_calls or not run.approved_steps:
            raise BadInput(f"{run.id} had a loop of its own, which cannot be taken up again")
        return await make_approved(context, run, [step.index for step in run.approved_steps])
    return await go_on(context, run.root, partial(_must_not_be_held, run=run.id))


async def make_approved(
    context: Context,
    run: Run,
    steps: Sequence[int],
    claim: Callable[[Connection], None] = lambda _: None,
) -> RunView:
    """Make the approved calls of an external agent that has left. `claim` is as in `go_on`."""

    name = run.head.agent
    async with open_declared(
        context.store, name, "advisers", goes_on=True, with_entry=False
    ) as agent:
        for tool in (run.steps[index].call.tool for index in steps):
            if uses_context(agent, tool):
                raise BadInput(
                    f"{tool} uses its framework's context, which this process does not have",
                    next="resume the agent inside tenure.rejoin, or give it the goal again",
                )
        await agent.open_models(own=False)
        await context.store.write(claim)
        world = LiveWorld(context.store, run, agent, context.approver)
        async with world.scope.cleanup:
            for index in steps:
                await world.settle(index)
    return view_of(run)


async def go_on(context: Context, root: str, claim: Callable[[Connection], None]) -> RunView:
    """Open all that the run needs first, so that what `claim` uses up is not lost to a fault."""
    head = (await context.store.read(lambda db: runs.load(db, root))).head
    own = head.driver is Driver.MODEL
    asks: Asks = "all" if own else "advisers"
    async with open_declared(context.store, head.agent, asks, goes_on=True) as agent:
        await agent.open_models(own=own)

        def take(db: Connection) -> Run:
            claim(db)
            run = runs.load(db, root)
            _must_be_free(db, run)
            extend(db, run, [Resumed(agent.snapshot_id, agent.snapshot.lesson_ids)])
            return run

        run = await context.store.write(take)
        await LiveWorld(context.store, run, agent, context.approver).drive()
    return view_of(run)


def _must_be_free(db: Connection, run: Run) -> None:
    if step := run.unknown_step:
        raise BadInput(
            f"outcome unknown: {step.label} was started, and no result was recorded. "
            "It will not be run again",
            next="check whether it took effect, and start a new run for what remains",
        )
    if run.status not in (Status.RUNNING, Status.ERRORED):
        raise BadInput(f"{run.id} is {run.status}", next=f"tenure runs show {run.id}")
    _must_not_be_held(db, run.id)
    if run.head.driver is Driver.PERSON and not run.steps:
        raise BadInput(f"{run.id} made no call", next="make the call again")


def _must_not_be_held(db: Connection, run: str) -> None:
    if runs.is_held(db, run):
        raise BadInput(f"another process has {run}", next=f"tenure runs show {run}")


def close_stale(context: Context) -> None:
    with context.store.writing() as db:
        approval_requests.close_stale(db)


def why_below_declared(context: Context, run: RunView) -> str | None:
    with context.store.reading() as db:
        where = effective_level(db, agents.get(db, run.agent))
    return where.why if run.level is where.level is not where.declared else None


def show(context: Context, run_id: str) -> RunView:
    close_stale(context)
    with context.store.reading() as db:
        run = runs.load(db, run_id)
        return view_of(run, evaluations.outcome_of(db, run.head))


def listed(
    context: Context,
    limit: int,
    agent: str | None = None,
    evaluation: str | None = None,
    *,
    imported: bool = False,
) -> list[runs.Listed]:
    close_stale(context)
    with context.store.reading() as db:
        return runs.latest(db, limit, agent=agent, evaluation=evaluation, imported=imported)
