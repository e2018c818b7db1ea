"""The real world: calls are done, and each event is stored before the next thing happens."""

import asyncio
import threading
from collections.abc import Callable
from contextlib import AsyncExitStack, suppress

from sqlalchemy import Connection

from tenure.core.action import Action, Result
from tenure.core.conversation import Call
from tenure.core.declaration import lower
from tenure.core.delegation import descent, reply_of, share_of
from tenure.core.errors import BadInput, Unreachable
from tenure.core.events import Delegated, Driver, Ended, Event, Resumed, Status
from tenure.core.gate import Authority
from tenure.core.run import Run, Step, exhausted
from tenure.core.streaks import Kind
from tenure.runtime import webhook
from tenure.runtime.agent import Agent
from tenure.runtime.guard import Guard, Judge
from tenure.runtime.ledger import extend
from tenure.runtime.loop import advance
from tenure.runtime.position import authority
from tenure.runtime.versions import open_declared
from tenure.runtime.waiting import Attendant, holding, wait_for
from tenure.sources.protocol import Prepared, Scope
from tenure.store import runs
from tenure.store.database import Store
from tenure.store.drafts import StoredDrafts


class LiveWorld:
    """For a run that is in the store with all its events. `above` is the run that delegated."""

    def __init__(
        self,
        store: Store,
        run: Run,
        agent: Agent,
        attendant: Attendant | None = None,
        above: "LiveWorld | None" = None,
    ) -> None:
        self.scope = Scope(StoredDrafts(store, agent.name), simulated=False)
        self.guard = Guard(run, agent, self)
        self._store, self._run, self._agent = store, run, agent
        self._attendant, self._above = attendant, above
        self._fleeting: bool = agent.declaration.has_browser or bool(above and above._fleeting)
        # A cancelled task leaves its transaction's thread running.
        self._lock = threading.Lock()

    async def drive(self, first: Call | None = None) -> None:
        """Take the run as far as it can go. A fault leaves it `errored`, to be resumed."""
        run, attendant = self._run, self._attendant
        stays = self._fleeting or bool(attendant and attendant.can_decide)
        try:
            async with AsyncExitStack() as stack:
                if stays:
                    await stack.enter_async_context(holding(self._store, run.root))
                await stack.enter_async_context(self.scope.cleanup)
                if first:
                    await self.guard.call(first)
                await self._advance()
                while stays and await self._was_decided():
                    await self._advance()
        except Unreachable:
            if run.status is not Status.ERRORED:
                raise
        except asyncio.CancelledError:
            with suppress(Unreachable, BadInput):
                await self._commit(lambda _: self._interruption())
            raise

    async def _advance(self) -> None:
        by_model = self._run.head.driver is Driver.MODEL
        await advance(self.guard, await self._agent.open_model() if by_model else None)

    async def _was_decided(self) -> bool:
        step = self._run.waiting_step
        if self._run.end or step is None or step.approval is None or step.delegated:
            return False
        await webhook.deliver(self._store)
        await wait_for(self._store, step.approval, self._attendant, must_wait=self._fleeting)
        await self._store.read(lambda db: runs.catch_up(db, self._run))
        return self._run.status is Status.RUNNING

    def _interruption(self) -> list[Event]:
        running = self._run.status is Status.RUNNING
        return [Ended(Status.ERRORED, "it was interrupted")] if running else []

    async def record(self, *events: Event) -> None:
        await self._commit(lambda _: list(events))

    async def rule(self, judge: Judge, about: tuple[Call, Action] | None = None) -> None:
        kind = Kind(about[0].tool, about[1].target) if about else None
        await self._commit(lambda db: judge(self._authority(db, kind)))

    async def perform(self, step: Step, prepared: Prepared) -> Result:
        return await prepared.run()

    async def delegate(self, step: Step) -> Result | None:
        if step.delegated is None and (limit := exhausted(self._run, self.guard.budget)):
            return Result(f"Nothing was delegated: {limit}.", failed=True)
        try:
            async with open_declared(self._store, step.call.arguments["agent"]) as agent:
                await agent.open_models()
                child = await self._store.write(lambda db: self._hand_over(db, step, agent))
                await LiveWorld(self._store, child, agent, self._attendant, self).drive()
        except BadInput as error:
            raise Unreachable(f"its delegate cannot run: {error}", next=error.next) from error

        def report(db: Connection) -> list[Event]:
            runs.catch_up(db, self._run)
            return [share_of(step.index, child)]

        await self._commit(report)
        if child.status is Status.ERRORED and child.end:
            raise Unreachable(f"its delegate {child.head.agent} met a fault: {child.end.reason}")
        return None if self._run.end else reply_of(child)

    def _hand_over(self, db: Connection, step: Step, agent: Agent) -> Run:
        if step.delegated is None:
            level = lower(self._authority(db).level, authority(db, agent, Driver.MODEL).level)
            head = descent(self._run, self.guard.budget, agent.declaration.budget)
            child = agent.new_run(step.call.arguments["goal"], level, **head)
            runs.insert(db, [child])
            extend(db, self._run, [Delegated(step.index, child.id)])
            return child
        child = runs.load(db, step.delegated.run)
        if unknown := child.unknown_step:
            raise BadInput(f"outcome unknown: {unknown.label} was started in {child.id}")
        if child.status in (Status.RUNNING, Status.ERRORED):
            extend(db, child, [Resumed(agent.snapshot_id)])
        return child

    def _authority(self, db: Connection, kind: Kind | None = None) -> Authority:
        own = authority(db, self._agent, self._run.head.driver, kind)
        return own.under(self._above._authority(db)) if self._above else own

    async def _commit(self, events: Callable[[Connection], list[Event]]) -> None:
        def transact(db: Connection) -> None:
            with self._lock:
                extend(db, self._run, events(db), fleeting=self._fleeting)

        await self._store.write(transact)
