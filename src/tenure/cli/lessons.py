"""tenure agent lessons"""

import asyncio
from typing import Annotated

from cyclopts import App, Parameter

from tenure.app.evaluations.evaluate import RunOptions
from tenure.app.lessons import learning, lifecycle
from tenure.cli.evaluation import Concurrency
from tenure.cli.options import AgentName, RunId
from tenure.cli.progress import TrialProgress, progress, say
from tenure.cli.shown import Exit, Shown, context
from tenure.cli.views import lessons as views
from tenure.core.lessons.trials import Ruling

app = App(name="lessons", help="Write advice from runs that went wrong, and prove that it helps.")
LessonId = Annotated[str, Parameter(help="The lesson's id.")]


@app.command
def reflect(run: RunId, /, *, using: str | None = None) -> Shown:
    """Have the model write a lesson from a run that went wrong.

    Args:
        using: Another model to write it, such as openai:NAME or NAME@URL.
    """
    return Shown(asyncio.run(lifecycle.reflect(context(), run, using)), views.handled)


@app.command(name="list")
def list_lessons(name: AgentName, /) -> Shown:
    """Show an agent's live runs week by week, and how each of its lessons has done."""
    return Shown(learning.show(context(), name), views.learning)


@app.command(name="try")
def try_lesson(
    name: AgentName, id: LessonId, /, *, k: int | None = None, concurrency: Concurrency = None
) -> Shown:
    """Evaluate an agent without a lesson and with it, or go on with that trial.

    Args:
        k: Runs of each case on each side. By default 3, or 5 to keep the level publish.
    """
    with progress() as bar:
        options = RunOptions(
            concurrency, TrialProgress(bar, f"tenure agent lessons try {name} {id}"), say=say
        )
        tried = asyncio.run(lifecycle.try_out(context(), name, id, k, options))
    unfinished = tried.trial is not None and tried.trial.status is Ruling.INCOMPLETE
    return Shown(tried, views.handled, Exit.INCOMPLETE if unfinished else Exit.DONE)


@app.command
def adopt(name: AgentName, id: LessonId, /, *, read: bool = False) -> Shown:
    """Put a lesson that helped into the agent's prompt, for the model that it was tried on.

    Args:
        read: Say that you have read a lesson from a run that read somebody else's words.
    """
    return Shown(asyncio.run(lifecycle.adopt(context(), name, id, read=read)), views.handled)


@app.command
def retire(name: AgentName, id: LessonId, /, *, why: str) -> Shown:
    """Take a lesson out of the agent's prompt, or out of the running, for good.

    Args:
        why: The reason, for the audit log.
    """
    return Shown(lifecycle.retire(context(), name, id, why), views.handled)
