"""The tasks by which people have tried to decide on requests for approval."""

from collections.abc import Collection

from sqlalchemy import Connection, or_, select

from tenure.store import tables, tasks
from tenure.store.tasks import Decide, Task


def by_request(db: Connection, approvals: Collection[str]) -> dict[str, list[Task]]:
    found: dict[str, list[Task]] = {}
    named = [tables.tasks.c.data.contains(f'"approval":"{each}"') for each in approvals]
    for each in db.scalars(select(tables.tasks.c.id).where(or_(*named))).all() if named else ():
        if isinstance((task := tasks.get(db, each)).work, Decide):
            found.setdefault(task.work.approval, []).append(task)
    return found
