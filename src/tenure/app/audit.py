"""Reading and checking the audit log."""

import re

from msgspec import DecodeError, Struct
from msgspec.json import decode
from msgspec.structs import asdict, replace

from tenure.app.context import Context
from tenure.core.errors import BadInput
from tenure.store import audit
from tenure.store.audit import AuditEntry, Chain
from tenure.store.paging import Page, Window

_YEAR_9000 = 2.2e11


class EntryView(Struct, frozen=True):
    number: int
    at: float
    actor: str
    action: str
    agent: str
    detail: object
    previous: str
    hash: str


def listed(context: Context, limit: int, agent: str | None = None) -> list[EntryView]:
    """The latest, with the newest last."""
    return list(reversed(page(context, agent, Window(1, limit)).items))


def page(context: Context, agent: str | None, window: Window) -> Page[EntryView]:
    """The newest first."""
    with context.store.reading() as db:
        found = audit.entries(db, agent, window)
    return found.holding([_view(entry) for entry in found.items])


def verify(context: Context, earlier_head: str | None = None) -> Chain:
    if earlier_head is not None and not re.fullmatch("[0-9a-f]{64}", earlier_head):
        raise BadInput("a head is the 64 characters that `tenure audit --verify` printed")
    with context.store.reading() as db:
        return audit.verify(db, earlier_head)


def _view(entry: AuditEntry) -> EntryView:
    """An entry that was tampered with must still be readable."""
    at = entry.at if isinstance(entry.at, float) and 0 <= entry.at < _YEAR_9000 else 0
    return replace(EntryView(**asdict(entry)), at=at, detail=_read(entry.detail))


def _read(detail: str) -> object:
    try:
        return decode(detail)
    except DecodeError:
        return detail
