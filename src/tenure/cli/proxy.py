"""tenure proxy"""

import asyncio
import os
import signal
import sys
from collections.abc import Awaitable
from contextlib import AbstractAsyncContextManager, ExitStack, suppress

from tenure.app.runs import external_runs, remote_proxy
from tenure.app.runs.proxy import IDLE, connected
from tenure.cli.options import AgentName, Ours
from tenure.cli.shown import Shown, context
from tenure.core.errors import BadInput
from tenure.core.gate.ours_patterns import checked_ours
from tenure.runtime.calls.messages import Begin
from tenure.runtime.mcp_server.server import CallTarget, Tools
from tenure.runtime.mcp_server.stdio import claimed_wire, over_stdio
from tenure.runtime.remote.client import service_address

TOKEN = "TENURE_PROXY_TOKEN"
_SHORTEST_TOKEN = 24


def proxy(
    agent: AgentName,
    /,
    *,
    goal: str = external_runs.NO_GOAL,
    vouch: list[str] | None = None,
    ours: Ours = None,
    port: int | None = None,
    idle: float = IDLE,
    instructions: bool = False,
) -> Shown | None:
    """Serve an agent's tools, behind the gate, to one MCP client.

    Args:
        goal: What you want done, in your own words. They vouch for the values that they name.
        vouch: A value, such as an address or an order's id, that you vouch for. May be repeated.
        port: Serve HTTP on this loopback port, not stdio, with the token in TENURE_PROXY_TOKEN.
        idle: The seconds without a call after which the run ends.
        instructions: Only print the instructions and lessons, for the client's system prompt.
    """
    address = service_address()
    if instructions:
        if address:
            text = asyncio.run(remote_proxy.instructions(address))
        else:
            text = external_runs.instructions(context(), agent)
        return Shown({"instructions": text}, f"{text}\n")
    first = Begin(goal, tuple(vouch or ()), ours=checked_ours(ours or ()))
    with ExitStack() as stack:
        wire = stack.enter_context(claimed_wire()) if port is None else None
        token = "" if wire else _token()
        connection: AbstractAsyncContextManager[CallTarget] = (
            remote_proxy.connected(address, agent, first)
            if address
            else connected(context(), agent, goal, first.vouch, idle, first.ours)
        )

        async def serve() -> None:
            async with connection as desk:
                tools = Tools(desk)
                await _until_stopped(
                    over_stdio(tools, wire) if wire else _listen(tools, token, port or 0)
                )

        asyncio.run(serve())
    return None


def _token() -> str:
    token = os.environ.get(TOKEN, "").strip()
    if len(token) < _SHORTEST_TOKEN or not token.isascii() or not token.isprintable():
        raise BadInput(
            f"over HTTP, {TOKEN} must hold a secret of at least {_SHORTEST_TOKEN} ASCII characters",
            next=f"export {TOKEN}=$(openssl rand -hex 32)",
        )
    return token


async def _listen(tools: Tools, token: str, port: int) -> None:
    from tenure.runtime.mcp_server.http import over_http

    async with over_http(tools, token, port) as url:
        print(f"Serving MCP at {url}", file=sys.stderr, flush=True)
        await asyncio.Event().wait()


async def _until_stopped(serving: Awaitable[None]) -> None:
    """Clients stop a server with a signal, which must end the run as hanging up does."""
    task = asyncio.ensure_future(serving)
    for number in (signal.SIGINT, signal.SIGTERM):
        with suppress(NotImplementedError):
            asyncio.get_running_loop().add_signal_handler(number, task.cancel)
    await asyncio.wait([task])
    if not task.cancelled():
        task.result()
