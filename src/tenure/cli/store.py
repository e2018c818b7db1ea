"""tenure store"""

from cyclopts import App

from tenure.app import upkeep
from tenure.cli.shown import Exit, Shown, context
from tenure.cli.views import store as views

app = App(name="store")


@app.command
def copy() -> Shown:
    """Copy the SQLite store, whole, into the empty database that TENURE_DATABASE_URL names."""
    copied = upkeep.copy(context())
    intact = copied.audit.broken_at is None
    return Shown(copied, views.copied, Exit.DONE if intact else Exit.FELL_SHORT)


@app.command
def prune(*, older_than: float, dry_run: bool = False) -> Shown:
    """Delete old runs. Reports, levels, debts and the audit log stay as they are.

    Args:
        older_than: Only runs that began more than this many days ago.
        dry_run: Only say what would be deleted.
    """
    return Shown(upkeep.prune(context(), older_than, dry_run=dry_run), views.pruned)
