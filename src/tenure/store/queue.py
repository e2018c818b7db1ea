"""The queue between a command and its workers. Nothing in it is a record: it may be dropped.

It is Procrastinate's tables and one of ours, in a PostgreSQL schema of their own. A *sitting* is
one command's go at an evaluation, and a *delivery* is one job's key on its way to a worker.
"""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

from procrastinate import App, SyncPsycopgConnector
from procrastinate.exceptions import ConnectorException
from procrastinate.jobs import Job, Status
from procrastinate.schema import SchemaManager
from sqlalchemy import Connection, CursorResult, text

from tenure.core.errors import Unreachable
from tenure.core.values import digest

TASK = "execute"
HEARTBEAT, SILENCE = 1, 6
"""Seconds between a worker's signs of life, and without one before it is taken for dead."""

_SITTINGS = """CREATE TABLE sittings (
    id text PRIMARY KEY,
    evaluation text NOT NULL UNIQUE,
    data text NOT NULL,
    heard_at timestamptz NOT NULL DEFAULT now()
)"""
_ALIVE = f"""SELECT id FROM {{queue}}.procrastinate_workers
    WHERE last_heartbeat > now() - interval '{SILENCE}s'
"""


@dataclass(frozen=True, slots=True)
class Delivery:
    id: int
    key: str
    status: Status

    @property
    def is_over(self) -> bool:
        return self.status not in (Status.TODO, Status.DOING)


class Queue:
    def __init__(self, db: Connection) -> None:
        """Makes the schema on first use, so `db` must be writing."""
        self.schema = "tenure_queue_" + "_".join(version("procrastinate").split(".")[:3])
        if (own := db.scalar(text("SELECT current_schema()"))) != "public":
            self.schema += f"_{digest(own)[:8]}"  # stores that share a database share no workers
        self._jobs = App(connector=SyncPsycopgConnector()).job_manager
        if db.scalar(text("SELECT to_regnamespace(:name)"), {"name": self.schema}) is None:
            self._run(db, "CREATE SCHEMA {queue}")
            with self._inside(db):
                for script in (SchemaManager.get_schema(), _SITTINGS):
                    db.exec_driver_sql(script, execution_options={"no_parameters": True})

    def open(self, db: Connection, sitting: str, evaluation: str, data: str) -> None:
        """It takes the place of any other sitting of this evaluation."""
        gone = "evaluation = :evaluation OR heard_at < now() - interval '7 days'"
        self._run(db, f"DELETE FROM {{queue}}.sittings WHERE {gone}", evaluation=evaluation)
        values = {"id": sitting, "evaluation": evaluation, "data": data}
        self._run(db, "INSERT INTO {queue}.sittings VALUES (:id, :evaluation, :data)", **values)
        self._sweep(db)

    def close(self, db: Connection, sitting: str) -> None:
        self._run(db, "DELETE FROM {queue}.sittings WHERE id = :id", id=sitting)
        self._sweep(db)

    def sitting(self, db: Connection, sitting: str) -> str | None:
        found = self._run(db, "SELECT data FROM {queue}.sittings WHERE id = :id", id=sitting)
        return found.scalar()

    def update(self, db: Connection, sitting: str, data: str) -> None:
        change = "UPDATE {queue}.sittings SET data = :data, heard_at = now() WHERE id = :id"
        self._run(db, change, id=sitting, data=data)

    def send(self, db: Connection, sitting: str, evaluation: str, keys: Sequence[str]) -> None:
        """The lock makes a job wait for an earlier delivery of itself that is still under way."""
        jobs = [
            Job(
                queue=sitting,
                lock=f"{evaluation}/{key}",
                queueing_lock=None,
                task_name=TASK,
                task_kwargs={"evaluation": evaluation, "key": key},
            )
            for key in keys
        ]
        try:
            with self._inside(db):
                self._jobs.batch_defer_jobs(jobs, connection=db.connection.driver_connection)
        except ConnectorException as error:
            db.invalidate()
            cause = str(error.__cause__).partition("\n")[0]
            raise Unreachable(f"the workers' queue cannot be used: {cause}") from error

    def deliveries(self, db: Connection, sitting: str) -> list[Delivery]:
        query = "SELECT id, args->>'key', status FROM {queue}.procrastinate_jobs"
        rows = self._run(db, f"{query} WHERE queue_name = :sitting", sitting=sitting)
        return [Delivery(number, key, Status(status)) for number, key, status in rows]

    def held_by(self, db: Connection, worker: int | None) -> set[int]:
        query = "SELECT id FROM {queue}.procrastinate_jobs WHERE status = 'doing'"
        return set(self._run(db, f"{query} AND worker_id = :worker", worker=worker).scalars())

    def stranded(self, db: Connection) -> list[int]:
        """What dead workers hold. Just after a restart, none has had the time to be heard."""
        query = f"""SELECT id FROM {{queue}}.procrastinate_jobs
            WHERE status = 'doing' AND (worker_id IS NULL OR worker_id NOT IN ({_ALIVE})
                AND pg_postmaster_start_time() < now() - interval '{SILENCE}s')"""
        return list(self._run(db, query).scalars())

    def workers(self, db: Connection) -> int:
        return len(self._run(db, _ALIVE).all())

    def forget(self, db: Connection, deliveries: Collection[int]) -> None:
        change = "DELETE FROM {queue}.procrastinate_jobs WHERE id = ANY(:ids)"
        with self._inside(db):
            self._run(db, change, ids=list(deliveries))

    def _sweep(self, db: Connection) -> None:
        query = """SELECT id FROM {queue}.procrastinate_jobs
            WHERE status <> 'doing' AND queue_name NOT IN (SELECT id FROM {queue}.sittings)
            FOR UPDATE"""
        self.forget(db, self._run(db, query).scalars().all())

    @contextmanager
    def _inside(self, db: Connection) -> Iterator[None]:
        """Procrastinate's functions and triggers name no schema."""
        self._run(db, "SET LOCAL search_path = {queue}")
        yield
        self._run(db, "SET LOCAL search_path TO DEFAULT")

    def _run(
        self, db: Connection, statement: str, **values: object
    ) -> CursorResult[*tuple[Any, ...]]:
        return db.execute(text(statement.format(queue=self.schema)), values)
