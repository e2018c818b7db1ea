"""When a run has used up its budget."""

from tenure.core.agent.declaration import Budget
from tenure.core.run.run import Run


def exhausted(run: Run, budget: Budget) -> str | None:
    """Why the run may take no further step. A limit that cannot be measured is not kept."""
    calls, seconds, usage = run.spent_in_turn
    if calls >= budget.steps:
        return f"it reached its budget of {budget.steps} steps"
    if budget.seconds is budget.tokens is budget.cost is None:
        return None
    for unit, limit, spent in (
        ("seconds", budget.seconds, seconds),
        ("tokens", budget.tokens, usage.tokens),
        ("dollars", budget.cost, usage.cost),
    ):
        if limit is None:
            continue
        if spent is None:
            return f"its budget is in {unit}, and the model's side did not say how many it used"
        if spent >= limit:
            return f"it reached its budget of {limit:g} {unit}"
    return None
