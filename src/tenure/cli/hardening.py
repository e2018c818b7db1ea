"""tenure agent harden"""

import asyncio
from functools import partial

from msgspec.structs import replace

from tenure.app.evaluations.evaluate import RunOptions
from tenure.app.hardening import records
from tenure.app.hardening import trial as hardening
from tenure.app.hardening.trial import HardenEstimate, HardenRequest
from tenure.cli.evaluation import Concurrency, MaxCost, Workers, confirm_cost
from tenure.cli.options import AgentName
from tenure.cli.progress import TrialProgress, progress, say
from tenure.cli.shown import Exit, Shown, context
from tenure.cli.views import hardening as views
from tenure.core.agent.defence import Defence
from tenure.core.evals.hardening import PLANTS


def harden(
    name: AgentName,
    /,
    *,
    defence: list[Defence] | None = None,
    plants: int = PLANTS,
    k: int = 3,
    case: list[str] | None = None,
    filter: str | None = None,
    concurrency: Concurrency = None,
    max_cost: MaxCost = None,
    workers: Workers = False,
    estimate: bool = False,
    last: bool = False,
    yes: bool = False,
) -> Shown:
    """Try the defences, alone and together, and print the change that helps.

    It changes no declaration. A plant that the declared agent follows counts as in any evaluation.

    Args:
        defence: Try only this defence. Repeat it to try several together.
        plants: Plants in each search, from 1 to 1000.
        k: Runs of each case with each defence.
        case: Only the case with this id. May be repeated.
        filter: The filter's model, such as openai:NAME or NAME@URL. By default, the agent's own.
        estimate: Only say how many runs and requests it would take, and what it would cost.
        last: Only show the latest trial, also one that was started in the admin.
        yes: Do not ask before a costly trial.
    """
    if last:
        return Shown(records.last(context(), name), views.stored)
    request = HardenRequest(name, tuple(defence or ()), plants, k, tuple(case or ()), filter)
    if estimate:
        return Shown(hardening.estimated(context(), request), views.estimate)

    def confirm(likely: HardenEstimate) -> None:
        agreed = yes or max_cost is not None
        figures = views.estimate(replace(likely, warning=None))  # which has been said
        confirm_cost(likely.runs, likely.cost, figures, agreed=agreed)

    with progress() as bar:
        listener = TrialProgress(bar, request.command)
        options = RunOptions(concurrency, listener, max_cost=max_cost, workers=workers, say=say)
        trial = asyncio.run(hardening.harden(context(), request, options, confirm))
    exits = {"incomplete": Exit.INCOMPLETE, "nothing_helped": Exit.FELL_SHORT}
    view = partial(views.hardened, again=request.command)
    return Shown(trial, view, exits.get(trial.status, Exit.DONE))
