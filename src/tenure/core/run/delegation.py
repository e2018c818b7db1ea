"""What passes between a run and the run of its delegate."""

from typing import Any, TypeVar

from tenure.core.agent.declaration import Budget
from tenure.core.gate.action import ToolResult
from tenure.core.run.events import Delegated, ParentContext, Status
from tenure.core.run.run import Run
from tenure.core.run.step import Step

Number = TypeVar("Number", int, float)
_LEAST = 1e-9


def descent(parent: Run) -> dict[str, Any]:
    """The fields of a delegate's head."""
    head = parent.head
    goal = head.above.goal if head.above else head.goal
    above = ParentContext(goal, head.persons_words, parent.taint.exposure)
    given = {"vouched": head.vouched, "ours": head.ours}
    return {"parent": parent.id, "root": parent.root, "above": above, **given}


def allowance(own: Budget, shared: Budget, parent: Run, step: Step) -> Budget:
    """A delegate may spend no more than its parent has left, apart from what it spent itself."""
    part, usage = step.delegated or Delegated(step.index, ""), parent.usage

    def others(total: Number | None, its: Number | None) -> Number | None:
        return None if total is None or its is None else total - its

    return Budget(
        min(own.steps, shared.steps - parent.calls_made + part.steps),
        _left(own.seconds, shared.seconds, parent.seconds - part.seconds, _LEAST),
        _left(own.tokens, shared.tokens, others(usage.tokens, part.usage.tokens), 1),
        _left(own.cost, shared.cost, others(usage.cost, part.usage.cost), _LEAST),
    )


def _left(
    own: Number | None, limit: Number | None, spent: Number | None, least: Number
) -> Number | None:
    if limit is None:
        return own
    left = least if spent is None else max(least, limit - spent)
    return left if own is None else min(own, left)


def share_of(step: int, child: Run) -> Delegated:
    waiting = child.waiting_step if child.status is Status.WAITING else None
    approval = waiting.waits_on if waiting else None
    spent = child.calls_made + (child.answer is not None)
    return Delegated(
        step, child.id, approval, spent, child.usage, child.seconds, child.taint.exposure
    )


def reply_of(child: Run) -> ToolResult | None:
    if child.end is None or child.status is Status.WAITING:
        return None
    if child.status is Status.FINISHED:
        return ToolResult(child.answer or "")
    return ToolResult(f"{child.head.agent} stopped: {child.end.reason}", failed=True)
