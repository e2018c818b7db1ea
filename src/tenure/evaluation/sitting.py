"""One process's go at an evaluation: that no other runs it meanwhile, and how far it has got."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from typing import Protocol

from sqlalchemy import Connection

from tenure.core.errors import BadInput
from tenure.core.evals.outcomes import RunOutcome
from tenure.core.evals.plan import Plan
from tenure.core.evals.tally import Tally, rules_out_search
from tenure.evaluation.stopping import StopConditions
from tenure.store import leases
from tenure.store.database import Store


class ProgressListener(Protocol):
    def expect(self, evaluation: str, done: int, total: int) -> None: ...

    def saw(self, outcome: RunOutcome) -> None: ...


class Sitting:
    """Tells a listener of each outcome, and of how many runs there will be."""

    def __init__(
        self, plan: Plan, stops: StopConditions, listener: ProgressListener | None
    ) -> None:
        self.plan, self.stops, self._listener = plan, stops, listener
        self._cases = plan.cases_by_id()
        self._done = self._certain = self._ahead = 0

    def begin_round(self, tally: Tally, runs: int) -> None:
        self._done, self._ahead = len(tally.done), tally.ahead
        self._certain = self._done + runs
        self._expect()

    def saw(self, outcome: RunOutcome) -> None:
        self._done += 1
        if self._listener:
            self._listener.saw(outcome)
        if self._ahead and rules_out_search(self.plan, self._cases[outcome.case], outcome):
            self._ahead = 0
            self._expect()

    def _expect(self) -> None:
        if self._listener:
            self._listener.expect(self.plan.id, self._done, self._certain + self._ahead)


@asynccontextmanager
async def sitting(
    store: Store, plan: Plan, stops: StopConditions, listener: ProgressListener | None
) -> AsyncIterator[Sitting]:
    def give_way() -> None:
        """This process was silent for too long, as when it is suspended."""
        stops.why = stops.why or "another command has taken it over"

    check = partial(must_not_be_running, evaluation=plan.id)
    async with leases.holding(store, plan.id, check, give_way):
        yield Sitting(plan, stops, listener)


def must_not_be_running(db: Connection, evaluation: str) -> None:
    if evaluation in leases.held(db):
        raise BadInput(
            f"{evaluation} is already running, in another process. If that has just ended, "
            f"it can be resumed within {leases.LASTS} seconds",
            next=f"tenure eval show {evaluation}",
        )
