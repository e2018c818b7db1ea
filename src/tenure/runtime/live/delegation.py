"""A live run's delegate: handing it the goal, and taking back what it spent, read and answered."""

from collections.abc import Awaitable, Callable

from sqlalchemy import Connection

from tenure.core.agent.declaration import Budget
from tenure.core.errors import BadInput, Unreachable
from tenure.core.gate.action import ToolResult
from tenure.core.run.budget import exhausted
from tenure.core.run.delegation import allowance, descent, reply_of, share_of
from tenure.core.run.events import Delegated, Driver, Resumed, Status
from tenure.core.run.run import Run
from tenure.core.run.step import Step
from tenure.runtime.agent import Agent
from tenure.runtime.guard import Guard
from tenure.runtime.live.authority import authority
from tenure.runtime.live.consequences import extend, stop_with_delegates
from tenure.runtime.live.versions import open_declared
from tenure.runtime.live.writer import RunWriter
from tenure.store import runs

Drive = Callable[[Run, Agent, Budget], Awaitable[None]]


async def delegate(guard: Guard, writer: RunWriter, step: Step, drive: Drive) -> ToolResult | None:
    """The delegate's answer, or `None` while it waits for a person."""
    run, store = guard.run, writer.store
    name, handed = step.call.arguments["agent"], step.delegated
    if handed is None and (limit := exhausted(run, guard.budget)):
        return ToolResult(f"Nothing was delegated: {limit}.", failed=True)
    if handed and name not in guard.agent.declaration.delegates:
        why = f"{name} is no longer a delegate of {guard.agent.name}"
        await store.write(lambda db: stop_with_delegates(db, handed.run, why))
        return ToolResult(why, failed=True)
    try:
        async with open_declared(store, name, goes_on=handed is not None) as agent:
            await agent.open_models()
            budget = allowance(agent.declaration.budget, guard.budget, run, step)
            child = await store.write(lambda db: _hand_over(db, writer, step, agent))
            if unknown := child.unknown_step:
                why = f"outcome unknown: its delegate started {unknown.label} in {child.id}"
                await store.write(lambda db: stop_with_delegates(db, child.id, why))
                await guard.end(Status.STOPPED, why)
                return None
            await drive(child, agent, budget)
    except BadInput as error:
        raise Unreachable(f"its delegate cannot run: {error}", next=error.next) from error

    await writer.commit(lambda _: [share_of(step.index, child)], catch_up=True)
    if child.status is Status.ERRORED and child.end:
        raise Unreachable(f"its delegate {child.head.agent} met a fault: {child.end.reason}")
    is_over = run.end and run.head.driver is not Driver.EXTERNAL
    return None if is_over else reply_of(child)


def _hand_over(db: Connection, writer: RunWriter, step: Step, agent: Agent) -> Run:
    if step.delegated is None:
        if writer.run.head.driver is Driver.EXTERNAL:
            runs.catch_up(db, writer.run)
        may = authority(db, agent, agent.driver).under(writer.authority(db))
        goal = step.call.arguments["goal"]
        child = agent.new_run(goal, may.level, granted=may.granted, **descent(writer.run))
        runs.insert(db, [child])
        extend(db, writer.run, [Delegated(step.index, child.id)])
        return child
    child = runs.load(db, step.delegated.run)
    if child.status in (Status.RUNNING, Status.ERRORED):
        extend(db, child, [Resumed(agent.snapshot_id, agent.snapshot.lesson_ids)])
    return child
