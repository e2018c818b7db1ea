"""One live run's way to the store. A verdict is committed with the authority that it rests on."""

import asyncio
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

from sqlalchemy import Connection

from tenure.core.errors import Unreachable
from tenure.core.gate.decide import Allow, Authority
from tenure.core.gate.streaks import ActionKind
from tenure.core.run.events import REQUEST_LASTS, Driver, Event
from tenure.core.run.run import Run
from tenure.runtime.agent import Agent
from tenure.runtime.live.authority import authority
from tenure.runtime.live.consequences import extend
from tenure.runtime.live.granting import note_time
from tenure.store import evidence, runs, watches
from tenure.store.database import Store

Events = Callable[[Connection], list[Event]]


class RunWriter:
    """`above` is the writer of the run that delegated. A `process_bound` run has a browser.

    `first` begins each transaction, in place of reading what others have added to the run.
    """

    def __init__(
        self,
        store: Store,
        run: Run,
        agent: Agent,
        above: "RunWriter | None",
        first: Callable[[Connection], None] | None = None,
    ) -> None:
        self.store, self.run, self.above, self._first = store, run, above, first
        self.process_bound: bool = not run.head.client_makes_calls and (
            agent.declaration.has_browser or bool(above and above.process_bound)
        )
        self._agent = agent
        self._lost: Unreachable | None = None
        # A cancelled task leaves its transaction's thread running.
        self._lock = threading.Lock()

    def authority(self, db: Connection, kind: ActionKind | None = None) -> Authority:
        head, mismatch = self.run.head, self.run.mismatch
        is_other = head.other_client or mismatch is not None
        own = authority(db, self._agent, head.driver, kind, other_client=is_other)
        if mismatch and own.capped:
            own = replace(own, capped=f". Not as evaluated: {', '.join(mismatch.parts)}")
        if head.watched and not (own.halt or watches.is_watched(db, head.agent)):
            own = replace(own, halt=f"watch mode has ended for {head.agent}. Ask again")
        if self.run.taint.run_approvals.in_force:
            since = max(time.time() - REQUEST_LASTS, self._set_back_at(db))
            own = replace(own, snapshot=self._agent.snapshot_id, approved_since=since)
        return own.under(self.above.authority(db)) if self.above else own

    def _set_back_at(self, db: Connection) -> float:
        """When this agent, or one above it, was last paused, flagged or found to have regressed."""
        last = evidence.last_setback(db, self._agent.name, self._agent.fingerprint)
        return max(last.at if last else 0, self.above._set_back_at(db) if self.above else 0)

    async def rule(
        self, judge: Callable[[Authority], list[Event]], kind: ActionKind | None
    ) -> None:
        def judged(db: Connection) -> list[Event]:
            self._share_spending(db, kind)
            note_time(db)
            return judge(self.authority(db, kind))

        await self.commit(judged)

    async def catch_up(self) -> None:
        await self.commit(lambda _: [], catch_up=True)

    async def commit(self, events: Events, *, catch_up: bool = False) -> None:
        """Others add to an external run while it goes on. Any other has one writer at a time."""

        def transact() -> None:
            with self._lock, self.store.writing() as db:
                if self._first:
                    self._first(db)
                elif catch_up or self._has_other_writers:
                    runs.catch_up(db, self.run)
                extend(db, self.run, events(db), process_bound=self.process_bound)

        if self._lost:
            raise self._lost
        had = len(self.run.events)
        try:
            await asyncio.to_thread(transact)
        except Unreachable as fault:
            if len(self.run.events) > had:  # the run is now ahead of its record, and cannot go on
                fault.next, self._lost = f"tenure runs show {self.run.id}", fault
            raise

    @property
    def _has_other_writers(self) -> bool:
        """An approver, or the gateway through which the run's own entry asks its model."""
        run = self.run
        is_on_the_wire = run.head.client_makes_calls and self._agent.runs_own_tools
        return is_on_the_wire or (run.head.driver is Driver.EXTERNAL and run.has_asked)

    def _share_spending(self, db: Connection, kind: ActionKind | None) -> None:
        """An external agent goes on while its delegate waits, so both may have spent since."""
        run, rule = self.run, kind and self._agent.declaration.tools.get(kind.tool)
        is_capped = rule and rule.standing and rule.standing.capped
        if is_capped and (run.head.parent or any(step.delegated for step in run.steps)):
            run.taint.spent = dict(_spent_under(db, run.root, run.taint.spent_earlier))


def _spent_under(db: Connection, root: str, earlier: dict[str, float]) -> dict[str, float]:
    """What standing approvals have let through, in a run, its delegates and `earlier` turns."""
    spent: dict[str, float] = defaultdict(float, earlier)
    left = [root]
    while left:
        for step in runs.load(db, left.pop()).steps:
            if step.delegated:
                left.append(step.delegated.run)
            elif step.started and isinstance(step.verdict, Allow):
                for slot, amount in step.verdict.spends.items():
                    spent[slot] += amount
    return spent
