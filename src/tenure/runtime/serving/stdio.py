"""Serving on standard input and output, with nothing but the protocol on them."""

import os
import stat
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import anyio
from mcp.server import NotificationOptions
from mcp.server.stdio import stdio_server

from tenure.runtime.serving.server import Tools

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
        async with stdio_server(_stream(wire[0], "r"), _stream(wire[1], "w")) as (reads, writes):
            await tools.server.run(reads, writes, options)
    finally:
        await tools.drain()


def _stream(fd: int, mode: str) -> Any:
    kind = os.fstat(fd).st_mode
    if os.name == "posix" and (stat.S_ISFIFO(kind) or stat.S_ISSOCK(kind)):
        return _Pipe(fd)
    return anyio.wrap_file(os.fdopen(fd, mode, encoding="utf-8", newline="\n", closefd=False))


class _Pipe:
    """What the SDK needs of a file. Its own way takes three hops to a thread for each call."""

    def __init__(self, fd: int) -> None:
        os.set_blocking(fd, False)
        self._fd = fd

    async def __aiter__(self) -> AsyncIterator[str]:
        begun = bytearray()
        while True:
            await anyio.wait_readable(self._fd)
            if not (chunk := os.read(self._fd, 65536)):
                return
            *ends, rest = chunk.split(b"\n")
            for end in ends:
                yield (begun + end).decode(errors="replace")
                begun.clear()
            begun += rest

    async def write(self, text: str) -> None:
        left = memoryview(text.encode())
        with suppress(ConnectionError):  # the client is gone, which the reading side will find
            while left:
                try:
                    left = left[os.write(self._fd, left) :]
                except BlockingIOError:
                    await anyio.wait_writable(self._fd)

    async def flush(self) -> None:
        """Nothing is kept back."""
