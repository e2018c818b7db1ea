"""An MCP client's connection to an agent's tools, for a proxy that holds a key and no store."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial

from tenure.app.runs.proxy import refuse_unreported_budget
from tenure.core.agent.snapshot import Snapshot
from tenure.core.errors import BadInput, TenureError
from tenure.core.gate.action import ToolResult
from tenure.core.run.messages import Call
from tenure.core.values import Json
from tenure.runtime.agent import Agent
from tenure.runtime.call_outcome import CallOutcome, Done, Over, Pending, Refused
from tenure.runtime.calls.messages import Begin, CallRequest, Collect, Stopped
from tenure.runtime.remote.client import ServiceAddress, open_client
from tenure.runtime.remote.remote_run import RemoteRun, deployed


async def instructions(address: ServiceAddress) -> str:
    async with open_client(address) as client:
        snapshot: Snapshot = await client.request("/agent", Snapshot)
    return snapshot.system_prompt.strip()


@asynccontextmanager
async def connected(
    address: ServiceAddress, name: str, first: Begin
) -> AsyncIterator["RemoteProxy"]:
    async with deployed(address, name) as (client, agent, scope):
        refuse_unreported_budget(agent.declaration)
        begin = partial(RemoteRun.join, client, agent, scope, first, False)
        proxy = RemoteProxy(agent, begin)
        try:
            yield proxy
        finally:
            with suppress(TenureError):
                if proxy.run:
                    await proxy.run.leave()


class RemoteProxy:
    """One run, from the first call until the client leaves. No call waits for a person."""

    def __init__(self, agent: Agent, begin: Callable[[], Awaitable[RemoteRun]]) -> None:
        self.agent, self._begin = agent, begin
        self.run: RemoteRun | None = None

    async def call(self, tool: str, arguments: Json, *, wait: bool | None = None) -> CallOutcome:
        self.run = self.run or await self._begin()
        return await _outcome(self.run, CallRequest(Call("", tool, arguments)))

    async def collect(self, approval: str, *, wait: bool | None = None) -> CallOutcome:
        if self.run is None:
            raise BadInput(f'this connection made no request "{approval}"')
        return await _outcome(self.run, Collect(approval))


async def _outcome(run: RemoteRun, message: CallRequest | Collect) -> CallOutcome:
    """A fault fails one call. The service's record says what the next may do."""
    try:
        reply = await run.answer(message)
    except Stopped as stop:
        return Over(f"{stop}. A person can begin a new run by restarting the proxy.")
    assert reply is not None
    if reply.status == "pending":
        return Pending(reply.approval, reply.reason)
    if reply.status == "refused":
        return Refused(reply.text)
    return Done(ToolResult(reply.text, reply.status == "failed", verbatim=reply.verbatim))
