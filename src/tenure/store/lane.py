"""A SQLite connection that one run keeps to itself, so that its calls cost little."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any, cast

from sqlalchemy import Connection, Insert, Select, Update
from sqlalchemy.dialects import sqlite
from sqlalchemy.exc import IntegrityError, OperationalError

from tenure.core.errors import Unreachable
from tenure.store.database import Store

_RAW = "lane"
_NORMAL = 1


def change(db: Connection, statement: Insert | Update, values: dict[str, object]) -> int:
    """The number of rows changed. In a lane, plain values go straight to the driver."""
    if raw := db.info.get(_RAW):
        return int(raw.execute(_sql(statement, tuple(values)), values).rowcount)
    return db.execute(statement, values).rowcount


def first(db: Connection, query: Select[*tuple[Any, ...]]) -> Sequence[Any] | None:
    """For a query that is made once, and has no values to be given."""
    if raw := db.info.get(_RAW):
        return cast(Sequence[Any] | None, raw.execute(_whole_sql(query)).fetchone())
    return db.execute(query).first()


@cache
def _whole_sql(query: Select[*tuple[Any, ...]]) -> str:
    return str(query.compile(dialect=sqlite.dialect(), compile_kwargs={"literal_binds": True}))


@cache
def _sql(statement: Insert | Update, keys: tuple[str, ...]) -> str:
    dialect = sqlite.dialect(paramstyle="named")
    return str(statement.compile(dialect=dialect, column_keys=list(keys)))


class Busy(Exception):
    """Another writer has the store, and nothing was begun."""


class Lane:
    """For one thread at a time. `version` changes whenever any other connection has written."""

    def __init__(self, store: Store) -> None:
        self._home, self._db = store.home, store.engine.connect()
        self._raw = cast(sqlite3.Connection, self._db.connection.driver_connection)
        self._db.detach()  # its settings must never reach the pool
        self._db.info[_RAW] = self._raw
        self._usual = {name: self._setting(name) for name in ("synchronous", "busy_timeout")}
        self._settings = dict(self._usual)
        self.version = 0

    def close(self) -> None:
        self._db.close()

    @contextmanager
    def writing(self, *, at_once: bool = False, light: bool = False) -> Iterator[Connection]:
        """`at_once` raises `Busy` rather than wait its turn. `light` does not wait for the disk.

        A light one outlives a crash of the process, and a power cut once a full one has followed.
        """
        try:
            with self._raw:  # commits, or rolls back
                self._begin(at_once, light)
                yield self._db
        except IntegrityError:
            raise
        except (OperationalError, sqlite3.Error) as error:
            message = f"the store in {self._home} cannot be used: {getattr(error, 'orig', error)}"
            raise Unreachable(message, lasting=True) from error

    def _begin(self, at_once: bool, light: bool) -> None:
        self._set("busy_timeout", 0 if at_once else self._usual["busy_timeout"])
        self._set("synchronous", _NORMAL if light else self._usual["synchronous"])
        try:
            self._raw.execute("BEGIN IMMEDIATE")
        except sqlite3.OperationalError as error:
            raise (Busy() if at_once else error) from None
        self.version = self._setting("data_version")

    def _set(self, name: str, value: int) -> None:
        if self._settings[name] != value:
            self._raw.execute(f"PRAGMA {name} = {value}")
            self._settings[name] = value

    def _setting(self, name: str) -> int:
        return int(self._raw.execute(f"PRAGMA {name}").fetchone()[0])
