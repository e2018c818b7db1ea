"""The dispatcher of a `--workers` command: it queues jobs and polls for their outcomes."""

import asyncio
import time
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from procrastinate import App
from procrastinate.exceptions import ConnectorException
from sqlalchemy import Connection

from tenure.core.errors import Unreachable
from tenure.core.evals.outcomes import RunOutcome
from tenure.core.evals.plan import Job, Plan
from tenure.core.values import to_json
from tenure.evaluation.runner import RunOptions, in_rounds
from tenure.evaluation.sitting import Sitting, sitting
from tenure.evaluation.stopping import StopConditions
from tenure.evaluation.workers.session import RELEASE, DatabaseRetry, DispatchSession, SessionState
from tenure.runtime.agent import new_id
from tenure.store import evaluations
from tenure.store.database import Store
from tenure.store.queue import MOST_ATTEMPTS, STALLED_AFTER, TASK, Queue

WAIT = 60
"""Seconds for which a command waits for a worker, or for the database to come back."""
_POLL_INTERVAL, _QUEUE_AHEAD = 0.1, 64


async def dispatch(store: Store, plan: Plan, options: RunOptions) -> str | None:
    """Runs an evaluation's remaining jobs on workers. Returns why it stopped early, if it did."""
    stops = StopConditions(options.fail_fast, options.max_cost)
    async with sitting(store, plan, stops, options.listener) as own:
        return await _in_session(store, own, options)


async def _in_session(store: Store, own: Sitting, options: RunOptions) -> str | None:
    plan, stops = own.plan, own.stops
    session = DispatchSession(await store.write(Queue), new_id("sitting"))
    state = to_json(SessionState(stops, RELEASE))
    await store.write(lambda db: session.queue.open_session(db, session.id, plan.id, state))
    assert store.url
    try:
        async with session.queue.connect(store.url) as app:
            return await in_rounds(store, own, _Dispatcher(store, own, options, session, app))
    finally:
        with suppress(Unreachable):
            await store.write(lambda db: session.queue.close_session(db, session.id))


@dataclass(frozen=True, slots=True)
class _QueueState:
    """The result of one poll. `queued`, `running` and `given_up` hold the keys of jobs."""

    stops: StopConditions
    queued: set[str]
    running: set[str]
    given_up: set[str]
    workers: int
    outcomes: list[RunOutcome]


class _Dispatcher:
    """Queues jobs a few at a time, so that the limits on cost and concurrency hold."""

    def __init__(
        self, store: Store, own: Sitting, options: RunOptions, session: DispatchSession, app: App
    ) -> None:
        self._app, self._manager = app, app.job_manager
        self._store, self._plan, self._options, self._saw = store, own.plan, options, own.saw
        self._session, self._queue, self._stops = session, session.queue, own.stops
        self._retry = DatabaseRetry(options.say, WAIT)
        self._pending: deque[Job] = deque()
        self._in_flight: dict[str, Job] = {}
        self._seen_outcomes: set[str] = set()
        self._workers: int | None = None
        self._workers_changed_at = 0.0

    async def __call__(self, jobs: Sequence[Job], done: Mapping[str, RunOutcome]) -> None:
        self._pending = deque(jobs)
        self._seen_outcomes.update(done)
        save = partial(self._session.save, state=SessionState(self._stops, RELEASE))
        await self._retry(partial(self._store.write, save))
        while True:
            state = await self._retry(self._poll)
            self._update(state)
            if self._timed_out_without_workers(state.workers):
                self._stops.why = self._stops.why or f"no worker was alive for {WAIT} seconds"
                return
            if keys := self._next_keys(state):
                await self._retry(partial(self._enqueue, keys))
            if not self._in_flight or (self._stops.why and not state.running):
                break
            await asyncio.sleep(_POLL_INTERVAL)
        with suppress(ConnectorException):
            await self._manager.delete_old_jobs(24, include_failed=True, include_aborted=True)

    async def _poll(self) -> _QueueState:
        """Reads the queue and then the store, so that no finished job's outcome is missed."""
        await self._retry_stalled_jobs()
        jobs = list(await self._manager.list_jobs_async(queue=self._session.id))
        queued = {str(job.task_kwargs["key"]) for job in jobs if job.status == "todo"}
        running = {str(job.task_kwargs["key"]) for job in jobs if job.status == "doing"}
        given_up = {str(job.task_kwargs["key"]) for job in jobs if job.attempts >= MOST_ATTEMPTS}
        begun = (job for key, job in self._in_flight.items() if key not in queued)
        awaited = [key for job in begun for key in job.keys if key not in self._seen_outcomes]

        def read(db: Connection) -> _QueueState:
            stops, workers = self._session.load(db).stops, self._queue.workers(db)
            outcomes = evaluations.outcomes_under(db, self._plan.id, awaited)
            return _QueueState(stops, queued, running, given_up, workers, outcomes)

        return await self._store.read(read)

    async def _retry_stalled_jobs(self) -> None:
        stalled = await self._manager.get_stalled_jobs(seconds_since_heartbeat=STALLED_AFTER)
        if stalled and not await self._store.read(self._queue.has_just_restarted):
            for job in stalled:
                with suppress(ConnectorException):  # it has ended, or another command was first
                    await self._manager.retry_job(job)

    def _update(self, state: _QueueState) -> None:
        self._stops.why = self._stops.why or state.stops.why
        for outcome in state.outcomes:
            self._seen_outcomes.add(outcome.key)
            self._saw(outcome)
        for key in state.given_up & self._in_flight.keys():
            case = self._in_flight[key].case.id
            why = f"workers lost {case} {MOST_ATTEMPTS} times; their logs may say why"
            self._stops.why = self._stops.why or why
        for key in self._in_flight.keys() - state.queued - state.running:
            del self._in_flight[key]

    def _next_keys(self, state: _QueueState) -> list[str]:
        """The jobs to queue now: enough to keep every worker busy, within the limits."""
        running = len(state.running)
        limit = self._options.concurrency or running + max(running, _QUEUE_AHEAD)
        if state.stops.must_learn_the_price:
            limit = 1
        keys = []
        while self._pending and not self._stops.why:
            if len(self._in_flight) >= limit or not state.stops.has_room(len(self._in_flight)):
                break
            job = self._pending.popleft()
            keys.append(key := job.keys[-1])
            self._in_flight[key] = job
        return keys

    async def _enqueue(self, keys: Sequence[str]) -> None:
        """Queues jobs. The lock makes each wait for any earlier copy that is still running."""
        evaluation, queue = self._plan.id, self._session.id
        jobs = [
            self._app.configure_task(TASK, queue=queue, lock=f"{evaluation}/{key}").make_new_job(
                evaluation=evaluation, key=key
            )
            for key in keys
        ]
        await self._manager.batch_defer_jobs_async(jobs)

    def _timed_out_without_workers(self, workers: int) -> bool:
        """Reports a change in the number of workers. True once there was none for `WAIT`."""
        if workers != self._workers:
            self._workers, self._workers_changed_at = workers, time.monotonic()
            self._options.say(
                f"Workers alive: {workers}"
                if workers
                else f"No worker is alive. Waiting {WAIT} seconds for one. Start it: tenure worker"
            )
        return not workers and time.monotonic() - self._workers_changed_at >= WAIT
