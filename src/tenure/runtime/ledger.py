"""Adding events to a stored live run, with all that follows from them in the same transaction."""

from collections.abc import Iterator

from msgspec.structs import replace
from sqlalchemy import Connection

from tenure.core.alarms import DECLINES_TO_PAUSE, RETRIES_TO_FLAG, is_breaker_stop, is_retry
from tenure.core.declaration import CHANGES, Effect
from tenure.core.events import Decided, Driver, Ended, Event, Judged, Started, Status
from tenure.core.gate import Allow, Refuse
from tenure.core.run import Run, Step
from tenure.runtime import sanctions
from tenure.runtime.webhook import announce
from tenure.store import approvals, audit, runs, shield, spending


def extend(db: Connection, run: Run, events: list[Event], *, fleeting: bool = False) -> None:
    """A `fleeting` run has a browser, so its requests last only as long as its process."""
    if not events:
        return
    saved, known = len(run.events), len(run.steps)
    for event in events:
        run.add(event)
    runs.append(db, run, saved)
    for event in events:
        match event:
            case Judged(index):
                _judged(db, run, run.steps[index], fleeting)
                if index >= known and is_retry(run.steps[index], run.steps[:index]):
                    _retried(db, run, run.steps[index])
            case Started(index):
                _started(db, run, run.steps[index])
            case Decided(index, approved=False):
                _declined(db, run, run.steps[index], event.by)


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
    for each in (run, *ancestors(db, run)):
        if each.end is None:
            extend(db, each, [Ended(Status.STOPPED, reason)])


def _judged(db: Connection, run: Run, step: Step, fleeting: bool) -> None:
    agent, why = run.head.agent, step.verdict.reason
    about = {"run": run.id, "call": step.label, "why": why}
    if step.asked:
        approvals.ask(db, run, step, fleeting)
        action = "breaker.held" if is_breaker_stop(step) else "approval.asked"
        audit.record(db, agent, action, agent, approval=step.approval, **about)
        text = (
            f"{agent} waits for a person at {step.call.tool}: tenure approvals show {step.approval}"
        )
        announce(db, "approval.waiting", agent, text, step.approval)
        mark_ancestors(db, run, step.approval)
        if is_breaker_stop(step):
            sanctions.reset_streaks(db, agent, "tenure", "the exfiltration breaker held a call")
    elif isinstance(step.verdict, Refuse):
        by_reviewer = step.verdict.cause == "reviewer"
        audit.record(
            db, agent, "reviewer.refused" if by_reviewer else "call.refused", agent, **about
        )
        if by_reviewer:
            sanctions.reset_streaks(db, agent, "tenure", "the reviewer refused a call")


def _started(db: Connection, run: Run, step: Step) -> None:
    agent, effect = run.head.agent, step.action.effect if step.action else None
    if effect is not Effect.READ:
        why = f"approved by {step.decision.by}" if step.decision else step.verdict.reason
        audit.record(db, agent, "call.started", agent, run=run.id, call=step.label, why=why)
    if isinstance(step.verdict, Allow) and step.verdict.spends:
        for name in {agent, *(above.head.agent for above in ancestors(db, run))}:
            spending.add(db, name, step.verdict.spends)
    # Approving a call that one typed oneself says nothing about the agent.
    chosen = run.head.driver is not Driver.PERSON
    if step.decision and chosen and effect in CHANGES and not is_breaker_stop(step):
        sanctions.lengthen_streak(db, agent, step.decision.by, step.kind)


def _declined(db: Connection, run: Run, step: Step, by: str) -> None:
    agent = run.head.agent
    if step.action and step.action.effect in CHANGES:
        sanctions.reset_streak(db, agent, by, step.kind, f"{by} declined it")
    if is_breaker_stop(step) and shield.reaches(db, agent, "decline", DECLINES_TO_PAUSE):
        why = f"people declined {DECLINES_TO_PAUSE} calls that the breaker held, within 24 hours"
        sanctions.pause(db, agent, "tenure", why)


def _retried(db: Connection, run: Run, step: Step) -> None:
    if shield.reaches(db, run.head.agent, "retry", RETRIES_TO_FLAG):
        sanctions.flag(db, run.head.agent, run.id, step.label)
