"""What the queries share."""

from typing import Any

from sqlalchemy import Connection, Table


def put(db: Connection, table: Table, **values: Any) -> bool:
    """Replace the row with this key, or insert it and say so. Writers take turns: no race."""
    key = [column == values[column.name] for column in table.primary_key]
    if db.execute(table.update().where(*key).values(values)).rowcount:
        return False
    db.execute(table.insert().values(values))
    return True


def searchable(text: str) -> str:
    """PostgreSQL's text cannot hold a NUL. The `data` column keeps the text whole."""
    return text.replace("\0", "\N{REPLACEMENT CHARACTER}")
