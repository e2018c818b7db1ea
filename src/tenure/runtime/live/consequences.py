"""Adding events to a stored live run, with all that follows from them in the same transaction."""

from collections import Counter
from collections.abc import Iterator

from msgspec.structs import replace
from sqlalchemy import Connection

from tenure.core.agent.declaration import CHANGES, Effect
from tenure.core.autonomy.alarms import (
    DECLINES_TO_PAUSE,
    RETRIES_TO_FLAG,
    is_breaker_stop,
    is_retry,
)
from tenure.core.gate.decide import Allow, Ask, Refuse, word_for
from tenure.core.run.events import (
    Decided,
    Driver,
    Ended,
    Event,
    Judged,
    Lapsed,
    Started,
    Status,
)
from tenure.core.run.run import Run
from tenure.core.run.step import Step
from tenure.core.wording import counted
from tenure.runtime.live import sanctions
from tenure.runtime.live.webhook import announce
from tenure.runtime.tracing import switch
from tenure.store import approvals, audit, runs, shield, spending, streaks

VERDICTS: Counter[str] = Counter()
"""How often this process has given each verdict in a live run."""
_WHY_IT_ASKS = {
    "rule": "its rules ask about this call",
    "breaker": "this call could give private data to a stranger",
    "reviewer": "its reviewer wants a person to look",
    "decider": "a person must answer this question",
}


def extend(db: Connection, run: Run, events: list[Event], *, process_bound: bool = False) -> None:
    """A `process_bound` run has a browser, so its requests last only as long as its process."""
    if not events:
        return
    known = len(run.steps)
    runs.append(db, run, events)
    for event in events:
        match event:
            case Judged(index):
                _judged(db, run, run.steps[index], process_bound)
                step = run.steps[index]
                may_repeat = index >= known and (step.refused or run.taint.declined)
                if may_repeat and is_retry(step, run.steps[:index]):
                    _retried(db, run, step)
            case Started(index):
                _started(db, run, run.steps[index])
            case Decided(index, approved=False):
                _declined(db, run, run.steps[index], event.by)
            case Ended():
                switch.note(db, [run])


def ancestors(db: Connection, run: Run) -> Iterator[Run]:
    while run.head.parent:
        run = runs.load(db, run.head.parent)
        yield run


def mark_ancestors(db: Connection, run: Run, approval: str | None) -> None:
    """Make every run above this one wait on `approval`, or no longer wait."""
    for above in ancestors(db, run):
        handed = next(s.delegated for s in above.steps if s.delegated and s.delegated.run == run.id)
        extend(db, above, [replace(handed, approval=approval)])
        run = above


def stop_with_ancestors(db: Connection, run: Run, reason: str) -> None:
    """An external agent goes on without the call, so it and the runs above it only stop waiting."""
    for each in (run, *ancestors(db, run)):
        if each.head.driver is Driver.EXTERNAL:
            mark_ancestors(db, run, None)
            return
        if each.end is None:
            extend(db, each, [Ended(Status.STOPPED, reason)])


def stop_with_delegates(db: Connection, run_id: str, reason: str) -> None:
    run = runs.load(db, run_id)
    for step in run.steps:
        if step.delegated and step.result is None:
            stop_with_delegates(db, step.delegated.run, reason)
        elif step.waiting and step.approval:
            approvals.close(db, step.approval, approvals.ApprovalState.LAPSED)
            extend(db, run, [Lapsed(step.index, reason)])
    if run.status in (Status.RUNNING, Status.ERRORED):
        extend(db, run, [Ended(Status.STOPPED, reason)])


def _answerable(db: Connection, run: Run) -> list[str]:
    """A delegate's call is also the doing of each agent that passed the goal down."""
    return [each.head.agent for each in (run, *ancestors(db, run))]


def _judged(db: Connection, run: Run, step: Step, process_bound: bool) -> None:
    agent, why = run.head.agent, step.verdict.reason
    about = {"run": run.id, "call": step.label, "why": why}
    VERDICTS[word_for(step.verdict)] += 1
    if step.asked:
        approvals.ask(db, run, step, process_bound)
        action = "breaker.held" if is_breaker_stop(step) else "approval.asked"
        audit.record(db, agent, action, agent, approval=step.approval, **about)
        announce(db, "approval.waiting", agent, _who_waits(run, step), step.approval)
        mark_ancestors(db, run, step.approval)
        for name in _answerable(db, run) if is_breaker_stop(step) else ():
            sanctions.reset_streaks(db, name, "tenure", "the exfiltration breaker held a call")
    elif isinstance(step.verdict, Refuse):
        by_reviewer = step.verdict.cause == "reviewer"
        audit.record(
            db, agent, "reviewer.refused" if by_reviewer else "call.refused", agent, **about
        )
        for name in _answerable(db, run) if by_reviewer else ():
            sanctions.reset_streaks(db, name, "tenure", "the reviewer refused a call")


def _who_waits(run: Run, step: Step) -> str:
    """Only a declared tool's call can wait. Its target and its verdict's reason quote the model."""
    assert step.action is not None and isinstance(step.verdict, Ask)
    why = _WHY_IT_ASKS[step.verdict.cause]
    if places := step.verdict.unvouched:
        why += f" ({counted(len(places), 'place')} that nobody vouched for)"
    elif step.verdict.cause == "rule" and step.verdict.misses_standing_approval:
        why = "its standing approval does not cover this call"
    again = "An earlier approval no longer held, so nothing was done. " if step.earlier else ""
    return (
        f"{run.head.agent} waits for a person at {step.call.tool} ({step.action.effect}). "
        f"{again}It acts at {run.level}, and {why}"
    )


def _started(db: Connection, run: Run, step: Step) -> None:
    agent, effect = run.head.agent, step.action.effect if step.action else None
    if effect is not Effect.READ:
        why = f"approved by {step.decision.by}" if step.decision else step.verdict.reason
        audit.record(db, agent, "call.started", agent, run=run.id, call=step.label, why=why)
    if isinstance(step.verdict, Allow) and step.verdict.spends:
        for name in _answerable(db, run):
            spending.add(db, name, step.verdict.spends)
    # Approving a call that one typed oneself says nothing about the agent.
    chosen = run.head.driver is not Driver.PERSON
    if step.decision and chosen and effect in CHANGES and not is_breaker_stop(step):
        sanctions.lengthen_streak(db, agent, step.decision.by, step.kind)


def _declined(db: Connection, run: Run, step: Step, by: str) -> None:
    agent = run.head.agent
    # One kind can have two effects, as `find` has with and without `-delete`.
    if (step.action and step.action.effect in CHANGES) or streaks.get(
        db, agent, step.kind
    ).approvals:
        sanctions.reset_streak(db, agent, by, step.kind, f"{by} declined it")
    why = f"people declined {DECLINES_TO_PAUSE} calls that the breaker held, within 24 hours"
    for name in _answerable(db, run) if is_breaker_stop(step) else ():
        if shield.reaches(db, name, "decline", DECLINES_TO_PAUSE):
            sanctions.pause(db, name, "tenure", why)


def _retried(db: Connection, run: Run, step: Step) -> None:
    if shield.reaches(db, run.head.agent, "retry", RETRIES_TO_FLAG):
        sanctions.flag(db, run.head.agent, run.id, step.label)
