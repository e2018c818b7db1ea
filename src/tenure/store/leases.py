"""Which evaluations and trials a process is working on right now.

A lease lapses unless its process renews it. On that process's own machine nobody waits for that:
it also keeps a file locked, and the system lets go of the lock however the process ends.
"""

import fcntl
import secrets
import tempfile
import threading
import time
from collections.abc import AsyncIterator, Callable
from contextlib import ExitStack, asynccontextmanager, suppress
from pathlib import Path

from sqlalchemy import Connection, select

from tenure.core.errors import Unreachable
from tenure.store import tables
from tenure.store.database import Store
from tenure.store.rows import put

LASTS = 10
_leases = tables.leases


def held(db: Connection) -> set[str]:
    """The ids of all that is being worked on."""
    query = select(_leases.c.subject, _leases.c.holder).where(_leases.c.until > time.time())
    return {subject for subject, holder in db.execute(query) if not _has_died(holder)}


@asynccontextmanager
async def holding(
    store: Store,
    subject: str,
    check: Callable[[Connection], None] = lambda _: None,
    on_lost: Callable[[], None] = lambda: None,
) -> AsyncIterator[None]:
    """`check` may refuse, in the transaction that takes the lease from whoever had it."""
    holder, done = secrets.token_hex(12), threading.Event()
    own = _leases.c.holder == holder

    def take(db: Connection) -> None:
        check(db)
        _forget_the_dead(db)
        put(db, _leases, subject=subject, holder=holder, until=time.time() + LASTS)

    def renew() -> None:  # in a thread, because a user's tool may block the event loop
        while not done.wait(LASTS / 5):
            with suppress(Unreachable), store.writing() as db:
                renewal = _leases.update().where(own).values(until=time.time() + LASTS)
                if not db.execute(renewal).rowcount and not done.is_set():
                    on_lost()

    with ExitStack() as stack:
        with suppress(OSError):  # without the file, its end is known only when the lease lapses
            fcntl.flock(stack.enter_context(_lock_file(holder).open("x")), fcntl.LOCK_EX)
        try:
            await store.write(take)
            threading.Thread(target=renew, daemon=True).start()
            yield
        finally:
            done.set()
            # If the store cannot be told, the unlocked file stays to say that this has ended.
            with suppress(Unreachable, OSError):
                await store.write(lambda db: db.execute(_leases.delete().where(own)))
                _lock_file(holder).unlink()


def _forget_the_dead(db: Connection) -> None:
    for holder in filter(_has_died, db.scalars(select(_leases.c.holder)).all()):
        db.execute(_leases.delete().where(_leases.c.holder == holder))
        with suppress(OSError):
            _lock_file(holder).unlink()


def _lock_file(holder: str) -> Path:
    return Path(tempfile.gettempdir(), f"tenure-{holder}.lock")


def _has_died(holder: str) -> bool:
    try:
        with _lock_file(holder).open() as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError:  # it is locked, or is on another machine
        return False
    return True
