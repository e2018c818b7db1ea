"""tenure approvals"""

import asyncio
from typing import Annotated

from cyclopts import App, Parameter

from tenure.app.approvals import requests
from tenure.cli.runs import attended, outcome_of
from tenure.cli.shown import Shown, context
from tenure.cli.views import approvals as views

app = App(name="approvals")
RequestId = Annotated[str, Parameter(help="The request's id, from `tenure approvals list`.")]


@app.command(name="list")
def list_approvals() -> Shown:
    """Show each call that waits, whole."""
    return Shown(requests.listed(context()), views.listed)


@app.command
def show(id: RequestId, /) -> Shown:
    """Show one call that waits."""
    return Shown(requests.show(context(), id), views.one)


@app.command
def approve(
    id: RequestId, /, *, answer: str | None = None, for_run: bool = False, note: str = ""
) -> Shown:
    """Let a call run, once, and go on with its run.

    Args:
        answer: Your answer, if the request is a decider's question.
        for_run: Also allow the same tool and destination for the rest of this run. It never
            covers paying, deleting, publishing or signing in.
        note: What to keep with your decision. The agent is not told it.
    """
    here = attended()
    return outcome_of(
        here, asyncio.run(requests.approve(here, id, answer, for_run=for_run, note=note))
    )


@app.command
def decline(id: RequestId, /, *, note: str = "") -> Shown:
    """Turn a call down, and go on with its run.

    Args:
        note: What to tell the agent.
    """
    here = attended()
    return outcome_of(here, asyncio.run(requests.decline(here, id, note)))
