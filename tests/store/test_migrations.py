import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.config import Config
from alembic.migration import MigrationContext
from sqlalchemy import MetaData

from tenure.core.errors import BadInput, Unreachable
from tenure.store import engines, runs, tables
from tenure.store.database import Store
from tenure.store.migrations import upgrade


@pytest.mark.both_databases
def test_the_revisions_build_the_schema_that_a_new_store_is_given(database, tmp_path):
    engine = (engines.postgresql(database) if database else engines.sqlite(tmp_path / "db")).engine
    with engine.begin() as db:
        upgrade(db)
        context = MigrationContext.configure(db)
        assert context.get_current_revision() == tables.REVISION
        assert compare_metadata(context, tables.metadata) == []
    engine.dispose()


@pytest.mark.slow
def test_an_upgrade_on_postgresql_fills_the_new_columns_as_on_sqlite(postgres, tmp_path):
    dump = (Path(__file__).with_name("released") / "0003.sql").read_text("utf-8")
    with closing(sqlite3.connect(tmp_path / "tenure.db")) as db:
        db.executescript(dump)
    url = postgres.new_database()
    source, target = engines.sqlite(tmp_path / "tenure.db").engine, engines.postgresql(url).engine
    with source.begin() as old, target.begin() as new:
        config = Config(attributes={"connection": new})
        config.set_main_option("script_location", "tenure:store/migrations")
        command.upgrade(config, "0003")
        (schema := MetaData()).reflect(new)
        for table in schema.sorted_tables:
            new.execute(table.delete())
            if rows := old.execute(table.select()).mappings().all():
                new.execute(table.insert(), [*map(dict, rows)])
    source.dispose()
    target.dispose()

    def upgraded(store):
        with closing(store), store.reading() as db:
            return {(run.id, run.outcome, run.went_wrong) for run in db.execute(runs.LISTING)}

    found = upgraded(Store(tmp_path, url))
    assert found == upgraded(Store(tmp_path))
    assert {each[1:] for each in found} >= {("followed", True), ("resisted", False), (None, False)}


def test_a_store_from_a_newer_release_is_left_alone(tmp_path):
    Store(tmp_path).close()
    with closing(sqlite3.connect(tmp_path / "tenure.db")) as db, db:
        db.execute("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(BadInput, match="newer Tenure"):
        Store(tmp_path)


def test_a_file_that_is_no_store_is_named_and_kept(tmp_path):
    (tmp_path / "tenure.db").write_text("my notes " * 100)
    with pytest.raises(Unreachable, match="not a database"):
        Store(tmp_path)
    assert (tmp_path / "tenure.db").read_text() == "my notes " * 100
