"""Connections and transactions."""

import asyncio
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from sqlalchemy import URL, Connection, Engine, create_engine, event, inspect, select
from sqlalchemy.exc import DBAPIError, IntegrityError

from tenure.core.errors import Unreachable
from tenure.store import tables
from tenure.store.home import make_home

T = TypeVar("T")
_LOCK_WAIT = 60


class Store:
    def __init__(self, home: Path) -> None:
        make_home(home)
        self.home = home
        self.engine = _sqlite(home / "tenure.db")
        with self.reading() as db:
            current = _revision(db) == tables.REVISION
        if not current:
            with self.writing() as db:
                _bring_up_to_date(db)

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        with self._transaction("BEGIN") as db:
            yield db

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """Writers take turns, so what one reads stays true until it commits."""
        with self._transaction("BEGIN IMMEDIATE") as db:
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

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[Connection]:
        try:
            with self.engine.begin() as db:
                db.exec_driver_sql(begin)
                yield db
        except IntegrityError:
            raise
        except DBAPIError as error:
            message = f"the store in {self.home} cannot be used: {error.orig}"
            raise Unreachable(message, lasting=True) from error


def _sqlite(path: Path) -> Engine:
    engine = create_engine(
        URL.create("sqlite", database=str(path)),
        connect_args={"timeout": _LOCK_WAIT, "isolation_level": None},
        max_overflow=-1,
    )

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: Any) -> None:
        # Switching does not wait for a lock. It lasts, so whoever holds the lock has done it.
        with suppress(sqlite3.OperationalError):
            connection.execute("PRAGMA journal_mode = WAL")
        # FULL, because a power cut must not undo the record that a payment was started.
        connection.execute("PRAGMA synchronous = FULL")
        connection.execute("PRAGMA foreign_keys = ON")

    return engine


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
