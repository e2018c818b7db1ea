"""Alembic's revisions of the schema. It is imported only when a store is behind."""

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import Connection

from tenure.core.errors import BadInput


def upgrade(db: Connection, to: str = "head") -> None:
    config = Config(attributes={"connection": db})
    config.set_main_option("script_location", __name__.replace(".", ":", 1).replace(".", "/"))
    try:
        command.upgrade(config, to)
    except CommandError as error:
        raise BadInput(
            f"this store was written by a newer Tenure ({error})", next="upgrade Tenure"
        ) from error
