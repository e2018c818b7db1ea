"""Lending this machine to evaluations that are run with --workers."""

import asyncio
import os
import signal
import socket
from collections.abc import Callable, Sequence
from pathlib import Path

from tenure.app.context import Context
from tenure.app.evaluations.options import MOST_CONCURRENCY, must_have_a_queue, within
from tenure.core.errors import BadInput


async def work(
    context: Context, concurrency: int, folders: Sequence[str], say: Callable[[str], None]
) -> None:
    """Until SIGTERM or Ctrl-C. Each of `folders` is AGENT=FOLDER, or a FOLDER for any agent."""
    within("--concurrency", concurrency, MOST_CONCURRENCY)
    places = dict(map(_place, folders))
    must_have_a_queue(context)

    from tenure.evaluation.workers.session import DatabaseRetry
    from tenure.evaluation.workers.worker import WorkerContext
    from tenure.evaluation.workers.worker_loop import serve

    def folder_of(agent: str) -> Path | None:
        return places.get(agent) or places.get("")

    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    name = f"{socket.gethostname()}:{os.getpid()}"
    await serve(
        WorkerContext(context.store, name, folder_of, say, DatabaseRetry(say)), concurrency, stop
    )


def _place(given: str) -> tuple[str, Path]:
    agent, _, path = given.partition("=") if "=" in given else ("", "", given)
    folder = Path(path).expanduser().resolve()
    if not folder.is_dir():
        raise BadInput(f"--folder {given}: there is no folder {folder}")
    return agent, folder
