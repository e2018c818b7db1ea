"""Refusing options that an evaluation, a trial or a worker cannot run with."""

from importlib.util import find_spec

from tenure.app.context import Context
from tenure.core.errors import BadInput
from tenure.evaluation.runner import RunOptions
from tenure.store.engines import DATABASE_URL

MOST_CONCURRENCY = 1024


def within(flag: str, value: int | None, most: int) -> None:
    if value is not None and not 1 <= value <= most:
        raise BadInput(f"{flag} must be from 1 to {most}, not {value}")


def must_have_a_queue(context: Context) -> None:
    if context.store.url is None:
        raise BadInput(
            "workers need a PostgreSQL store, and this one is SQLite",
            next=f"set {DATABASE_URL}, and bring this store along with: tenure store copy",
        )
    if find_spec("procrastinate") is None:
        raise BadInput(
            "workers need Procrastinate, which is not installed",
            next='in a clone of Tenure: pip install ".[postgres]"',
        )


def check_options(context: Context, options: RunOptions) -> None:
    if options.workers:
        must_have_a_queue(context)
    within("--concurrency", options.concurrency, MOST_CONCURRENCY)
    check_cost_limit(options.max_cost, "--max-cost")


def check_cost_limit(dollars: float | None, name: str) -> None:
    if dollars is not None and not dollars > 0:
        raise BadInput(f"{name} must be above 0, not {dollars:g}")
