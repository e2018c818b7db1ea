"""Runs of an agent that holds a key, and no store. Each request reads their state anew."""

import asyncio
import time
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass

from msgspec.structs import replace

from tenure.app.context import Context
from tenure.app.runs import live_runs
from tenure.core.agent.snapshot import Snapshot
from tenure.core.errors import BadInput, Overtaken, Unreachable
from tenure.core.run.events import Driver
from tenure.core.run.run import Run
from tenure.runtime.calls.messages import Begin, CallReply, Record, RunInfo, Wait
from tenure.runtime.doubles import refuse_live
from tenure.runtime.external_run import ExternalRun
from tenure.runtime.live import approval_requests
from tenure.runtime.live.world import LiveWorld
from tenure.runtime.live.writer import RunWriter
from tenure.runtime.live_gateway.decisions import Decisions
from tenure.runtime.remote.served_run import Served, ServedRun, served_agent
from tenure.store import agents, approvals, runs
from tenure.store.approvals import ApprovalState

_TRIES = 20


class NoSuchRun(BadInput):
    """It reads the same for another agent's run as for one that does not exist."""


@dataclass(frozen=True, slots=True)
class KeyHolder:
    """`version` is the fingerprint that the client found for its own code, if it says."""

    context: Context
    decisions: Decisions
    agent: str
    version: str

    async def snapshot(self) -> Snapshot:
        return await self.context.store.read(lambda db: agents.get(db, self.agent))

    async def begin(self, message: Begin) -> RunInfo:
        snapshot = await self.snapshot()
        refuse_live(snapshot.declaration)
        if message.continues is not None:
            await self._run(message.continues)
        run = await live_runs.begin(
            self.context,
            served_agent(snapshot, message, AsyncExitStack()),
            message.goal,
            Driver.EXTERNAL,
            continues=message.continues,
            vouched=message.vouch,
            ours=message.ours,
            other_client=self.version != snapshot.fingerprint,
            client_makes_calls=True,
            own_prompt=True,
        )
        return _info(run, snapshot)

    async def rejoin(self, run_id: str) -> RunInfo:
        return _info(await self._run(run_id), await self.snapshot())

    async def record(self, run_id: str) -> Record:
        run = await self._run(run_id)
        return Record(run.head, run.events)

    async def wait(self, run_id: str, message: Wait) -> CallReply:
        """It releases nothing, so a client may hang up at any moment."""
        if (await self._run(run_id)).step_that_asked(message.approval) is None:
            raise BadInput(f'{run_id} made no request "{message.approval}"')

        await self.decisions.wait([message.approval], message.seconds)
        request = await self.context.store.read(lambda db: approvals.get(db, message.approval))
        if request.state_at(time.time()) is ApprovalState.PENDING:
            return CallReply("pending", approval=request.id)
        return CallReply("decided")

    async def handle(self, run_id: str, message: Served) -> CallReply | None:
        for _ in range(_TRIES):
            with suppress(Overtaken):
                return await self._handle(run_id, message)
        raise Unreachable(f"too many requests are adding to {run_id} at once")

    async def _handle(self, run_id: str, message: Served) -> CallReply | None:
        store, run, snapshot = self.context.store, await self._run(run_id), await self.snapshot()
        if run.waiting_step:
            await store.write(approval_requests.close_stale)
            run = await self._run(run_id)
        if self.version != snapshot.fingerprint:
            run.head = replace(run.head, other_client=True)
        async with AsyncExitStack() as stack:
            agent = served_agent(snapshot, message, stack)
            external = ExternalRun(LiveWorld(store, run, agent).guard, _already_read)
            return await ServedRun(external, RunWriter(store, run, agent, None)).handle(message)

    async def _run(self, run_id: str) -> Run:
        with suppress(BadInput):
            run = await self.context.store.read(lambda db: runs.load(db, run_id))
            head = run.head
            if head.agent == self.agent and head.client_makes_calls and not head.watched:
                return run
        raise NoSuchRun(f'{self.agent} began no run "{run_id[:40]}" through this service')


async def _already_read(index: int, wait: bool, turn: asyncio.Lock) -> None:
    """A run that was just loaded has every decision."""


def _info(run: Run, snapshot: Snapshot) -> RunInfo:
    declared, prompt = snapshot.declaration, run.head.goal + snapshot.advice
    return RunInfo(run.id, declared.name, prompt, declared.instructions, snapshot.tools)
