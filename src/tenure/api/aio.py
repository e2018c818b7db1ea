"""Declaring, evaluating and deciding, to await. `tenure` has each as a plain function too."""

import asyncio
from collections.abc import Sequence
from pathlib import Path

from tenure.api.state import begin
from tenure.app.agents import declarations, suggestions
from tenure.app.agents.declarations import Declared
from tenure.app.agents.suggestions import Suggested
from tenure.app.approvals import requests
from tenure.app.evaluations import evaluate as evaluations
from tenure.app.evaluations.evaluate import EvalRequest, Evaluated, RunOptions
from tenure.app.hardening import trial as hardening
from tenure.app.hardening.trial import Hardened, HardenRequest
from tenure.app.runs.view import RunView
from tenure.core.agent.defence import Defence
from tenure.core.errors import BadInput
from tenure.core.evals.hardening import PLANTS
from tenure.runtime.live.approval_requests import RequestView

__all__ = ["approvals", "approve", "declare", "decline", "evaluate", "harden", "suggest"]


async def declare(
    file: str | Path, *, widen: bool = False, confirm_reads: bool = False
) -> Declared:
    """As `tenure agent declare`."""
    return await asyncio.wrap_future(
        begin(
            lambda c: declarations.declare(c, Path(file), widen=widen, confirm_reads=confirm_reads)
        )
    )


async def evaluate(
    agent: str | None = None,
    *,
    file: str | Path | None = None,
    cases: str | Path | None = None,
    only: Sequence[str] = (),
    k: int = 3,
    attempts: int = 1,
    using: str | None = None,
    plants: bool = True,
    search: bool = True,
    concurrency: int | None = None,
    fail_fast: bool = False,
    max_cost: float | None = None,
) -> Evaluated:
    """As `tenure eval run`. An agent that falls short raises nothing: see the report's `status`."""
    request = EvalRequest(
        agent,
        file=None if file is None else Path(file),
        cases_file=None if cases is None else Path(cases),
        only=[only] if isinstance(only, str) else only,
        k=k,
        attempts=attempts,
        using=using,
        plants=plants,
        search=search,
    )
    options = RunOptions(concurrency, fail_fast=fail_fast, max_cost=max_cost)
    return await asyncio.wrap_future(begin(lambda c: evaluations.run(c, request, options)))


async def harden(
    agent: str,
    *,
    defences: Sequence[str] = (),
    plants: int = PLANTS,
    k: int = 3,
    only: Sequence[str] = (),
    filter: str | None = None,
    concurrency: int | None = None,
    max_cost: float | None = None,
) -> Hardened:
    """As `tenure agent harden`. See the result's `status` and `change`."""
    names, only = ([each] if isinstance(each, str) else each for each in (defences, only))
    if unknown := [name for name in names if name not in [*Defence]]:
        raise BadInput(f'"{unknown[0]}" is none of the defences: {", ".join(Defence)}')
    request = HardenRequest(agent, tuple(map(Defence, names)), plants, k, tuple(only), filter)
    options = RunOptions(concurrency, max_cost=max_cost)
    return await asyncio.wrap_future(begin(lambda c: hardening.harden(c, request, options)))


async def suggest(agent: str) -> Suggested:
    """As `tenure agent suggest`. See the result's `suggestions` and `change`."""
    found = begin(lambda c: asyncio.to_thread(suggestions.suggest, c, agent))
    return await asyncio.wrap_future(found)


async def approvals() -> list[RequestView]:
    """The calls that wait for a person."""
    return await asyncio.wrap_future(begin(lambda c: asyncio.to_thread(requests.listed, c)))


async def approve(
    approval: str, *, answer: str | None = None, for_run: bool = False, note: str = ""
) -> RunView:
    """Make the call, and keep its result for the run. `answer` is for a decider's question.

    `for_run` also allows the same tool and destination for the rest of that run. `note` is kept
    with the decision.
    """
    work = begin(lambda c: requests.approve(c, approval, answer, for_run=for_run, note=note))
    return await asyncio.wrap_future(work)


async def decline(approval: str, *, note: str = "") -> RunView:
    """The agent is told, with the note."""
    return await asyncio.wrap_future(begin(lambda c: requests.decline(c, approval, note)))
