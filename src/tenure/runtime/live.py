"""The real world: calls are done, and each event is stored before the next thing happens."""

import threading
from collections.abc import Callable

from sqlalchemy import Connection

from tenure.core.action import Result
from tenure.core.declaration import Effect
from tenure.core.events import Driver, Event, Judged, Started
from tenure.core.gate import Authority
from tenure.core.run import Run, Step
from tenure.runtime.agent import Agent
from tenure.runtime.position import position
from tenure.sources.protocol import Prepared, Scope
from tenure.store import agents, approvals, audit, runs
from tenure.store.database import Store
from tenure.store.drafts import StoredDrafts


class LiveWorld:
    """For a run that is already in the store, with all the events that it has."""

    def __init__(self, store: Store, run: Run, agent: Agent) -> None:
        self.scope = Scope(StoredDrafts(store, agent.name), simulated=False)
        self._store, self._run, self._agent = store, run, agent
        # A cancelled task leaves its transaction's thread running.
        self._lock = threading.Lock()

    async def record(self, *events: Event) -> None:
        await self._commit(lambda _: list(events))

    async def rule(self, judge: Callable[[Authority], list[Event]]) -> None:
        await self._commit(lambda db: judge(authority(db, self._agent, self._run.head.driver)))

    async def perform(self, step: Step, prepared: Prepared) -> Result:
        return await prepared.run()

    async def _commit(self, events: Callable[[Connection], list[Event]]) -> None:
        def transact(db: Connection) -> None:
            with self._lock:
                extend(db, self._run, events(db))

        await self._store.write(transact)


def authority(db: Connection, agent: Agent, driver: Driver) -> Authority:
    """A person's own call is not the model's, so what the model earned does not bind it."""
    snapshot = agent.snapshot
    by_person = driver is Driver.PERSON
    level = snapshot.declaration.autonomy if by_person else position(db, snapshot).level
    if agents.snapshot_id(db, agent.name) != agent.snapshot_id:
        return Authority(level, halt="the agent was declared anew while it ran")
    return Authority(level)


def extend(db: Connection, run: Run, events: list[Event]) -> None:
    """Add events to a stored run, with all that follows from them in the store."""
    if not events:
        return
    saved = len(run.events)
    for event in events:
        run.add(event)
    runs.append(db, run, saved)
    for event in events:
        if isinstance(event, Judged | Started):
            _note(db, run, run.steps[event.step], event)


def _note(db: Connection, run: Run, step: Step, event: Judged | Started) -> None:
    agent, about = run.head.agent, {"run": run.id, "call": step.label}
    if isinstance(event, Started):
        if step.action and step.action.effect is not Effect.READ:
            why = f"approved by {step.decision.by}" if step.decision else step.verdict.reason
            audit.record(db, agent, "call.started", agent, **about, why=why)
    elif step.asked:
        approvals.ask(db, run, step)
        audit.record(db, agent, "approval.asked", agent, approval=step.approval, **about)
    elif step.refused:
        audit.record(db, agent, "call.refused", agent, **about, why=step.verdict.reason)
