"""Copying one store into another, table by table as the schema lists them."""

from collections.abc import Iterator, Sequence
from typing import Any

from sqlalchemy import Connection, Row, Table, func, select

from tenure.core.errors import BadInput, Unreachable
from tenure.core.values import digest
from tenure.store import tables

_ROWS_AT_ONCE = 200
_Rows = Sequence[Row[*tuple[Any, ...]]]


def copy(source: Connection, target: Connection) -> dict[str, int]:
    """Gives each table's number of rows, once the target has been read back and found equal."""
    ordered = tables.metadata.sorted_tables
    if used := [table.name for table in ordered if target.execute(select(table).limit(1)).first()]:
        raise BadInput(
            f"the PostgreSQL database is not empty: it has {', '.join(used)}",
            next="make a new database, and name it in TENURE_DATABASE_URL",
        )
    counts = {}
    for table in ordered:
        sent = _Sum()
        for rows in _read(source, table):
            target.execute(table.insert(), [row._asdict() for row in rows])
            sent.add(rows)
        arrived = _Sum()
        for rows in _read(target, table):
            arrived.add(rows)
        if (sent.rows, sent.hash) != (arrived.rows, arrived.hash):
            raise Unreachable(
                f"nothing was copied: the {sent.rows:,} rows of {table.name} did not read back "
                f"the same ({arrived.rows:,} arrived)"
            )
        if (serial := table.autoincrement_column) is not None:
            sequence = func.pg_get_serial_sequence(table.name, serial.name)
            target.execute(select(func.setval(sequence, func.max(serial))))
        counts[table.name] = sent.rows
    return counts


def _read(db: Connection, table: Table) -> Iterator[_Rows]:
    return db.execute(select(table).execution_options(yield_per=_ROWS_AT_ONCE)).partitions()


class _Sum:
    """A count and a hash of rows, in whatever order they come."""

    rows = hash = 0

    def add(self, rows: _Rows) -> None:
        self.rows += len(rows)
        self.hash += sum(int(digest(tuple(row)), 16) for row in rows)
