import sqlite3
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from tenure.core.errors import BadInput, Unreachable
from tenure.store import engines, tables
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
