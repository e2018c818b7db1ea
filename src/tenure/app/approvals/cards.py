"""A request for approval with all that has become of it, from the first click to the result."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from sqlalchemy import Connection

from tenure.app.runs.view import left_to
from tenure.core.gate.decide import plain_reason
from tenure.core.run.events import Decided, Status
from tenure.core.run.run import Run
from tenure.core.run.step import Step
from tenure.core.run.taint_from_steps import is_unconfirmed
from tenure.runtime.live import approval_requests
from tenure.runtime.live.approval_requests import RequestView
from tenure.store import runs, tasks
from tenure.store.approvals import ApprovalRequest, ApprovalState
from tenure.store.tasks import Decide, Task


class Stage(StrEnum):
    WAITING = "waiting"
    APPROVING = "approving"
    DECLINING = "declining"
    DECLINED = "declined"
    EXPIRED = "expired"
    LAPSED = "lapsed"
    # The rest were approved.
    MAKING = "making"
    DONE = "done"
    FAILED = "failed"
    UNCONFIRMED = "unconfirmed"
    NOT_MADE = "not made"
    NOT_YET_MADE = "not yet made"
    UNKNOWN = "unknown"


@dataclass(frozen=True, slots=True)
class Card:
    """`detail` explains its `stage`. A `problem` is one of deciding, or of the run afterwards.

    `attempt` is the reader's own decision that is on its way, or that met the problem. It
    `came_second` if another decision stands. `next_request` is the one that its run has waited on
    since.
    """

    request: RequestView
    stage: Stage
    detail: str
    decision: Decided | None
    attempt: Decide | None
    came_second: bool
    is_busy: bool
    problem: str
    next_request: str | None

    @property
    def waits(self) -> bool:
        return self.stage is Stage.WAITING

    @property
    def has_failed(self) -> bool:
        """Its `detail` is then the tool's own error."""
        return self.stage in (Stage.FAILED, Stage.UNCONFIRMED)


def cards(db: Connection, requests: Sequence[ApprovalRequest], reader: str) -> list[Card]:
    tried = tasks.deciding(db, [request.id for request in requests])
    return [_card(db, request, tried[request.id], reader) for request in requests]


def _card(db: Connection, request: ApprovalRequest, tried: list[Task], reader: str) -> Card:
    run = runs.load(db, request.run)
    step, waiting = approval_requests.step_of(run, request), run.waiting_step
    task = _telling(tried, step.decision, reader)
    work = task.work if task and isinstance(task.work, Decide) else None
    attempt = work if task and task.actor == reader else None
    is_busy = task is not None and task.state == "working"
    if request.state is not ApprovalState.PENDING:
        stage, detail = _after(db, request, run, step, is_busy)
    elif task and work and is_busy:
        stage = Stage.APPROVING if work.approved else Stage.DECLINING
        detail = "" if attempt else f"this is the decision of {task.actor}"
    else:
        stage, detail = Stage.WAITING, ""
    problem = task.message if task and not is_busy else ""
    if step.decision and run.end and run.status is Status.ERRORED:
        problem = problem or f"the run could not go on: {run.end.reason}"
    is_over = request.state is not ApprovalState.PENDING
    following = waiting.waits_on if waiting and is_over else None
    view = approval_requests.view(db, request, run)
    stands = step.decision
    is_second = bool(
        attempt and stands and (stands.by, stands.approved) != (reader, attempt.approved)
    )
    return Card(view, stage, detail, stands, attempt, is_second, is_busy, problem, following)


def _telling(tried: list[Task], decision: Decided | None, reader: str) -> Task | None:
    """A failure from before the decision is over, and one of coming second is its author's."""
    if decision:
        since = (task for task in tried if task.state == "working" or task.heard_at >= decision.at)
        tried = [task for task in since if task.actor in (decision.by, reader)]
    last = max(
        tried,
        key=lambda task: (task.state == "working", task.actor == reader, task.started_at),
        default=None,
    )
    return last if last and last.state in ("working", "failed") else None


def _after(
    db: Connection, request: ApprovalRequest, run: Run, step: Step, is_busy: bool
) -> tuple[Stage, str]:
    if request.state is ApprovalState.DECLINED:
        return Stage.DECLINED, ""
    if request.state is not ApprovalState.APPROVED:
        return Stage(request.state.value), step.turned_down or ""
    if step is not (latest := run.steps[request.step]):
        spent = approval_requests.spent_on(db, latest)
        changed = next(each.changed for each in spent if each.approval == request.id)
        refusal = f". It was refused: {plain_reason(latest.verdict)}" if latest.refused else ""
        return Stage.NOT_MADE, f"since it asked, {changed}{refusal}"
    if step.result and step.result.failed:
        may_have_acted = is_unconfirmed(run.taint, run.id, step)
        return Stage.UNCONFIRMED if may_have_acted else Stage.FAILED, step.result.text
    if step.result or step.delegated:
        return Stage.DONE, ""
    if is_busy or runs.is_held(db, run.root):
        return Stage.MAKING, ""
    if step.started:
        return Stage.UNKNOWN, ""
    if run.end and run.status is Status.STOPPED:
        return Stage.NOT_MADE, f"the run stopped: {run.end.reason}"
    return Stage.NOT_YET_MADE, left_to(run) or ""
