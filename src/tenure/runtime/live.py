"""The real world: calls are done, and each event is stored before the next thing happens."""

import asyncio
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress

from sqlalchemy import Connection

from tenure.core.action import Action, Result
from tenure.core.conversation import Call
from tenure.core.declaration import Budget, lower
from tenure.core.delegation import allowance, descent, reply_of, share_of
from tenure.core.errors import BadInput, Unreachable
from tenure.core.events import Delegated, Driver, Ended, Event, Resumed, Status
from tenure.core.gate import Authority
from tenure.core.run import Run, Step, exhausted
from tenure.core.streaks import Kind
from tenure.runtime import requests, webhook
from tenure.runtime.agent import Agent
from tenure.runtime.entries.playing import play
from tenure.runtime.guard import Guard, Judge
from tenure.runtime.hosted import Hosted
from tenure.runtime.ledger import extend, stop_with_delegates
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
        budget: Budget | None = None,
    ) -> None:
        self.scope = Scope(StoredDrafts(store, agent.name), simulated=False)
        self.guard = Guard(run, agent, self, budget)
        self._store, self._run, self._agent = store, run, agent
        self._attendant, self._above = attendant, above
        self._fleeting: bool = agent.declaration.has_browser or bool(above and above._fleeting)
        self._watchers: dict[int, asyncio.Task[None]] = {}
        # A cancelled task leaves its transaction's thread running.
        self._lock = threading.Lock()

    async def drive(self, first: Call | None = None) -> None:
        """Take the run as far as it can go. A fault leaves it `errored`."""
        run, agent = self._run, self._agent
        stays = self._fleeting or bool(self._attendant and self._attendant.can_decide)
        try:
            if run.head.driver is Driver.HOST:
                await self._drive_entry(waits=stays)
                return
            async with self._session(holds=True):
                model = await agent.open_model() if run.head.driver is Driver.MODEL else None
                if first:
                    await self.guard.call(first)
                await advance(self.guard, model)
                while stays and (step := run.waiting_step) and await self._was_decided(step):
                    await advance(self.guard, model)
        except Unreachable:
            if run.end is None or run.end.status is not Status.ERRORED:
                raise

    async def _drive_entry(self, *, waits: bool) -> None:
        """An entry cannot be taken up again, so all that is left of an old run is its requests."""
        if self._run.steps:
            for step in list(self._run.steps):
                await self.settle(step.index)
            if self._run.status is Status.RUNNING:
                await self.guard.end(Status.STOPPED, "its own loop is no longer running")
            return
        assert self._agent.entry is not None
        async with self.hosting(waits=waits) as hosted:
            await play(self._agent.entry, hosted)

    @asynccontextmanager
    async def hosting(self, *, waits: bool) -> AsyncIterator[Hosted]:
        """Hand the run to a loop that is not ours."""
        async with self._session(holds=self._fleeting):
            try:
                yield Hosted(self.guard, self._collect, waits=waits)
            finally:
                for task in self._watchers.values():
                    task.cancel()
                await asyncio.gather(*self._watchers.values(), return_exceptions=True)

    @asynccontextmanager
    async def _session(self, *, holds: bool) -> AsyncIterator[None]:
        try:
            async with AsyncExitStack() as stack:
                if holds and self._above is None:
                    await stack.enter_async_context(holding(self._store, self._run.root))
                await stack.enter_async_context(self.scope.cleanup)
                yield
        except asyncio.CancelledError:
            with suppress(Unreachable, BadInput):
                await self._commit(lambda _: self._interruption())
            raise

    async def _collect(self, index: int, wait: bool, turn: asyncio.Lock) -> None:
        await webhook.deliver(self._store)
        await self._store.write(requests.close_stale)
        if wait:
            async with AsyncExitStack() as stack:
                if not self._fleeting and self._above is None:
                    await stack.enter_async_context(holding(self._store, self._run.root))
                await self._see_through(index, turn)
        elif self._fleeting and index not in self._watchers:
            # Only this process has the browser, so it must make the call when that is approved.
            self._watchers[index] = asyncio.create_task(self._see_through(index, turn))
        else:
            async with turn:
                await self.settle(index)

    async def _see_through(self, index: int, turn: asyncio.Lock) -> None:
        while True:
            async with turn:
                await self.settle(index)
            step = self._run.steps[index]
            if not (
                step.waiting and await self._was_decided(step, must_wait=self._attendant is None)
            ):
                return

    async def settle(self, index: int) -> None:
        """Make a host's call that a person has approved, unless another process has made it."""
        await self.record()
        step = self._run.steps[index]
        if self._run.ready_step(step.call):
            await self.guard.call(step.call)

    async def _was_decided(self, step: Step, *, must_wait: bool = False) -> bool:
        # A delegate that could wait has done so itself, and its request was left for later.
        if step.waits_on is None or (step.delegated and not must_wait):
            return False
        await webhook.deliver(self._store)
        approval, must_wait = step.waits_on, must_wait or self._fleeting
        await wait_for(self._store, approval, self._attendant, must_wait=must_wait)
        await self._commit(lambda _: [], catch_up=True)
        return not (
            step.waiting and step.waits_on == approval and self._run.steps[step.index] is step
        )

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
        name, handed = step.call.arguments["agent"], step.delegated
        if handed is None and (limit := exhausted(self._run, self.guard.budget)):
            return Result(f"Nothing was delegated: {limit}.", failed=True)
        if handed and name not in self._agent.declaration.delegates:
            why = f"{name} is no longer a delegate of {self._agent.name}"
            await self._store.write(lambda db: stop_with_delegates(db, handed.run, why))
            return Result(why, failed=True)
        try:
            async with open_declared(self._store, name) as agent:
                await agent.open_models()
                budget = allowance(agent.declaration.budget, self.guard.budget, self._run, step)
                child = await self._store.write(lambda db: self._hand_over(db, step, agent))
                if unknown := child.unknown_step:
                    why = f"outcome unknown: its delegate started {unknown.label} in {child.id}"
                    await self._store.write(lambda db: stop_with_delegates(db, child.id, why))
                    await self.guard.end(Status.STOPPED, why)
                    return None
                await LiveWorld(self._store, child, agent, self._attendant, self, budget).drive()
        except BadInput as error:
            raise Unreachable(f"its delegate cannot run: {error}", next=error.next) from error

        await self._commit(lambda _: [share_of(step.index, child)], catch_up=True)
        if child.status is Status.ERRORED and child.end:
            raise Unreachable(f"its delegate {child.head.agent} met a fault: {child.end.reason}")
        is_over = self._run.end and self._run.head.driver is not Driver.HOST
        return None if is_over else reply_of(child)

    def _hand_over(self, db: Connection, step: Step, agent: Agent) -> Run:
        if step.delegated is None:
            level = lower(self._authority(db).level, authority(db, agent, agent.driver).level)
            child = agent.new_run(step.call.arguments["goal"], level, **descent(self._run))
            runs.insert(db, [child])
            extend(db, self._run, [Delegated(step.index, child.id)])
            return child
        child = runs.load(db, step.delegated.run)
        if child.status in (Status.RUNNING, Status.ERRORED):
            extend(db, child, [Resumed(agent.snapshot_id)])
        return child

    def _authority(self, db: Connection, kind: Kind | None = None) -> Authority:
        own = authority(db, self._agent, self._run.head.driver, kind)
        return own.under(self._above._authority(db)) if self._above else own

    async def _commit(
        self, events: Callable[[Connection], list[Event]], *, catch_up: bool = False
    ) -> None:
        """Others add to a host's run while it goes on. Any other run has one writer at a time."""

        def transact(db: Connection) -> None:
            with self._lock:
                if catch_up or (self._run.head.driver is Driver.HOST and self._run.has_asked):
                    runs.catch_up(db, self._run)
                extend(db, self._run, events(db), fleeting=self._fleeting)

        await self._store.write(transact)
