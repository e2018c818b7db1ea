"""Serving on standard input and output, with nothing but the protocol on them."""

import asyncio
import os
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, closing, contextmanager
from typing import Any

import anyio
from mcp.server import NotificationOptions
from mcp.server.stdio import stdio_server

from tenure.runtime.serving.pipes import Incoming, Outgoing, is_pipe
from tenure.runtime.serving.server import Tools
from tenure.runtime.serving.shortcut import Shortcut

Wire = tuple[int, int]


@contextmanager
def claimed_wire() -> Iterator[Wire]:
    """From here on a tool that prints, or a program that it starts, reaches only standard error."""
    wire = os.dup(0), os.dup(1)
    with open(os.devnull) as nothing:  # noqa: PTH123
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    try:
        yield wire
    finally:
        for standard, own in enumerate(wire):
            os.dup2(own, standard)
            os.close(own)


async def over_stdio(tools: Tools, wire: Wire) -> None:
    """Until the client hangs up."""
    options = tools.server.create_initialization_options(NotificationOptions(tools_changed=True))
    try:
        async with _files(tools, wire) as files, stdio_server(*files) as (reads, writes):
            await tools.server.run(reads, writes, options)
    finally:
        await tools.drain()


@asynccontextmanager
async def _files(tools: Tools, wire: Wire) -> AsyncIterator[tuple[Any, Any]]:
    reading, writing = (
        os.fdopen(fd, mode, encoding="utf-8", newline="\n", closefd=False)
        for fd, mode in zip(wire, "rw", strict=True)
    )
    if not all(map(is_pipe, wire)):
        yield anyio.wrap_file(reading), anyio.wrap_file(writing)
        return
    outgoing = Outgoing(wire[1])
    incoming = Incoming(Shortcut(tools, outgoing.put).take)
    pipe, _ = await asyncio.get_running_loop().connect_read_pipe(lambda: incoming, reading)
    with closing(pipe):
        yield incoming, outgoing
    await tools.drain()
    await outgoing.flush()
