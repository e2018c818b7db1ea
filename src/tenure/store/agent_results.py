"""What long work on an agent came to: its trials of defences, searches for rules and replays."""

import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Generic, TypeVar

from msgspec import ValidationError
from msgspec.json import decode
from sqlalchemy import Connection, Select, select

from tenure.core.values import to_json
from tenure.store import tables
from tenure.store.paging import Page, Window
from tenure.store.rows import put, searchable

T = TypeVar("T")
_results = tables.agent_results


@dataclass(frozen=True, slots=True)
class Results(Generic[T]):
    """One kind of result. One that `quotes_runs` goes when runs are pruned, and can be made again.

    A kind of which only the latest matters needs no `id`.
    """

    kind: str
    shape: type[T]
    quotes_runs: bool = False

    def keep(self, db: Connection, agent: str, result: T, id: str = "") -> None:
        key = {"agent": agent, "kind": self.kind, "id": id}
        put(db, _results, **key, at=time.time(), quotes_runs=self.quotes_runs, data=to_json(result))

    def find(self, db: Connection, agent: str, id: str = "") -> T | None:
        query = self._of(agent).where(_results.c.id == searchable(id))
        return next(iter(self._read(db.scalars(query))), None)

    def latest(self, db: Connection, agent: str, window: Window) -> Page[T]:
        query = self._of(agent).order_by(_results.c.at.desc())
        return window.page(self._read(db.scalars(window.over(query))))

    def _of(self, agent: str) -> Select[str]:
        own = _results.c.agent == searchable(agent), _results.c.kind == self.kind
        return select(_results.c.data).where(*own)

    def _read(self, stored: Iterable[str]) -> list[T]:
        """One that another release stored in another shape is left out."""
        found = []
        for data in stored:
            with suppress(ValidationError):
                found.append(decode(data, type=self.shape))
        return found
