"""The real world: calls are done, and each event is stored before the next thing happens."""

from asyncio import CancelledError
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress

from tenure.core.agent.declaration import Budget
from tenure.core.errors import BadInput, Unreachable
from tenure.core.gate.action import Action, ToolResult
from tenure.core.gate.streaks import ActionKind
from tenure.core.run.events import Driver, Ended, Event, Returned, Status
from tenure.core.run.messages import Call
from tenure.core.run.run import Run
from tenure.core.run.step import Step
from tenure.runtime.agent import Agent
from tenure.runtime.external_run import ExternalRun
from tenure.runtime.guard import Guard, Judge
from tenure.runtime.live.delegation import delegate
from tenure.runtime.live.pending_calls import PendingCalls
from tenure.runtime.live.waiting import Approver, holding
from tenure.runtime.live.writer import RunWriter
from tenure.runtime.loop import advance
from tenure.sources.protocol import Prepared, Scope
from tenure.store.database import Store
from tenure.store.drafts import StoredDrafts


class LiveWorld:
    """For a run that is in the store with all its events. `above` is the run that delegated."""

    def __init__(
        self,
        store: Store,
        run: Run,
        agent: Agent,
        approver: Approver | None = None,
        above: RunWriter | None = None,
        budget: Budget | None = None,
    ) -> None:
        self.scope = Scope(StoredDrafts(store, agent.name), simulated=False)
        self.guard = Guard(run, agent, self, budget)
        self._store, self._run, self._agent, self._approver = store, run, agent, approver
        self._writer = RunWriter(store, run, agent, above)
        self._pending = PendingCalls(self.guard, self._writer, approver)

    async def drive(self, first: Call | None = None) -> None:
        """Take the run as far as it can go. A fault leaves it `errored`."""
        run, agent, was_decided = self._run, self._agent, self._pending.was_decided
        stays = self._writer.process_bound or bool(self._approver and self._approver.can_decide)
        try:
            if run.head.driver is Driver.EXTERNAL:
                await self._drive_entry(waits=stays)
                return
            async with self._session(holds=True):
                model = await agent.open_model() if run.head.driver is Driver.MODEL else None
                if first:
                    await self.guard.call(first)
                await advance(self.guard, model)
                while stays and (step := run.waiting_step) and await was_decided(step):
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
        from tenure.runtime.entries.runner import EntryAgent

        agent, spec = self._agent, self._agent.declaration.entry
        assert isinstance(agent, EntryAgent) and spec is not None
        async with self.external_run(waits=waits) as external:
            await agent.run_live(external)
            # A command was told "pending" at once, so whoever is here has not been asked yet.
            for step in list(self._run.steps) if spec.command and waits else ():
                if step.waiting and step.waits_on:
                    await external.collect(step.waits_on)

    @asynccontextmanager
    async def external_run(self, *, waits: bool) -> AsyncIterator[ExternalRun]:
        """Hand the run to a loop that is not ours."""
        async with self._session(holds=self._writer.process_bound):
            try:
                yield ExternalRun(self.guard, self._pending.collect, waits=waits)
                # An approver leaves a call to the agent until the run ends.
                run = self._run
                if run.end and run.end.status is not Status.ERRORED and not run.is_with_agent:
                    for step in run.approved_steps:
                        await self.settle(step.index)
            finally:
                await self._pending.close()

    @asynccontextmanager
    async def _session(self, *, holds: bool) -> AsyncIterator[None]:
        try:
            async with AsyncExitStack() as stack:
                if holds:
                    await stack.enter_async_context(holding(self._store, self._run.id))
                await stack.enter_async_context(self.scope.cleanup)
                yield
        except CancelledError:
            with suppress(Unreachable, BadInput):
                await self._writer.commit(lambda _: self._interruption())
            raise

    def _interruption(self) -> list[Event]:
        running = self._run.status is Status.RUNNING
        return [Ended(Status.ERRORED, "it was interrupted")] if running else []

    async def settle(self, index: int) -> None:
        await self._pending.settle(index)

    async def record(self, *events: Event) -> None:
        await self._writer.commit(lambda _: [each for each in events if self._is_news(each)])

    def _is_news(self, event: Event) -> bool:
        """A client that retries can report one result to two services at once."""
        return not (isinstance(event, Returned) and self._run.steps[event.step].result)

    async def rule(self, judge: Judge, about: tuple[Call, Action] | None = None) -> None:
        kind = ActionKind(about[0].tool, about[1].target) if about else None
        await self._writer.rule(judge, kind)

    async def perform(self, step: Step, prepared: Prepared) -> ToolResult:
        return await prepared.run()

    def is_real(self, step: Step) -> bool:
        return True

    async def receive(self, step: Step | None, result: ToolResult) -> ToolResult:
        return result

    async def delegate(self, step: Step) -> ToolResult | None:
        async def drive(run: Run, agent: Agent, budget: Budget) -> None:
            await LiveWorld(self._store, run, agent, self._approver, self._writer, budget).drive()

        return await delegate(self.guard, self._writer, step, drive)
