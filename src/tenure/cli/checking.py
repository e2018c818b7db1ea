"""tenure agent check"""

import asyncio
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter
from cyclopts.validators import Number

from tenure.app.agents import checks, replays
from tenure.cli.options import AgentName
from tenure.cli.shown import Shown, context
from tenure.cli.views import guards
from tenure.cli.views.replays import replayed
from tenure.core.agent.declaration import Level
from tenure.core.errors import BadInput


def check(
    name: AgentName,
    /,
    *,
    file: Path | None = None,
    against_runs: bool = False,
    level: Level | None = None,
    days: Annotated[float | None, Parameter(validator=Number(gt=0, lte=36_500))] = None,
) -> Shown:
    """Show, with no model, what the agent could do unasked if it were fully hijacked.

    Args:
        file: Check this changed declaration instead. It is not declared.
        against_runs: Replay the agent's runs through --file, and list each verdict that moves.
        level: The level to replay at. By default, the declared one, and at least draft.
        days: Replay only the runs of this many past days.
    """
    if against_runs and file is None:
        raise BadInput(
            "--against-runs needs the changed declaration",
            next=f"tenure agent check {name} --file FILE --against-runs",
        )
    if not against_runs and (level or days):
        raise BadInput("--level and --days are only for --against-runs")
    here = context()
    new = asyncio.run(checks.candidate(here, name, file)) if file else None
    if new and against_runs:
        return Shown(replays.against_runs(here, new, level, days), replayed)
    return Shown(checks.check(here, name, new), guards.openings)
