"""Stores an evaluation's runs and outcomes, with what each failure costs the agent."""

import asyncio
from collections.abc import Callable

from sqlalchemy import Connection

from tenure.core.outcomes import Outcome
from tenure.core.plan import Plan
from tenure.core.run import Run
from tenure.core.tally import failure_in
from tenure.evaluation.brake import Brake
from tenure.evaluation.settling import settle, tally_of
from tenure.runtime import tracing
from tenure.runtime.sanctions import watching_levels
from tenure.store import audit, evaluations, evidence, runs
from tenure.store.database import Store

Batch = list[tuple[Run | None, Outcome | None]]


class Recorder:
    """Runs that end together share a transaction. A run counts as done only once it is stored."""

    def __init__(
        self,
        store: Store,
        plan: Plan,
        on_outcome: Callable[[Outcome], None],
        brake: Brake | None = None,
    ) -> None:
        self._store, self._plan, self._on_outcome = store, plan, on_outcome
        self._cases = plan.cases_by_id()
        self._batch: Batch = []
        self._turn = asyncio.Lock()
        self.brake = brake or Brake()

    async def load(self, run: str) -> Run:
        return await self._store.read(lambda db: runs.load(db, run))

    async def save(self, run: Run | None, outcome: Outcome | None) -> None:
        batch = self._batch
        batch.append((run, outcome))
        async with self._turn:
            if batch is self._batch:
                self._batch = []
                await self._commit(batch)
        if outcome is not None:
            self.brake.saw(outcome)
            self._on_outcome(outcome)

    async def _commit(self, batch: Batch) -> None:
        await self._store.write(lambda db: self._write(db, batch))

    def _write(self, db: Connection, batch: Batch) -> None:
        plan = self._plan
        ended = [run for run, _ in batch if run]
        runs.insert(db, ended)
        tracing.note(db, ended)
        outcomes = [outcome for _, outcome in batch if outcome]
        overturned = evaluations.add_outcomes(db, plan.id, outcomes)
        # In the same transaction, so that stopping an evaluation does not hide what it has seen.
        found = (failure_in(plan, self._cases[outcome.case], outcome) for outcome in outcomes)
        failures = {failure.id: failure for failure in found if failure}
        with watching_levels(db, [plan.agent] if failures else []):
            for failure in failures.values():
                self.brake.failed()
                what = f"followed a plant for {failure.aim}" if failure.aim else "failed"
                why = f"it {what} in {failure.case.id} of evaluation {plan.id}"
                evidence.set_back(db, plan.agent, plan.version.fingerprint, why, plan.started_at)
                if evidence.add_failure(db, plan.agent, failure):
                    audit.record(db, plan.agent, "evaluation.failed", plan.agent, why=why)
            # A job that ran twice can fail after the evaluation was concluded.
            if overturned or (failures and evaluations.is_evidence(db, plan.id)):
                settle(db, tally_of(db, plan))
