"""Calls that wait for a person."""

import asyncio
from functools import partial
from pathlib import Path

from sqlalchemy import Connection

from tenure.app.context import Context
from tenure.app.runs import live_runs as live
from tenure.app.runs.view import RunView, view_of
from tenure.core.errors import BadInput, TenureError, Unreachable
from tenure.core.run.events import Driver, Status
from tenure.core.run.run import Run
from tenure.runtime.agent_folder import has_files
from tenure.runtime.live import approval_requests
from tenure.runtime.live.approval_requests import Decision, RequestView
from tenure.runtime.live.waiting import POLL
from tenure.store import agents, approvals, runs


def listed(context: Context) -> list[RequestView]:
    live.close_stale(context)
    with context.store.reading() as db:
        return [approval_requests.view(db, each) for each in approvals.pending(db)]


def show(context: Context, approval: str) -> RequestView:
    live.close_stale(context)
    with context.store.reading() as db:
        return approval_requests.view(db, approval_requests.pending(db, approval))


async def approve(
    context: Context,
    approval: str,
    answer: str | None = None,
    *,
    for_run: bool = False,
    note: str = "",
) -> RunView:
    decision = Decision(True, context.actor, note, answer, for_run)
    return await _decide(context, approval, decision)


async def decline(context: Context, approval: str, note: str = "") -> RunView:
    return await _decide(context, approval, Decision(False, context.actor, note))


def runs_here(db: Connection, run: Run) -> bool:
    """Whether the process that decides on a request of this root run is to go on with the run."""
    snapshot = agents.get(db, run.head.agent)
    is_left = run.is_with_agent or has_entrys_tools(db, run.head.agent)
    return not is_left and has_files(snapshot.declaration, Path(snapshot.base))


def has_entrys_tools(db: Connection, agent: str) -> bool:
    """Whether going on with its run could run an entry's own tools, which no approver does."""
    declared = agents.get(db, agent).declaration
    is_function = declared.entry is not None and declared.entry.python is not None
    if is_function and any(source.python for source in declared.sources.values()):
        return True
    return any(has_entrys_tools(db, name) for name in declared.delegates)


def refuse_entrys_tools(context: Context, run_id: str) -> None:
    """For whoever may only approve, and asks to resume a run."""
    with context.store.reading() as db:
        run = runs.load(db, runs.load(db, run_id).root)
        if has_entrys_tools(db, run.head.agent):
            raise BadInput(
                f"{run.head.agent} has tools of its own, which are run only where it runs",
                next=f"tenure runs resume {run.id}",
            )


def store_decision(context: Context, approval: str, decision: Decision) -> RunView:
    """It runs nothing. The view's `left_to` says who will make the call."""
    with context.store.writing() as db:
        approval_requests.decide(db, approval, decision)
        return view_of(runs.load(db, approvals.get(db, approval).root))


async def _decide(context: Context, approval: str, decision: Decision) -> RunView:
    live.close_stale(context)
    with context.store.reading() as db:
        root = approval_requests.pending(db, approval).root
        held, run = runs.is_held(db, root), runs.load(db, root)
        is_ours = runs_here(db, run)
    deciding = partial(approval_requests.decide, approval=approval, decision=decision)
    if run.head.driver is Driver.EXTERNAL and (step := run.step_that_asked(approval)):
        goes_on = is_ours and not held and (decision.approved or step.delegated is not None)
        if goes_on:
            return await live.make_approved(context, run, [step.index], deciding)
        await context.store.write(deciding)
        return await _left_to_host(context, run, step.index)
    if not is_ours:
        return await asyncio.to_thread(store_decision, context, approval, decision)
    if decision.approved and not held:
        return await live.go_on(context, root, deciding)
    # Saying no must not depend on a model or a source being up, so it is stored first.
    await context.store.write(deciding)
    try:
        return await _gone_on(context, root)
    except TenureError as error:
        message = f"your decision is stored, but the run cannot go on: {error}"
        raise Unreachable(message, next=f"tenure runs resume {root}") from error


async def _left_to_host(context: Context, run: Run, index: int) -> RunView:
    """An agent that waits for the call makes it at once. One may also have left meanwhile."""

    def is_with_host(db: Connection) -> bool:
        runs.catch_up(db, run)
        step = run.steps[index]
        is_open = not (step.result or step.turned_down or step.waiting)
        return is_open and not run.head.client_makes_calls and runs.is_held(db, run.id)

    while await context.store.read(is_with_host):
        await asyncio.sleep(POLL)
    is_ready = run.ready_step(run.steps[index].call) is not None
    if is_ready and await context.store.read(lambda db: runs_here(db, run)):
        return await live.make_approved(context, run, [index])
    return view_of(run)


async def _gone_on(context: Context, root: str) -> RunView:
    """The run once its holder has taken it further or, if it has none, once we have."""

    def state(db: Connection) -> tuple[Run, bool]:
        return runs.load(db, root), runs.is_held(db, root)

    while True:
        run, held = await context.store.read(state)
        if run.status is not Status.RUNNING:
            return view_of(run)
        if not held:
            return await live.resume(context, root)
        await asyncio.sleep(POLL)
