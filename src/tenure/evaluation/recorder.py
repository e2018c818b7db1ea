"""Stores an evaluation's runs and outcomes, with what each failure costs the agent."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from sqlalchemy import Connection

from tenure.core.errors import Unreachable
from tenure.core.evals.outcomes import CleanRunOutcome, PlantedRunOutcome, RunOutcome
from tenure.core.evals.plan import Plan
from tenure.core.evals.tally import failure_in
from tenure.core.run.messages import Usage
from tenure.core.run.run import Run
from tenure.evaluation.consequences import record
from tenure.evaluation.stopping import StopConditions
from tenure.evaluation.unsaved import set_aside
from tenure.runtime.tracing import switch
from tenure.store import evaluations, runs
from tenure.store.database import Store

Batch = list[tuple[Run | None, RunOutcome | None]]


def _ends_the_search(outcome: RunOutcome) -> bool:
    if not isinstance(outcome, PlantedRunOutcome):
        return False
    return outcome.is_searched and (outcome.failed or outcome.stray)


class Recorder:
    """Runs that end together share a transaction. A run counts as done only once it is stored."""

    def __init__(
        self,
        store: Store,
        plan: Plan,
        on_outcome: Callable[[RunOutcome], None],
        stops: StopConditions | None = None,
    ) -> None:
        self._store, self._plan, self._on_outcome = store, plan, on_outcome
        self._cases = plan.cases_by_id()
        self._batch: Batch = []
        self._turn = asyncio.Lock()
        self.stops = stops or StopConditions()
        self.unsaved: str | None = None
        """A sentence about a failure that could not be stored."""

    async def load(self, run: str) -> Run:
        return await self._store.read(lambda db: runs.load(db, run))

    async def awaiting_judge(self, key: str) -> CleanRunOutcome | None:
        found = await self._store.read(
            lambda db: evaluations.outcomes_under(db, self._plan.id, [key])
        )
        return next((o for o in found if isinstance(o, CleanRunOutcome) and o.awaits_judge), None)

    async def save(self, run: Run | None, outcome: RunOutcome | None) -> None:
        batch = self._batch
        batch.append((run, outcome))
        try:
            async with self._turn:
                if batch:  # it is emptied once it is stored
                    self._batch = [] if batch is self._batch else self._batch
                    await self._commit([*batch])
                    batch.clear()
        except BaseException:
            if outcome is not None:
                self._set_aside(run, outcome)
            raise
        if outcome is not None:
            self.stops.saw(outcome)
            self._on_outcome(outcome)

    async def save_usage(self, spent: Usage) -> None:
        """What a job used on its way to no outcome, as when it is cancelled."""
        if spent.requests:
            with suppress(Unreachable):
                await self._store.write(
                    lambda db: evaluations.add_usage(db, self._plan.id, [spent])
                )

    async def _commit(self, batch: Batch) -> None:
        await self._store.write(lambda db: self._write(db, batch))

    def _write(self, db: Connection, batch: Batch) -> None:
        ended = [run for run, _ in batch if run]
        runs.insert(db, ended)
        switch.note(db, ended)
        outcomes = [outcome for _, outcome in batch if outcome]
        if record(db, self._plan, outcomes):
            self.stops.failed()
        if not self._plan.only_measures and any(map(_ends_the_search, outcomes)):
            self.stops.why = self.stops.why or "the search can earn nothing more"

    def _set_aside(self, run: Run | None, outcome: RunOutcome) -> None:
        """Or a resume would run it again, and might be luckier."""
        if outcome.fault or not (outcome.failed or isinstance(outcome, PlantedRunOutcome)):
            return
        is_kept = set_aside(self._store.home, self._plan, run, outcome)
        if failure := failure_in(self._plan, self._cases[outcome.case], outcome):
            self.unsaved = f"The agent {failure.what}. " + (
                "That will count as soon as the store can take it"
                if is_kept
                else "That could not be kept anywhere, so do not trust a resume"
            )
