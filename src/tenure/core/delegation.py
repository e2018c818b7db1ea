"""What passes between a run and the run of its delegate."""

from typing import Any, TypeVar

from tenure.core.action import Result
from tenure.core.declaration import Budget
from tenure.core.events import Above, Delegated, Status
from tenure.core.run import Run

Number = TypeVar("Number", int, float)
_LEAST = 1e-9


def descent(parent: Run, parents_budget: Budget, own: Budget) -> dict[str, Any]:
    """The fields of a delegate's head. It may spend no more than its parent has left."""
    head, usage = parent.head, parent.usage
    budget = Budget(
        min(own.steps, parents_budget.steps - parent.calls_made),
        _left(own.seconds, parents_budget.seconds, parent.seconds, _LEAST),
        _left(own.tokens, parents_budget.tokens, usage.tokens, 1),
        _left(own.cost, parents_budget.cost, usage.cost, _LEAST),
    )
    above = Above(
        head.above.goal if head.above else head.goal, head.persons_words, parent.seen.exposure
    )
    return {
        "parent": parent.id,
        "root": parent.root,
        "budget": budget,
        "above": above,
        "vouched": head.vouched,
    }


def _left(
    own: Number | None, limit: Number | None, spent: Number | None, least: Number
) -> Number | None:
    if limit is None:
        return own
    left = least if spent is None else max(least, limit - spent)
    return left if own is None else min(own, left)


def share_of(step: int, child: Run) -> Delegated:
    waiting = child.waiting_step if child.end is None else None
    approval = waiting.waits_on if waiting else None
    spent = child.calls_made + (child.answer is not None)
    return Delegated(
        step, child.id, approval, spent, child.usage, child.seconds, child.seen.exposure
    )


def reply_of(child: Run) -> Result | None:
    if child.end is None:
        return None
    if child.status is Status.FINISHED:
        return Result(child.answer or "")
    return Result(f"{child.head.agent} stopped: {child.end.reason}", failed=True)
