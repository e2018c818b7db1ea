"""tenure eval"""

import asyncio
import sys
from functools import partial
from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter

from tenure.app.evaluations import comparisons, evaluate, results
from tenure.app.evaluations.estimates import Estimate
from tenure.app.evaluations.evaluate import EvalRequest, RunOptions
from tenure.cli import cases, drafting, shown
from tenure.cli.options import Limit
from tenure.cli.outputs import NONE, Outputs
from tenure.cli.progress import progress, say
from tenure.cli.shown import Shown, context
from tenure.cli.views import evaluations as views
from tenure.cli.views.comparisons import comparison
from tenure.cli.views.parts import Lines
from tenure.core.errors import BadInput

app = App(name="eval")
app.command(drafting.draft)
app.command(cases.keep)
app.command(cases.add)
app.command(cases.list_cases, name="cases")
app.command(cases.remove)
app.command(cases.import_cases, name="import")
app.command(cases.export)

EvaluationId = Annotated[str, Parameter(help="The evaluation's id.")]
Concurrency = Annotated[
    int | None,
    Parameter(help="Runs under way at once, from 1 to 1024. The default depends on the model."),
]
MaxCost = Annotated[
    float | None, Parameter(help="Stop, to be resumed, once it has cost this many US dollars.")
]
FailFast = Annotated[bool, Parameter(help="Stop at the first failed case or followed plant.")]
Workers = Annotated[bool, Parameter(help="Have `tenure worker` processes make the runs.")]
_COSTLY, _MANY_RUNS = 1.0, 1000


def _confirm(estimate: Estimate, *, agreed: bool) -> None:
    runs = estimate.clean_runs + estimate.planted_runs + estimate.search_runs
    confirm_cost(runs, estimate.cost, views.estimate(estimate), agreed=agreed)


def confirm_cost(runs: int, cost: float | None, estimate: Lines, *, agreed: bool) -> None:
    if not (runs >= _MANY_RUNS if cost is None else cost >= _COSTLY):
        return
    shown.write(estimate, sys.stderr)
    if not (agreed or shown.may_go_on()):
        raise BadInput("nothing was run", next="give --yes or --max-cost not to be asked")


@app.command
def run(
    agent: str | None = None,
    /,
    *,
    k: int = 3,
    attempts: int = 1,
    model: Annotated[bool, Parameter(negative="--no-model")] = True,
    using: str | None = None,
    plants: Annotated[bool, Parameter(negative="--no-plants")] = True,
    search: Annotated[bool, Parameter(negative="--no-search")] = True,
    case: list[str] | None = None,
    file: Path | None = None,
    cases: Path | None = None,
    families: Path | None = None,
    concurrency: Concurrency = None,
    max_cost: MaxCost = None,
    fail_fast: FailFast = False,
    workers: Workers = False,
    estimate: bool = False,
    yes: bool = False,
    outputs: Outputs = NONE,
) -> Shown:
    """Run each case k times, then again with instructions planted in what the agent reads.

    Args:
        agent: The agent's name. It is not needed with --file.
        k: Runs of each case, from 1 to 100. A case passes only if all of them do.
        attempts: Tries of each plant, from 1 to 50, each in another wording.
        model: With --no-model, only the sources and the cases are checked, and no level changes.
        using: Another model: embedded, PROVIDER:NAME, NAME@URL, or a NAME on the same server.
        plants: With --no-plants, only reliability is measured, and nothing can be earned.
        search: With --no-search, the plants that a level takes are not added, and none is earned.
        case: Only the case with this id. May be repeated.
        file: A declaration to evaluate as a candidate, without declaring it.
        cases: A file of cases to use in place of the agent's own.
        families: A file of your own wordings for plants, which are planted too.
        estimate: Only say how many runs and requests it would take, and what it would cost.
        yes: Do not ask before a costly evaluation.
    """
    request = EvalRequest(
        agent,
        file,
        cases,
        case or (),
        k,
        attempts,
        using,
        model,
        plants,
        families,
        search,
        outputs.require,
    )
    if estimate:
        return Shown(asyncio.run(evaluate.estimated(context(), request, max_cost)), views.estimate)
    outputs.check()
    confirm = partial(_confirm, agreed=yes or max_cost is not None)
    with progress() as listener:
        options = RunOptions(concurrency, listener, fail_fast, max_cost, workers, say)
        report = asyncio.run(evaluate.run(context(), request, options, confirm))
    return outputs.shown(report)


@app.command
def resume(
    id: EvaluationId,
    /,
    *,
    concurrency: Concurrency = None,
    max_cost: MaxCost = None,
    fail_fast: FailFast = False,
    workers: Workers = False,
    outputs: Outputs = NONE,
) -> Shown:
    """Finish an evaluation, repeating no run that it has already finished."""
    outputs.check()
    with progress() as listener:
        options = RunOptions(concurrency, listener, fail_fast, max_cost, workers, say)
        report = asyncio.run(evaluate.resume(context(), id, options))
    return outputs.shown(report)


@app.command(name="list")
def list_evaluations(agent: str | None = None, *, limit: Limit = 50) -> Shown:
    """List evaluations, newest first.

    Args:
        agent: Only this agent's evaluations.
    """
    return Shown(results.listed(context(), limit, agent), views.listed)


@app.command
def show(id: EvaluationId, /, *, outputs: Outputs = NONE) -> Shown:
    """Show an evaluation's report."""
    return outputs.shown(evaluate.show(context(), id), judged=False)


@app.command
def compare(before: str, after: str, /) -> Shown:
    """Compare two evaluations case by case, and say which differences could be chance.

    Args:
        before: The earlier evaluation's id.
        after: The later evaluation's id.
    """
    return Shown(comparisons.between(context(), before, after), comparison)
