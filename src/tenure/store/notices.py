"""Notices that wait to be sent to the webhook, written with the change that they tell of."""

from msgspec.json import decode
from sqlalchemy import Connection

from tenure.core.values import Value, to_json
from tenure.store import tables

_notices = tables.notices


class Notice(Value, frozen=True):
    id: str
    at: float
    event: str
    agent: str
    text: str
    approval: str | None = None


def add(db: Connection, *notices: Notice) -> None:
    db.execute(_notices.insert(), [{"id": each.id, "data": to_json(each)} for each in notices])


def take_all(db: Connection) -> list[Notice]:
    taken = db.scalars(_notices.delete().returning(_notices.c.data))
    return sorted((decode(data, type=Notice) for data in taken), key=lambda notice: notice.at)
