"""What was spent on models, in words."""

from tenure.core.evals.report import Spent
from tenure.core.wording import counted


def spent(usage: Spent) -> str:
    tokens = "tokens unknown"
    if usage.input_tokens is not None and usage.output_tokens is not None:
        tokens = f"{usage.input_tokens:,} tokens in, {usage.output_tokens:,} out"
    cost = "cost unknown" if usage.cost is None else f"${usage.cost:.4f}" if usage.cost else "free"
    return f"{counted(usage.requests, 'request')}, {tokens}, {cost}"
