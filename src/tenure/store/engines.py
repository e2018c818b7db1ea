"""The two databases, each set up so that readers see one moment and writers take turns."""

import os
import re
import sqlite3
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Dialect, Engine, NullPool, QueuePool, create_engine
from sqlalchemy.util import LRUCache

from tenure.core.errors import BadInput

DATABASE_URL = "TENURE_DATABASE_URL"
_LOCK_WAIT = 60
_WRITERS_LOCK = int.from_bytes(b"tenure")
_COMPILED: LRUCache[Any, Any] = LRUCache(1000)


@dataclass(frozen=True, slots=True)
class Database:
    """`read` and `write` are the statements that open each kind of transaction."""

    engine: Engine
    name: str
    read: str
    write: str


@cache
def _sqlite_dialect() -> Dialect:
    """SQLAlchemy reuses a compiled statement only with the dialect that compiled it."""
    engine = create_engine("sqlite://", poolclass=NullPool)
    engine.connect().close()  # at which a dialect learns what this SQLite can do
    return engine.dialect


def sqlite(path: Path) -> Database:
    file = path.absolute()

    def connect() -> Any:
        connection = sqlite3.connect(
            file, timeout=_LOCK_WAIT, isolation_level=None, check_same_thread=False
        )
        # Switching does not wait for a lock. It lasts, so whoever holds the lock has done it.
        with suppress(sqlite3.OperationalError):
            connection.execute("PRAGMA journal_mode = WAL")
        # FULL, because a power cut must not undo the record that a payment was started.
        connection.execute("PRAGMA synchronous = FULL")
        connection.execute("PRAGMA foreign_keys = ON")
        return connection

    dialect, url = _sqlite_dialect(), URL.create("sqlite", database=str(file))
    # The latest connection first, since its cache of pages is lost when another one writes.
    pool = QueuePool(connect, max_overflow=-1, use_lifo=True, dialect=dialect)
    engine = Engine(pool, dialect, url, execution_options={"compiled_cache": _COMPILED})
    return Database(engine, str(path.parent), "BEGIN", "BEGIN IMMEDIATE")


def postgresql(url: str) -> Database:
    """Nothing that is said of it holds the URL, which may have a password in it."""
    try:
        import psycopg
        from psycopg.conninfo import conninfo_to_dict
    except ImportError:
        raise BadInput(
            f"{DATABASE_URL} is set, and PostgreSQL's driver is not installed",
            next='in a clone of Tenure: pip install ".[postgres]"',
        ) from None
    try:
        if not url.startswith(("postgresql://", "postgres://")):
            raise psycopg.ProgrammingError
        given = conninfo_to_dict(url)
    except psycopg.ProgrammingError:
        raise BadInput(f"{DATABASE_URL} must read postgresql://USER:PASSWORD@HOST/NAME") from None
    settings = {"connect_timeout": 10, "client_encoding": "utf8", **given}
    engine = create_engine("postgresql+psycopg://", connect_args=settings, pool_pre_ping=True)
    # A client that is cut off while it holds the writers' lock must not hold it for ever.
    waits = ", ".join(
        f"set_config('{name}', '{_LOCK_WAIT}s', true)"
        for name in ("lock_timeout", "idle_in_transaction_session_timeout")
    )
    return Database(
        engine,
        f"the PostgreSQL database {given.get('dbname', '')}".strip(),
        "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY",
        f"SELECT {waits}, pg_advisory_xact_lock({_WRITERS_LOCK})",
    )


def configured_url() -> str | None:
    """SQLAlchemy's way to name the driver, as in postgresql+psycopg://, is taken too."""
    return re.sub(r"^(postgres\w*)\+\w+", r"\1", os.environ.get(DATABASE_URL, "").strip()) or None
