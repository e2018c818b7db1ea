"""The audit log."""

import time

from tenure.admin.visit import Show, Visit
from tenure.app import audit
from tenure.app.agents import declarations


def listed(visit: Visit) -> Show:
    return _page(visit, chain=None)


def checking(visit: Visit) -> Show:
    """A long log takes seconds to read, so this page comes at once and then fetches the verdict."""
    return _page(visit, live=True, chain=None, live_at="/audit/verdict")


def verdict(visit: Visit) -> Show:
    """Each visit checks the whole chain again, since an earlier verdict says nothing of now."""
    return _page(visit, chain=audit.verify(visit.context), checked_at=time.time())


def _page(visit: Visit, *, live: bool = False, **check: object) -> Show:
    entries = audit.page(visit.context, visit.query.text("agent"), visit.window(50))
    names = declarations.names(visit.context)
    return Show("audit.html", {"entries": entries, "names": names, **check}, live)
