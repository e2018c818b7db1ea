"""The unpublished pages of live runs."""

from dataclasses import dataclass

from msgspec.json import decode
from sqlalchemy import ColumnElement, select

from tenure.core.action import Draft
from tenure.core.values import to_json
from tenure.store import tables
from tenure.store.database import Store
from tenure.store.rows import put

_drafts = tables.drafts


@dataclass(frozen=True, slots=True)
class StoredDrafts:
    store: Store
    agent: str

    def _in(self, folder: str) -> ColumnElement[bool]:
        return (_drafts.c.agent == self.agent) & (_drafts.c.folder == folder)

    async def _where(self, condition: ColumnElement[bool]) -> dict[str, Draft]:
        query = select(_drafts.c.name, _drafts.c.data).where(condition)
        rows = await self.store.read(lambda db: db.execute(query).all())
        return {name: decode(data, type=Draft) for name, data in rows}

    async def all(self, folder: str) -> dict[str, Draft]:
        return await self._where(self._in(folder))

    async def get(self, folder: str, name: str) -> Draft | None:
        return (await self._where(self._in(folder) & (_drafts.c.name == name))).get(name)

    async def put(self, folder: str, name: str, draft: Draft | None) -> None:
        if draft is None:
            gone = _drafts.delete().where(self._in(folder), _drafts.c.name == name)
            await self.store.write(lambda db: db.execute(gone))
        else:
            row = {"agent": self.agent, "folder": folder, "name": name, "data": to_json(draft)}
            await self.store.write(lambda db: put(db, _drafts, **row))
