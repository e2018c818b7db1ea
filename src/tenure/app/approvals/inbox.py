"""The calls that wait for a person, a page at a time."""

import time
from collections.abc import Sequence
from contextlib import suppress

from tenure.app.approvals.cards import Card, cards
from tenure.app.approvals.requests import runs_here
from tenure.app.context import Context
from tenure.app.runs import live_runs as live
from tenure.core.errors import BadInput
from tenure.store import approvals, browsing, runs
from tenure.store.paging import Page, Window


def count(context: Context) -> int:
    with context.store.reading() as db:
        return browsing.count_waiting(db, time.time())


def waiting(context: Context, window: Window, also: Sequence[str] = ()) -> Page[Card]:
    """The oldest first. The requests in `also` keep their places, whether or not they wait."""
    close_stale(context)
    with context.store.reading() as db:
        page = browsing.waiting(db, window)
        found = {each.id: each for each in page.items}
        for approval in also:
            with suppress(BadInput):
                found[approval] = approvals.get(db, approval)
        oldest_first = sorted(found.values(), key=lambda each: each.asked_at)
        return page.holding(cards(db, oldest_first, context.actor))


def find(context: Context, approval: str) -> Card:
    close_stale(context)
    with context.store.reading() as db:
        return cards(db, [approvals.get(db, approval)], context.actor)[0]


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
