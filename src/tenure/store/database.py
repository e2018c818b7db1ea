"""Connections and transactions."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from sqlalchemy import Connection, inspect, select
from sqlalchemy.exc import DBAPIError, IntegrityError

from tenure.core.errors import Unreachable
from tenure.store import engines, tables
from tenure.store.home import make_home

T = TypeVar("T")


class Store:
    """A SQLite database in `home` or, with a `url`, a PostgreSQL one."""

    def __init__(self, home: Path, url: str | None = None) -> None:
        if url is None:
            make_home(home)
        self.home, self.url = home, url
        self._database = engines.postgresql(url) if url else engines.sqlite(home / "tenure.db")
        self.engine = self._database.engine
        with self.reading() as db:
            current = _revision(db) == tables.REVISION
        if not current:
            with self.writing() as db:
                _bring_up_to_date(db)

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        with self._transaction(self._database.read) as db:
            yield db

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """Writers take turns, so what one reads stays true until it commits."""
        with self._transaction(self._database.write) as db:
            yield db

    async def read(self, work: Callable[[Connection], T]) -> T:
        def transact() -> T:
            with self.reading() as db:
                return work(db)

        return await asyncio.to_thread(transact)

    async def write(self, work: Callable[[Connection], T]) -> T:
        def transact() -> T:
            with self.writing() as db:
                return work(db)

        return await asyncio.to_thread(transact)

    def compact(self) -> None:
        """Free the space of deleted runs, which neither database does within a transaction."""
        with self._faults(), self.engine.connect() as db:
            if self.url:
                db.execution_options(isolation_level="AUTOCOMMIT")
                db.exec_driver_sql("VACUUM (ANALYZE) runs, events")
            else:
                db.exec_driver_sql("VACUUM")
                db.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[Connection]:
        with self._faults(), self.engine.begin() as db:
            db.exec_driver_sql(begin)
            yield db

    @contextmanager
    def _faults(self) -> Iterator[None]:
        try:
            yield
        except IntegrityError:
            raise
        except DBAPIError as error:
            cause = str(error.orig).partition("\n")[0]
            message = f"the store in {self._database.name} cannot be used: {cause}"
            raise Unreachable(message, lasting=True) from error


def _revision(db: Connection) -> str | None:
    if not inspect(db).has_table(tables.version.name):
        return None
    return str(db.scalar(select(tables.version.c.version_num)))


def _bring_up_to_date(db: Connection) -> None:
    revision = _revision(db)
    if revision is None:
        tables.metadata.create_all(db, checkfirst=False)
        tables.version.create(db)
        db.execute(tables.version.insert().values(version_num=tables.REVISION))
    elif revision != tables.REVISION:
        from tenure.store.migrations import upgrade

        upgrade(db)
