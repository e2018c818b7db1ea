"""What the SDK needs of a file, for pipes. Its own way takes three hops to a thread for a call."""

import asyncio
import os
import stat
from collections.abc import AsyncIterator, Callable


def is_pipe(fd: int) -> bool:
    kind = os.fstat(fd).st_mode
    return os.name == "posix" and (stat.S_ISFIFO(kind) or stat.S_ISSOCK(kind))


class Incoming(asyncio.Protocol):
    """The lines that `taken` leaves, as it is shown each on arrival."""

    def __init__(self, taken: Callable[[str], bool]) -> None:
        self._taken = taken
        self._begun = bytearray()
        self._left: asyncio.Queue[str | None] = asyncio.Queue()

    def data_received(self, data: bytes) -> None:
        *ends, rest = data.split(b"\n")
        for end in ends:
            line = (self._begun + end).decode(errors="replace")
            self._begun.clear()
            if not self._taken(line):
                self._left.put_nowait(line)
        self._begun += rest

    def connection_lost(self, exc: Exception | None) -> None:
        self._left.put_nowait(None)

    async def __aiter__(self) -> AsyncIterator[str]:
        while (line := await self._left.get()) is not None:
            yield line


class Outgoing:
    """Whole lines, in order. Asyncio's transport would close a socket that is also the input."""

    def __init__(self, fd: int) -> None:
        os.set_blocking(fd, False)
        self._fd, self._loop = fd, asyncio.get_running_loop()
        self._unsent = bytearray()
        self._clear = asyncio.Event()
        self._clear.set()

    def put(self, text: str) -> None:
        self._unsent += text.encode()
        self._send()

    async def write(self, text: str) -> None:
        self.put(text)

    async def flush(self) -> None:
        await self._clear.wait()

    def _send(self) -> None:
        try:
            del self._unsent[: os.write(self._fd, self._unsent)]
        except BlockingIOError:
            pass
        except ConnectionError:  # the client is gone, which the reading side will find
            self._unsent.clear()
        if self._unsent:
            self._clear.clear()
            self._loop.add_writer(self._fd, self._send)
        elif not self._clear.is_set():
            self._loop.remove_writer(self._fd)
            self._clear.set()
