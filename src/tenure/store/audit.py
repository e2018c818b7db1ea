"""The hash-chained record of every change, written in the transaction that makes the change."""

import time
from dataclasses import dataclass

from sqlalchemy import Connection, exists, func, select, union_all

from tenure.core.values import Value, digest, to_json
from tenure.store import tables
from tenure.store.evidence import EVERY_AGENT
from tenure.store.paging import Page, Window
from tenure.store.rows import searchable

_log = tables.audit
_ORIGIN = "0" * 64
_LAST = select(_log.c.number, _log.c.hash).order_by(_log.c.number.desc()).limit(1)
_ADD = _log.insert()
_DECLARES = (_log.c.agent == tables.agents.c.name) & (_log.c.action == "agent.declared")
_UNDECLARED = select(func.min(tables.agents.c.name)).where(~exists().where(_DECLARES))


class AuditEntry(Value, frozen=True):
    """`detail` is JSON text, hashed as it is stored."""

    number: int
    at: float
    actor: str
    action: str
    agent: str
    detail: str
    previous: str
    hash: str


@dataclass(frozen=True, slots=True)
class Chain:
    """`head` is the last hash. It was `compared` with one kept elsewhere, or else with nothing."""

    entries: int
    head: str
    broken_at: int | None = None
    why: str = ""
    compared: bool = False

    @property
    def verdict(self) -> str:
        if self.broken_at is None:
            return "The audit log is intact, as far as its chain can show."
        return (
            "The audit log has been tampered with. "
            f"Its chain is broken at entry {self.broken_at}: {self.why}."
        )

    @property
    def blind_spot(self) -> str:
        if self.compared:
            return (
                "It cannot show whether entries after the earlier head were removed or rewritten."
            )
        return "It cannot show whether the newest entries were removed, or the log was rewritten."


def record(db: Connection, actor: str, action: str, agent: str, **detail: object) -> None:
    number, previous = db.execute(_LAST).first() or (0, _ORIGIN)
    row = (number + 1, time.time(), searchable(actor), action, agent, to_json(detail), previous)
    db.execute(_ADD, dict(zip(_log.c.keys(), (*row, digest(row)), strict=True)))


def entries(db: Connection, agent: str | None, window: Window) -> Page[AuditEntry]:
    """The newest first. An agent's include those about every agent, as a setting's change is."""
    query = select(_log).order_by(_log.c.number.desc())
    if agent:
        is_setting = (_log.c.agent == "") & (_log.c.action == "setting.changed")
        kinds = (_log.c.agent == searchable(agent), _log.c.agent == EVERY_AGENT, is_setting)
        # Each kind is read in order from the index. One OR of them would sort all their entries.
        newest = (query.with_only_columns(_log.c.number).where(kind) for kind in kinds)
        numbers = (select(each.limit(window.reach).subquery()) for each in newest)
        query = query.where(_log.c.number.in_(union_all(*numbers)))
    return window.page([AuditEntry(*row) for row in db.execute(window.over(query))])


def verify(db: Connection, earlier_head: str | None = None) -> Chain:
    count, head, met = 0, _ORIGIN, earlier_head in (None, _ORIGIN)
    in_order = select(_log).order_by(_log.c.number).execution_options(yield_per=1000)
    for *hashed, own_hash in db.execute(in_order):
        number, previous = hashed[0], hashed[-1]
        if number != count + 1:
            return Chain(count, head, count + 1, f"it is missing: entry {number} comes next")
        if digest(hashed) != own_hash:
            return Chain(count, head, number, "it was changed or moved")
        if previous != head:
            return Chain(count, head, number, "it does not follow the entry before it")
        count, head = number, own_hash
        met |= head == earlier_head
    if not met:
        return Chain(
            count, head, count + 1, "the earlier head is gone: the log was cut or rewritten"
        )
    if agent := db.scalar(_UNDECLARED):
        return Chain(0, _ORIGIN, 1, f"no entry declares {agent}, so the log was emptied or cut")
    return Chain(count, head, compared=earlier_head is not None)
