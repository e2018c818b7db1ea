"""Calls that wait for a person."""

import time

from msgspec import Struct
from sqlalchemy import Connection

from tenure.app import runs as live
from tenure.app.context import Context
from tenure.app.run_view import RunView
from tenure.core.declaration import Effect
from tenure.core.errors import BadInput
from tenure.core.events import Decided, Ended, Status
from tenure.core.run import Run
from tenure.core.values import Json
from tenure.runtime.live import extend
from tenure.store import approvals, audit, runs
from tenure.store.approvals import Request, State


class ApprovalView(Struct, frozen=True):
    """`read` names the places where the run had met somebody else's words."""

    id: str
    run: str
    agent: str
    goal: str
    tool: str
    arguments: Json
    effect: Effect
    reason: str
    preview: str
    read: list[str]
    state: State
    asked_at: float
    expires_at: float


def listed(context: Context) -> list[ApprovalView]:
    _expire(context)
    with context.store.reading() as db:
        return [_view(request, runs.load(db, request.run)) for request in approvals.pending(db)]


def show(context: Context, approval: str) -> ApprovalView:
    request = _pending(context, approval)
    with context.store.reading() as db:
        return _view(request, runs.load(db, request.run))


async def approve(context: Context, approval: str) -> RunView:
    request = _pending(context, approval)

    def claim(db: Connection, run: Run) -> None:
        _decide(db, run, approval, Decided(request.step, approved=True, by=context.actor))

    return await live.go_on(context, request.run, claim)


async def decline(context: Context, approval: str, note: str = "") -> RunView:
    """The decline is stored first: saying no must not depend on a model or a source being up."""
    request = _pending(context, approval)
    with context.store.writing() as db:
        decided = Decided(request.step, approved=False, by=context.actor, note=note)
        _decide(db, runs.load(db, request.run), approval, decided)
    return await live.resume(context, request.run)


def _decide(db: Connection, run: Run, approval: str, decided: Decided) -> None:
    _must_be_pending(approvals.get(db, approval))
    state = State.APPROVED if decided.approved else State.DECLINED
    approvals.close(db, approval, state)
    detail = {"approval": approval, "run": run.id, "call": run.steps[decided.step].label}
    audit.record(db, decided.by, f"approval.{state}", run.head.agent, **detail)
    extend(db, run, [decided])


def _pending(context: Context, approval: str) -> Request:
    _expire(context)
    with context.store.reading() as db:
        return _must_be_pending(approvals.get(db, approval))


def _must_be_pending(request: Request) -> Request:
    if request.state is not State.PENDING:
        raise BadInput(
            f"{request.id} no longer waits: it is {request.state}",
            next=f"tenure runs show {request.run}",
        )
    return request


def _expire(context: Context) -> None:
    with context.store.writing() as db:
        for request in approvals.pending(db):
            if request.expires_at <= time.time():
                approvals.close(db, request.id, State.EXPIRED)
                audit.record(db, "tenure", "approval.expired", request.agent, approval=request.id)
                ended = Ended(Status.STOPPED, "nobody decided on its request within 72 hours")
                extend(db, runs.load(db, request.run), [ended])


def _view(request: Request, run: Run) -> ApprovalView:
    step = run.steps[request.step]
    assert step.action is not None
    return ApprovalView(
        request.id,
        run.id,
        request.agent,
        run.head.goal,
        step.call.tool,
        step.call.arguments,
        step.action.effect,
        step.verdict.reason,
        step.action.preview,
        list(run.seen.untrusted),
        request.state,
        request.asked_at,
        request.expires_at,
    )
