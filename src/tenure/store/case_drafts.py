"""Drafted cases that wait for a person, and those that a person has kept or dropped."""

from collections.abc import Iterable
from typing import Literal

from msgspec.json import decode
from sqlalchemy import Connection, func, select

from tenure.core.cases.drafts import Draft
from tenure.core.values import to_json
from tenure.store import tables
from tenure.store.rows import searchable

_drafts = tables.case_drafts
_WAITS = _drafts.c.review.is_(None)
Review = Literal["kept", "dropped"]


def of(db: Connection, agent: str) -> list[Draft]:
    """Reviewed or not, in the order they were drafted."""
    query = select(_drafts.c.data).where(_drafts.c.agent == agent).order_by(_drafts.c.position)
    return [decode(data, type=Draft) for data in db.scalars(query)]


def waiting(db: Connection, agent: str) -> list[Draft]:
    query = select(_drafts.c.data).where(_drafts.c.agent == agent, _WAITS)
    return [decode(data, type=Draft) for data in db.scalars(query.order_by(_drafts.c.position))]


def count_waiting(db: Connection, agent: str) -> int:
    query = select(func.count()).where(_drafts.c.agent == agent, _WAITS)
    return db.scalar(query) or 0


def find(db: Connection, agent: str, case: str) -> Draft | None:
    query = select(_drafts.c.data).where(_drafts.c.agent == agent, _drafts.c.id == searchable(case))
    data = db.scalar(query)
    return None if data is None else decode(data, type=Draft)


def add(db: Connection, agent: str, drafts: Iterable[Draft]) -> list[Draft]:
    """Gives back those that are new."""
    known = set(db.scalars(select(_drafts.c.id).where(_drafts.c.agent == agent)))
    last = db.scalar(select(func.max(_drafts.c.position)).where(_drafts.c.agent == agent)) or 0
    new = [draft for draft in drafts if draft.case.id not in known]
    rows = [
        {"id": draft.case.id, "position": position, "run": draft.run, "data": to_json(draft)}
        for position, draft in enumerate(new, last + 1)
    ]
    if rows:
        db.execute(_drafts.insert().values(agent=agent), rows)
    return new


def mark(db: Connection, agent: str, case: str, review: Review) -> Review | None:
    """Only a draft that waits is marked. For any other, gives back its earlier review."""
    own = _drafts.c.agent == agent, _drafts.c.id == case
    earlier: Review | None = db.scalar(select(_drafts.c.review).where(*own))
    db.execute(_drafts.update().where(*own, _WAITS).values(review=review))
    return earlier


def remove(db: Connection, agent: str, cases: Iterable[str]) -> None:
    db.execute(_drafts.delete().where(_drafts.c.agent == agent, _drafts.c.id.in_(list(cases))))
