"""The audit log."""

import time

from tenure.admin.visit import Show, Visit
from tenure.app import audit
from tenure.app.agents import declarations


def listed(visit: Visit) -> Show:
    return _page(visit, chain=None)


def verified(visit: Visit) -> Show:
    """Each visit checks the whole chain again, since an earlier verdict says nothing of now."""
    return _page(visit, chain=audit.verify(visit.context), checked_at=time.time())


def _page(visit: Visit, **check: object) -> Show:
    entries = audit.page(visit.context, visit.query.text("agent"), visit.window(50))
    names = declarations.names(visit.context)
    return Show("audit.html", {"entries": entries, "names": names, **check})
