"""The calls that wait for a person, a page at a time."""

import time

from tenure.app.approvals.requests import runs_here
from tenure.app.context import Context
from tenure.app.runs import live_runs as live
from tenure.runtime.live import approval_requests
from tenure.runtime.live.approval_requests import RequestView
from tenure.store import approvals, browsing, runs
from tenure.store.approvals import ApprovalRequest, ApprovalState
from tenure.store.paging import Page, Window


def count(context: Context) -> int:
    with context.store.reading() as db:
        return browsing.count_waiting(db, time.time())


def waiting(context: Context, window: Window) -> Page[RequestView]:
    """The oldest first."""
    close_stale(context)
    with context.store.reading() as db:
        page = browsing.waiting(db, window)
        return page.holding([approval_requests.view(db, each) for each in page.items])


def find(context: Context, approval: str) -> tuple[ApprovalRequest, RequestView | None]:
    """A request, and what it asks for if it still waits."""
    close_stale(context)
    with context.store.reading() as db:
        request = approvals.get(db, approval)
        if request.state is not ApprovalState.PENDING:
            return request, None
        return request, approval_requests.view(db, request)


def is_left_to_agent(context: Context, approval: str) -> bool:
    """Whether deciding on this request here runs none of the user's code."""
    with context.store.reading() as db:
        return not runs_here(db, runs.load(db, approvals.get(db, approval).root))


def close_stale(context: Context) -> None:
    """It looks first, so that reading a page does not wait for its turn to write."""
    with context.store.reading() as db:
        stale = browsing.any_stale(db, time.time())
    if stale:
        live.close_stale(context)
