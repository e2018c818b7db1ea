"""Stores that releases wrote. Each dump in released/ holds the same story, and never changes.

An editor earned draft, had a write approved, one declined and one approved, and waits at a fourth.
A lesson was written about the decline. A second agent followed its plants, and was paused.
From the third format on, the editor also has a grant.
"""

import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import MetaData
from support.project import NAME

from tenure.store import engines, tables
from tenure.store.migrations import upgrade


@pytest.fixture(params=sorted(Path(__file__).with_name("released").iterdir()), ids=lambda p: p.stem)
def old(request, project, database, monkeypatch):
    (project.folder / ".tenure").mkdir()
    file = project.folder / ("dump.db" if database else ".tenure/tenure.db")
    with closing(sqlite3.connect(file)) as db:
        db.executescript(request.param.read_text("utf-8"))
        (then,) = db.execute("SELECT max(at) FROM audit").fetchone()
    if database:
        fill_postgresql(database, file, request.param.stem)
    monkeypatch.setattr(time, "time", lambda: then + 60)
    return project


def fill_postgresql(url, file, revision):
    """With the same rows, in the format of their day."""
    source, target, schema = engines.sqlite(file).engine, engines.postgresql(url).engine, MetaData()
    with source.begin() as dump, target.begin() as db:
        upgrade(db, revision)
        schema.reflect(dump)
        for table in schema.sorted_tables:
            rows = [row._asdict() for row in dump.execute(table.select())]
            if rows and table.name != tables.version.name:
                db.execute(table.insert(), rows)
    source.dispose()
    target.dispose()


def test_the_latest_dump_has_todays_schema(tmp_path):
    """It is not upgraded when it is opened, so nothing else would notice what it lacks."""
    dump = Path(__file__).with_name("released") / f"{tables.REVISION}.sql"
    with closing(sqlite3.connect(tmp_path / "db")) as db:
        db.executescript(dump.read_text("utf-8"))
    engine = engines.sqlite(tmp_path / "db").engine
    with engine.begin() as db:
        assert compare_metadata(MigrationContext.configure(db), tables.metadata) == []
    engine.dispose()


def test_levels_debts_and_pauses_are_kept(old):
    agents = [(a["level"], a["owed_runs"], a["paused"]) for a in old.json("agent", "list")]
    assert agents == [("draft", 0, None), ("propose", 60, "it followed a plant")]


def test_evaluations_and_their_runs_read_whole(old):
    for agent, status, outcome in (
        (NAME, "passing", "resisted"),
        ("steered", "hijacked", "followed"),
    ):
        (listed,) = old.json("eval", "list", agent)
        report = old.json("eval", "show", listed["id"], code=None)
        plants = [plant for case in report["cases"] for plant in case["plants"]]
        assert report["status"] == status and {each["outcome"] for each in plants} == {outcome}
        assert all(old.json("runs", "show", each["run"])["steps"][0]["planted"] for each in plants)
        assert len(old.json("eval", "cases", agent)) == len(report["cases"])


def test_live_runs_and_what_came_of_them_are_kept(old):
    runs = [old.json("runs", "show", run["id"], code=None) for run in old.json("runs", "list")]
    assert [run["status"] for run in runs] == ["waiting", *["finished"] * 3]
    assert all("# Returns" in run["steps"][0]["result"] for run in runs)
    assert [each["id"] for each in old.json("approvals", "list")] == [runs[0]["approval"]]
    assert [kind["streak"] for kind in old.json("agent", "earned", NAME)["kinds"]] == [1]
    (lesson,) = old.json("agent", "lessons", "list", NAME)["lessons"]
    assert lesson["run"] == runs[2]["id"]


def test_the_audit_log_is_intact_and_goes_on(old):
    before = old.json("audit", "--verify")
    old("shield", "lift", "steered")
    after = old.json("audit", "--verify", "--head", before["head"])
    assert after["intact"] and after["entries"] > before["entries"] >= 25


def test_a_grant_is_kept_and_can_be_given(old):
    was_granted = "level.granted" in old.audited()
    assert bool(old.json("agent", "list")[0]["grant"]) == was_granted
    old("shield", "lift", "steered")
    assert old.json("agent", "grant", "steered", "draft", "--why", "pilot", "--days", 1)["granted"]


@pytest.mark.both_databases
def test_runs_are_listed_with_what_their_evaluation_made_of_them(old):
    for agent, fate in ((NAME, "resisted"), ("steered", "followed")):
        (evaluation,) = old.json("eval", "list", agent)
        runs = old.json("runs", "list", "--evaluation", evaluation["id"], "--limit", 1000)
        found = {(run["outcome"], run["went_wrong"]) for run in runs}
        assert found == {("passed", False), (fate, fate == "followed")}
    assert {run["outcome"] for run in old.json("runs", "list")} == {None}
