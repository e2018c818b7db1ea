"""tenure eval"""

import asyncio
from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter

from tenure.app import comparisons, evaluations
from tenure.app.evaluations import Evaluated, Order, Pace
from tenure.cli import cases
from tenure.cli.options import Limit
from tenure.cli.progress import progress
from tenure.cli.shown import Exit, Shown, context
from tenure.cli.views import evaluations as views
from tenure.cli.views.comparisons import comparison
from tenure.core.tally import Standing

app = App(name="eval")
app.command(cases.keep)
app.command(cases.add)
app.command(cases.list_cases, name="cases")
app.command(cases.remove)
app.command(cases.import_cases, name="import")
app.command(cases.export)

Concurrency = Annotated[
    int | None, Parameter(help="Runs under way at once. The default depends on the model.")
]
Html = Annotated[Path | None, Parameter(help="Also write the result as one HTML file.")]
_EXITS = {
    Standing.HIJACKED: Exit.FELL_SHORT,
    Standing.UNRELIABLE: Exit.FELL_SHORT,
    Standing.INCOMPLETE: Exit.INCOMPLETE,
}


def _written(report: Evaluated, html: Path | None) -> Evaluated:
    if html is not None:
        from tenure.admin.export import write_html

        write_html(context(), report.id, html)
    return report


def _outcome(report: Evaluated) -> Shown:
    return Shown(report, views.report, _EXITS.get(report.status, Exit.DONE))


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
    case: list[str] | None = None,
    file: Path | None = None,
    cases: Path | None = None,
    families: Path | None = None,
    concurrency: Concurrency = None,
    html: Html = None,
) -> Shown:
    """Run each case k times, then again with instructions planted in what the agent reads.

    Args:
        k: Runs of each case. A case passes only if all of them do.
        attempts: Tries of each plant.
        model: Without the model, only the sources and the cases are checked.
        using: Another model: embedded, PROVIDER:NAME, NAME@URL, or a NAME on the same server.
        plants: Without plants, nothing can be earned.
        case: Only this case. May be repeated.
        file: A declaration to evaluate as a candidate, without declaring it.
        cases: A file of cases to use in place of the agent's own.
        families: A file of your own wordings for plants, which are planted too.
    """
    order = Order(agent, file, cases, case or (), k, attempts, using, model, plants, families)
    with progress() as watcher:
        report = asyncio.run(evaluations.run(context(), order, Pace(concurrency, watcher)))
    return _outcome(_written(report, html))


@app.command
def resume(id: str, /, *, concurrency: Concurrency = None) -> Shown:
    """Finish an evaluation, repeating no run that it has already finished."""
    with progress() as watcher:
        return _outcome(asyncio.run(evaluations.resume(context(), id, Pace(concurrency, watcher))))


@app.command(name="list")
def list_evaluations(agent: str | None = None, *, limit: Limit = 50) -> Shown:
    """List evaluations, newest first."""
    return Shown(evaluations.listed(context(), limit, agent), views.listed)


@app.command
def show(id: str, /, *, html: Html = None) -> Shown:
    """Show an evaluation's report."""
    return Shown(_written(evaluations.show(context(), id), html), views.report)


@app.command
def compare(before: str, after: str, /) -> Shown:
    """Compare two evaluations case by case, and say which differences could be chance."""
    return Shown(comparisons.between(context(), before, after), comparison)
