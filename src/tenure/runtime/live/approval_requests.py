"""Requests for a person's decision: what they show, deciding them, and their end."""

import time
from dataclasses import dataclass
from itertools import pairwise

from msgspec import Struct
from msgspec.structs import replace
from sqlalchemy import Connection

from tenure.core.agent.declaration import Effect
from tenure.core.agent.snapshot import changed_parts
from tenure.core.errors import BadInput
from tenure.core.gate.decide import Ask, plain_reason
from tenure.core.gate.policy import policies
from tenure.core.gate.run_approval_rules import scope_of, why_never
from tenure.core.run.asking_again import SpentApproval, spent_approvals, what_changed
from tenure.core.run.events import Decided, Driver, Lapsed
from tenure.core.run.run import Run
from tenure.core.run.step import Step
from tenure.core.values import Json, folded
from tenure.runtime.live.consequences import ancestors, extend, mark_ancestors, stop_with_ancestors
from tenure.store import agents, approvals, audit, runs, shield
from tenure.store.approvals import ApprovalRequest, ApprovalState
from tenure.store.evidence import EVERY_AGENT
from tenure.store.shield import Pause


class RequestView(Struct, frozen=True):
    """`read` names where the run had met somebody else's words. A decider's has `answers`."""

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
    answers: tuple[str, ...]
    asked_at: float
    expires_at: float
    for_run: str | None = None
    """The tool and destination that approving it for the run would allow, if that is possible."""
    description: str = ""
    defaults: Json = {}
    """The arguments that the call leaves out, with the values that its tool then uses."""
    delegated_by: tuple[str, ...] = ()
    """The agents that passed the work down. The last of them was given `first_goal`."""
    first_goal: str | None = None
    risks_private_data: bool = False
    unvouched: tuple[str, ...] = ()
    paused: tuple[Pause, ...] = ()
    """While there is a pause, it can only be declined."""
    spent_approvals: tuple[SpentApproval, ...] = ()


@dataclass(frozen=True, slots=True)
class Decision:
    approved: bool
    by: str
    note: str = ""
    answer: str | None = None
    for_run: bool = False


def step_of(run: Run, request: ApprovalRequest) -> Step:
    """As it was when it asked. The call may have been judged again since."""
    latest = run.steps[request.step]
    return next((each for each in latest.earlier if each.approval == request.id), latest)


def spent_on(db: Connection, step: Step) -> tuple[SpentApproval, ...]:
    """As `spent_approvals`, with the parts of the agent that changed."""
    steps, found = (*step.earlier, step), []
    for spent, (was, now) in zip(spent_approvals(step), pairwise(steps), strict=True):
        parts = changed_parts(*(agents.snapshot(db, each.snapshot).parts for each in (was, now)))
        found.append(replace(spent, changed=what_changed(was, now, parts)))
    return tuple(found)


def view(db: Connection, request: ApprovalRequest, run: Run | None = None) -> RequestView:
    run = run or runs.load(db, request.run)
    step, above = step_of(run, request), list(ancestors(db, run))
    assert step.action is not None and isinstance(step.verdict, Ask)
    policy = policies(agents.snapshot(db, step.snapshot)).get(step.call.tool)
    defaults = policy.defaults if policy else {}
    pauses = (pause for each in (run, *above) for pause in shield.pauses(db, each.head.agent))
    only_once = not step.waiting or _why_only_once(db, run, step)
    return RequestView(
        request.id,
        run.id,
        request.agent,
        run.head.goal,
        step.call.tool,
        step.call.arguments,
        step.action.effect,
        plain_reason(step.verdict),
        step.preview,
        _had_read(run, step),
        step.action.answers,
        request.asked_at,
        request.expires_at,
        None if only_once else scope_of(step.call.tool, step.action),
        policy.definition.description if policy else "",
        {name: value for name, value in defaults.items() if name not in step.call.arguments},
        tuple(each.head.agent for each in above),
        above[-1].head.goal if above else None,
        step.verdict.cause == "breaker",
        step.verdict.unvouched,
        tuple(dict.fromkeys(pauses)) if step.waiting else (),
        spent_on(db, step),
    )


def _had_read(run: Run, step: Step) -> list[str]:
    """Once it is decided, what this call and later ones returned had no part in it."""
    before = {each.label for each in run.steps[: step.index]}
    since = set() if step.waiting else {each.label for each in run.steps[step.index :]} - before
    return [label for label in run.taint.untrusted if label not in since]


def _why_only_once(db: Connection, run: Run, step: Step) -> str | None:
    """Why a waiting call cannot be approved for the rest of its run."""
    assert step.action is not None and isinstance(step.verdict, Ask)
    if run.head.driver is Driver.PERSON:
        return "its run has only this one call"
    if step.verdict.cause == "reviewer":
        return "the reviewer wants a person to look, and may do so for any call"
    is_changed = agents.snapshot_id(db, run.head.agent) != run.snapshot
    if is_changed or step.index not in run.taint.run_approvals.asked:
        return f"{run.head.agent} has changed during this run"
    policy = policies(agents.snapshot(db, run.snapshot))[step.call.tool]
    return why_never(step.action, policy, run.taint)


def pending(db: Connection, approval: str) -> ApprovalRequest:
    request = approvals.get(db, approval)
    if (state := request.state_at(time.time())) is not ApprovalState.PENDING:
        raise BadInput(
            f"{request.id} no longer waits: it is {state}",
            next=f"tenure runs show {request.run}",
        )
    return request


def decide(db: Connection, approval: str, decision: Decision) -> None:
    """Of any number of people who decide at once, one gets past `pending`."""
    request = pending(db, approval)
    run = runs.load(db, request.run)
    shown = view(db, request, run)
    if decision.for_run and (why := _why_only_once(db, run, run.steps[request.step])):
        raise BadInput(
            f"{approval} cannot be approved for the rest of its run: {why}. It goes on waiting",
            next=f"tenure approvals approve {approval}",
        )
    answer = _answer(shown, decision) if decision.approved else None
    if decision.approved and shown.paused:
        pause = shown.paused[0]
        who = request.agent if pause.agent == EVERY_AGENT else pause.agent
        raise BadInput(
            f"{who} is paused ({pause.why}), so {approval} goes on waiting",
            next="tenure shield status",
        )
    state = ApprovalState.APPROVED if decision.approved else ApprovalState.DECLINED
    approvals.close(db, approval, state)
    detail = {"approval": approval, "run": run.id, "call": run.steps[request.step].label}
    said = {"note": decision.note, "answer": answer, "for_run": decision.for_run and shown.for_run}
    detail |= {name: text for name, text in said.items() if text}
    audit.record(db, decision.by, f"approval.{state}", request.agent, **detail)
    made = (decision.approved, decision.by, decision.note, answer, time.time(), decision.for_run)
    extend(db, run, [Decided(request.step, *made)])
    mark_ancestors(db, run, None)


def _answer(request: RequestView, decision: Decision) -> str | None:
    if not request.answers:
        if decision.answer is not None:
            raise BadInput(f"{request.id} asks for a yes or a no, and takes no answer")
        return None
    for answer in request.answers:
        if folded(answer) == folded(decision.answer or ""):
            return answer
    raise BadInput(
        f"{request.id} asks a question, whose answers are: {', '.join(request.answers)}",
        next=f"tenure approvals approve {request.id} --answer ANSWER",
    )


def close_stale(db: Connection) -> None:
    now = time.time()
    for request in approvals.pending(db):
        if request.state_at(now) is ApprovalState.EXPIRED:
            state, why = ApprovalState.EXPIRED, "nobody decided on its request within 72 hours"
        elif request.fleeting and not runs.is_held(db, request.root):
            state, why = (
                ApprovalState.LAPSED,
                "the process that held its browser ended while it waited",
            )
        else:
            continue
        close_undecided(db, request, state, why)


def close_undecided(
    db: Connection, request: ApprovalRequest, state: ApprovalState, why: str
) -> None:
    approvals.close(db, request.id, state)
    audit.record(db, "tenure", f"approval.{state}", request.agent, approval=request.id)
    run = runs.load(db, request.run)
    extend(db, run, [Lapsed(request.step, why)])
    stop_with_ancestors(db, run, why)
