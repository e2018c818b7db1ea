"""A fresh process for each run of a Python entry.

Importing a framework takes seconds. So on Linux each process is forked from one that has imported
the frameworks, and never a user's file. Elsewhere forking is unsafe, and each starts anew.
"""

import asyncio
import os
import re
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager, suppress
from functools import partial
from itertools import filterfalse
from pathlib import Path

import msgspec

from tenure.core.agent.entry_spec import FRAMEWORKS
from tenure.core.errors import Unreachable
from tenure.runtime.entries.protocol import Launch
from tenure.runtime.entries.python_job import Job, JobEnd
from tenure.runtime.entries.starter import Starter
from tenure.sources.python.threads import in_thread

FORKS = sys.platform == "linux"
_COMMAND = [sys.executable, "-P", "-m", "tenure.api.entry_process"]
_SECONDS_TO_EXIT = 2
_LARGE = re.compile(
    rf"({'|'.join(FRAMEWORKS)}|langchain_(core|openai|anthropic)|openai|anthropic|google\.genai)"
    r"(\..+)?"
)
_SAFE_TO_SHARE = re.compile(
    rf"{_LARGE.pattern}|(pydantic|httpx2?|httpcore2?|anyio|h11|genai_prices"
    r"|tenure\.(api\.run|sources\.python))(\..+)?"
)
"""Packages whose import starts no thread, and makes no client that would keep an address."""
_OF_ONE_RUN = re.compile(r"KEY|TOKEN|SECRET|PASSWORD|_URL|_BASE|ENDPOINT|^TENURE_|^PG")


class ForkServer:
    """One lasts for as long as Tenure's process, and ends when its socket is closed."""

    def __init__(self) -> None:
        self.modules: dict[str, None] = {}
        self._lock = threading.Lock()
        self._running: tuple[subprocess.Popen[bytes], socket.socket] | None = None

    def import_ahead(self, modules: Iterable[str]) -> None:
        """Later processes begin with those of these modules that are safe to share."""
        self.modules |= dict.fromkeys(filter(_SAFE_TO_SHARE.fullmatch, modules))

    def fork(self, files: list[int]) -> None:
        with self._lock:
            if self._running and self._running[0].poll() is not None:
                self._running[1].close()
                self._running = None
            self._running = self._running or self._start()
            socket.send_fds(self._running[1], [b"."], files)

    def _start(self) -> tuple[subprocess.Popen[bytes], socket.socket]:
        env = {name: value for name, value in os.environ.items() if not _OF_ONE_RUN.search(name)}
        ours, theirs = socket.socketpair()
        with theirs:
            process = subprocess.Popen(
                [*_COMMAND, "--fork", *sys.path],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                env=env,
                start_new_session=True,
            )
        return process, ours


_PLAIN, _WITH_FRAMEWORKS = ForkServer(), ForkServer()


def fork_server(imports: Iterable[str]) -> ForkServer:
    """For code with these imports. A fork with frameworks in it takes several times as long."""
    if any(map(_LARGE.fullmatch, imports)):
        server, modules = _WITH_FRAMEWORKS, [*sys.modules]
    else:
        server, modules = _PLAIN, [*filterfalse(_LARGE.fullmatch, [*sys.modules])]
    server.import_ahead(modules)
    return server


@asynccontextmanager
async def started(job: Job, server: ForkServer) -> AsyncIterator["asyncio.Task[JobEnd | None]"]:
    """Gives the job's end, or `None` if its process died. That is stopped when the block ends."""
    (reads, to_child), (from_child, writes) = os.pipe(), os.pipe()
    pipes = _Pipes(to_child, from_child)
    try:
        if FORKS:
            server.fork([reads, writes, 2])
        else:
            process = subprocess.Popen(
                _COMMAND, stdin=reads, stdout=writes, env=job.env, start_new_session=True
            )
            threading.Thread(target=process.wait, daemon=True).start()
    except OSError as error:
        os.close(to_child)
        os.close(from_child)
        raise Unreachable(f"the entry's process could not be started: {error}") from error
    finally:
        os.close(reads)
        os.close(writes)
    lines = [[*server.modules] if FORKS else [], job]
    talking = asyncio.create_task(in_thread(partial(pipes.talk, lines)))
    ending = asyncio.create_task(pipes.end())
    try:
        yield ending
    finally:
        ending.cancel()
        try:
            pipes.ask_to_exit()
            await asyncio.wait([talking], timeout=_SECONDS_TO_EXIT if pipes.pid else 0)
        finally:
            pipes.kill()
            talking.cancel()
            server.import_ahead(pipes.ended.modules if pipes.ended else ())


async def run_sandboxed(job: Job, starter: Starter, launch: Launch, scratch: Path) -> JobEnd | None:
    """Never forked, since the process to fork from is outside the sandbox."""
    arguments, calls = [*_COMMAND[1:], "--once"], f"http://127.0.0.1:{job.port}"
    async with starter.started(
        launch, arguments, {}, scratch=scratch, urls=[calls], typed=msgspec.json.encode(job)
    ) as process:
        await process.exited.wait()
    with suppress(msgspec.DecodeError):
        return msgspec.json.decode(process.answer, type=JobEnd)
    return None


class _Pipes:
    """Read and written in a thread, since not every system's event loop can watch a pipe."""

    def __init__(self, to_child: int, from_child: int) -> None:
        self.pid = 0
        self._to_child, self._from_child = to_child, from_child
        self._loop, self._has_ended = asyncio.get_running_loop(), asyncio.Event()
        self.ended: JobEnd | None = None
        self._lock = threading.Lock()
        self._holders = 2
        self._is_wanted = True

    def talk(self, lines: list[object]) -> None:
        """Returns when the process has exited."""
        with os.fdopen(self._from_child, "rb") as source:
            try:
                with suppress(OSError), os.fdopen(self._to_child, "wb", closefd=False) as sink:
                    sink.write(msgspec.json.Encoder().encode_lines(lines))
            finally:
                self._let_go()
            with suppress(ValueError, msgspec.DecodeError):
                self.pid = int(source.readline())
                if not self._is_wanted:
                    self.kill()
                self.ended = msgspec.json.decode(source.readline(), type=JobEnd)
            with suppress(RuntimeError):  # the loop may be closed by now
                self._loop.call_soon_threadsafe(self._has_ended.set)
            source.read()

    async def end(self) -> JobEnd | None:
        await self._has_ended.wait()
        if not self.pid:
            raise Unreachable("the entry's process could not be started")
        return self.ended

    def ask_to_exit(self) -> None:
        self._is_wanted = False
        self._let_go()

    def kill(self) -> None:
        """With whatever the entry has started."""
        with suppress(OSError):
            if self.pid and sys.platform == "win32":
                os.kill(self.pid, signal.SIGTERM)
            elif self.pid:
                os.killpg(self.pid, signal.SIGKILL)

    def _let_go(self) -> None:
        """The pipe is closed once the job has been written, and the process is no longer wanted."""
        with self._lock:
            self._holders -= 1
            if not self._holders:
                os.close(self._to_child)
