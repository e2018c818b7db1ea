"""The program that runs a Python entry once. With `--fork`, it forks a copy of itself for each."""

import asyncio
import atexit
import gc
import inspect
import io
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import is_dataclass
from importlib import import_module
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path
from typing import Any, BinaryIO

import msgspec
from msgspec.structs import replace
from pydantic import BaseModel
from pydantic_core import to_json

from tenure.api.connection import Connection
from tenure.api.entry_connection import EntryConnection
from tenure.api.replies import failure_of
from tenure.core.agent.entry_spec import FRAMEWORKS
from tenure.core.errors import BadInput, suggest
from tenure.core.values import Json
from tenure.runtime.calls.messages import Misuse, Stopped
from tenure.runtime.entries.python_job import Job, JobEnd
from tenure.sources.python.framework_agents import unguarded_in
from tenure.sources.python.loading import loaded, local_modules
from tenure.sources.results import described, well_formed

_SECONDS_TO_EXIT = 3


def main() -> None:
    atexit.register(_exit_at_once)
    if sys.argv[1:2] == ["--once"]:
        _run_once()
        return
    if sys.argv[1:2] == ["--fork"]:
        sys.path[:] = sys.argv[2:]
        source, sink = _forked()
    else:
        source, sink = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        source.readline()
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # Tenure's own output may be JSON
    sink.write(b"%d\n" % os.getpid())
    sink.flush()
    job = msgspec.json.decode(source.readline(), type=Job)
    os.environ.clear()
    os.environ.update(job.env)
    os.chdir(job.cwd)
    sys.path[:], sys.argv[1:] = job.path, []
    _forget_hidden_frameworks()
    inherited = len(sys.modules)

    is_over = threading.Event()
    watcher = threading.Thread(target=_exit_with, args=(source, is_over), daemon=True)
    signal.signal(signal.SIGTERM, _stop)
    with suppress(Stopped, BrokenPipeError):
        watcher.start()
        end = replace(_run(job), modules=[*map(well_formed, list(sys.modules)[inherited:])])
        sink.write(msgspec.json.encode(end) + b"\n")
        sink.flush()
        is_over.wait()  # a thread of the entry's may still be running a tool
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    os.dup(sink.fileno())  # Tenure takes the pipe's closing for the end of this process


def _run_once() -> None:
    """In the sandbox, which sets the environment and the folder, and ends with Tenure."""
    job = msgspec.json.decode(sys.stdin.buffer.read(), type=Job)
    with os.fdopen(os.dup(1), "wb") as sink:
        os.dup2(2, 1)
        sys.path[:], sys.argv[1:] = job.path, []
        sink.write(msgspec.json.encode(_run(job)))


def _forked() -> tuple[BinaryIO, BinaryIO]:
    """Returns only in a child."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # so that no child has to be waited for
    tried: set[str] = set()
    with socket.socket(fileno=os.dup(0)) as control:
        while files := socket.recv_fds(control, 1, 3)[1]:
            source, sink = os.fdopen(files[0], "rb"), os.fdopen(files[1], "wb")
            for name in msgspec.json.decode(source.readline() or b"[]"):
                if name not in tried:
                    tried.add(name)
                    _import_if_installed(name)
            gc.freeze()  # a child's collections would copy every page
            if os.fork() == 0:
                os.setsid()
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                os.dup2(files[2], 2)
                for file in files:
                    os.set_inheritable(file, False)
                return source, sink
            source.close()
            sink.close()
            os.close(files[2])
    sys.exit()


def _import_if_installed(name: str) -> None:
    """A user's own folder may have a package's name, as `agents` often does."""
    with suppress(Exception, SystemExit):
        package = name.partition(".")[0]
        spec = find_spec(package)
        places = [Path(each) for each in (spec and spec.submodule_search_locations) or ()]
        if package == "tenure" or (places and all("-packages" in p.parent.name for p in places)):
            import_module(name)


def _forget_hidden_frameworks() -> None:
    """The program's path may have gained a package of that name since one was imported ahead."""
    for package in FRAMEWORKS.keys() & sys.modules.keys():
        spec = PathFinder.find_spec(package)
        if spec and spec.origin != getattr(sys.modules[package], "__file__", None):
            for name in [name for name in sys.modules if name.partition(".")[0] == package]:
                del sys.modules[name]


def _exit_with(source: BinaryIO, is_over: threading.Event) -> None:
    """Once Tenure closes the pipe, or dies, the entry has a moment for its `finally` blocks."""
    with suppress(OSError):
        os.read(source.fileno(), 1)
    if sys.platform == "win32":
        signal.raise_signal(signal.SIGTERM)
    else:
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)
    is_over.set()
    time.sleep(_SECONDS_TO_EXIT)
    if sys.platform != "win32":
        os.killpg(0, signal.SIGKILL)
    os._exit(1)


def _stop(*_: object) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    with suppress(RuntimeError):  # a loop would only log the exception, and go on
        for task in asyncio.all_tasks():
            task.get_loop().call_soon_threadsafe(task.cancel)
    raise Stopped("the run is over")


def _exit_at_once() -> None:
    """Runs after the entry's own exit handlers. Tearing a framework down would take long."""
    any_file = io.IOBase.__mro__[1]  # not abstract, so it is far quicker to test for
    files = [each for each in gc.get_objects() if issubclass(type(each), any_file)]
    for file in (*files, sys.stdout, sys.stderr):
        with suppress(Exception):
            file.flush()
    os._exit(0)


def _run(job: Job) -> JobEnd:
    spec, base = job.declaration.entry, Path(job.base)
    assert spec is not None and spec.python is not None
    file, _, name = spec.python.rpartition(":")
    try:
        connection = Connection.of_entry = EntryConnection(job)
        with loaded(None, base / file, base) as module:
            function = getattr(module, name, None)
            if not callable(function):
                raise BadInput(f'{file} has no function "{name}".{suggest(name, vars(module))}')
            takes_history = "history" in inspect.signature(function).parameters
            more = {"history": msgspec.to_builtins([*job.history])} if takes_history else {}
            _check(function, more, spec.python, connection)
            value = function(job.goal if takes_history else job.preface + job.goal, **more)
            if inspect.isawaitable(value):
                value = asyncio.run(_awaited(value))
        return JobEnd(_as_text(value, spec.python))
    except BadInput as error:
        return JobEnd(misuse=Misuse(well_formed(str(error)), error.next))
    except BaseException as error:
        return JobEnd(raised=described(error), failure=failure_of(error))


def _check(function: Callable[..., object], more: Json, entry: str, connection: Connection) -> None:
    try:
        inspect.signature(function).bind("the goal", **more)
    except TypeError as error:
        raise BadInput(f"{entry} must take one argument, the goal: {error}") from error
    for module in local_modules() if connection.guards_all else ():
        if unguarded := unguarded_in(module):
            raise BadInput(
                f'{module.__file__}: "{unguarded[0]}" is an agent whose tools are not guarded',
                next="use guard() for it too",
            )


async def _awaited(value: Any) -> object:
    def report(loop: asyncio.AbstractEventLoop, about: dict[str, Any]) -> None:
        """A framework that is stopped may leave the exception behind in a task of its own."""
        if not isinstance(about.get("exception"), Stopped):
            loop.default_exception_handler(about)

    asyncio.get_running_loop().set_exception_handler(report)
    return await value


def _as_text(value: object, entry: str) -> str:
    if value is None or isinstance(value, str):
        return (value or "").encode(errors="replace").decode()  # plain, if of a subclass
    if isinstance(value, BaseModel | dict | list | int | float) or is_dataclass(value):
        return to_json(value, fallback=str).decode()
    raise BadInput(f"{entry} returned a {type(value).__name__}", next="return the answer as text")


if __name__ == "__main__":
    main()
