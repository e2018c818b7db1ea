"""An MCP client's connection to an agent's tools.

A connection is one run for as long as it lasts. The client's model remembers what it has read, so
a run that went idle, was paused or met a new version is taken up again, never replaced: what it
read, what people declined and what it spent all still count.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress

from msgspec.structs import asdict
from sqlalchemy import Connection

from tenure.app.context import Context
from tenure.app.runs import external_runs
from tenure.core.agent.declaration import Declaration
from tenure.core.errors import BadInput, TenureError, Unreachable
from tenure.core.run.budget import exhausted
from tenure.core.run.events import Driver, Ended, Resumed, Status
from tenure.core.values import Json
from tenure.runtime.agent import Agent
from tenure.runtime.call_outcome import CallOutcome, Over
from tenure.runtime.calls.messages import Begin
from tenure.runtime.external_run import ExternalRun
from tenure.runtime.live.authority import authority
from tenure.runtime.live.consequences import extend
from tenure.store import agents, runs

IDLE = 300.0


@asynccontextmanager
async def connected(
    context: Context,
    name: str,
    goal: str,
    vouch: Sequence[str],
    idle: float = IDLE,
    ours: Sequence[str] = (),
) -> AsyncIterator["ProxyConnection"]:
    if not idle > 0:
        raise BadInput("--idle must be a number of seconds above 0")
    proxy = ProxyConnection(context, name, Begin(goal, tuple(vouch), ours=tuple(ours)))
    await proxy.open()
    resting = asyncio.create_task(proxy.rest_after(idle))
    try:
        yield proxy
    finally:
        await proxy.close(resting)


def refuse_unreported_budget(declared: Declaration) -> None:
    if declared.budget.tokens or declared.budget.cost:
        raise BadInput(
            f"{declared.name} has a budget in tokens or dollars, which no MCP client reports",
            next="declare its budget in steps or seconds",
        )


class ProxyConnection:
    """No call waits for a person, whatever `wait` says."""

    agent: Agent

    def __init__(self, context: Context, name: str, first: Begin) -> None:
        self._context, self._name, self._first = context, name, first
        self._sources, self._stay = AsyncExitStack(), AsyncExitStack()
        self._must_open = True
        self._fault: str | None = None
        """Until the run has been taken up after it. The store may never have been told."""
        self._run: str | None = None
        self._external: ExternalRun | None = None
        self._turn = asyncio.Lock()
        self._last_call = time.monotonic()
        self._earlier_seconds = self._seconds = 0.0

    async def open(self) -> None:
        """The version that is declared now, with sources that are up."""
        declared = await self._context.store.read(lambda db: agents.snapshot_id(db, self._name))
        if not self._must_open and declared == self.agent.snapshot_id:
            return
        self._must_open = True
        await self._leave()
        await self._sources.aclose()
        self.agent = await self._sources.enter_async_context(
            external_runs.opened(self._context, self._name)
        )
        try:
            refuse_unreported_budget(self.agent.declaration)
        except BadInput:
            await self._sources.aclose()
            raise
        self._must_open = False

    async def call(self, tool: str, arguments: Json, *, wait: bool | None = None) -> CallOutcome:
        async with self._attending():
            external = self._external
            if external and not (external.over.is_set() or self._fault):
                made = len(external.run.steps)
                outcome = await self._call(external, tool, arguments)
                # A call that was never judged may go to a version that was declared meanwhile.
                if len(external.run.steps) > made or not isinstance(outcome, Over):
                    return outcome
            if why := await self._take_up():
                return Over(why)
            return await self._call(await self._joined(), tool, arguments)

    async def collect(self, approval: str, *, wait: bool | None = None) -> CallOutcome:
        async with self._attending():
            if self._run is None:
                raise BadInput(f'this connection made no request "{approval}"')
            await self.open()
            return await (await self._joined()).collect(approval, wait=False)

    async def rest_after(self, idle: float) -> None:
        while True:
            await asyncio.sleep(max(self._last_call + idle - time.monotonic(), min(idle, 1)))
            async with self._turn:
                external = self._external
                if external is None or time.monotonic() - self._last_call < idle:
                    continue
                with suppress(TenureError):
                    await external.read_decisions()
                if not external.run.awaits_agent:  # the client is to collect that call
                    await self._leave()

    async def close(self, resting: asyncio.Task[None]) -> None:
        async with self._turn:
            resting.cancel()
            await self._leave()
            await self._sources.aclose()

    @asynccontextmanager
    async def _attending(self) -> AsyncIterator[None]:
        async with self._turn:
            try:
                yield
            except Unreachable as fault:
                # A source may be gone, and what is in memory may be ahead of the store.
                self._must_open, self._fault = True, str(fault)
                await self._leave()
                raise
            finally:
                self._last_call = time.monotonic()

    async def _call(self, external: ExternalRun, tool: str, arguments: Json) -> CallOutcome:
        try:
            self._seconds = self._earlier_seconds + external.seconds
            if why := self._out_of_time():
                await external.end(Status.STOPPED, why)
            return await external.call(tool, arguments, wait=False)
        finally:
            self._seconds = self._earlier_seconds + external.seconds

    def _out_of_time(self) -> str | None:
        allowed = self.agent.declaration.budget.seconds
        is_spent = allowed is not None and self._seconds >= allowed
        return f"it reached its budget of {allowed:g} seconds" if is_spent else None

    async def _take_up(self) -> str | None:
        """Make the run ready for another call, or say why it can take none."""
        await self.open()
        await self._leave()
        agent = self.agent

        def resume(db: Connection) -> str | None:
            if halt := authority(db, agent, Driver.EXTERNAL).halt:
                return halt
            if self._run is None:
                return None
            run = runs.load(db, self._run)
            why = exhausted(run, agent.declaration.budget) or self._out_of_time()
            if self._fault and run.end is None:
                extend(db, run, [Ended(Status.ERRORED, self._fault)])
            has_erred = self._fault or (run.end and run.end.status is Status.ERRORED)
            if (step := run.unknown_step) and has_erred:
                why = f"outcome unknown: {step.label} was started, and no result was recorded"
            if why:
                return f"{why}. A person can begin a new run by restarting the proxy."
            extend(db, run, [Resumed(agent.snapshot_id)])
            return None

        if (why := await self._context.store.write(resume)) is None:
            self._fault = None
        return why

    async def _joined(self) -> ExternalRun:
        if self._external is None:
            context, agent = self._context, self.agent
            self._external = await self._stay.enter_async_context(
                external_runs.rejoin(context, agent, self._run)
                if self._run
                else external_runs.start(context, agent, **asdict(self._first))
            )
            self._run, self._earlier_seconds = self._external.run.id, self._seconds
        return self._external

    async def _leave(self) -> None:
        """A store that cannot be written to now is reported by the next call."""
        external, self._external = self._external, None
        with suppress(TenureError):
            async with self._stay:
                if external and self._fault:
                    await external.end(Status.ERRORED, self._fault)
                elif external:
                    await external.finish(None)
