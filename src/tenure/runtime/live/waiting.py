"""A process that stays with its run while a person decides: at a terminal, or for a browser."""

import asyncio
import threading
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import Protocol

from sqlalchemy import Connection

from tenure.core.errors import BadInput, Unreachable
from tenure.runtime.live import approval_requests
from tenure.runtime.live.approval_requests import Decision, RequestView
from tenure.store import approvals, runs
from tenure.store.approvals import ApprovalState
from tenure.store.database import Store

POLL, _LEASE = 0.2, 10


class Approver(Protocol):
    """Whoever started the run, and may be there to decide."""

    can_decide: bool

    async def ask(self, request: RequestView, *, must_wait: bool) -> Decision | None:
        """`None` leaves the decision to somebody else."""
        ...

    def tell(self, problem: str) -> None: ...


@asynccontextmanager
async def holding(store: Store, run: str) -> AsyncIterator[None]:
    """Let other processes know that this one will go on with the run when they have decided."""
    done = threading.Event()

    def renew() -> None:  # in a thread, because a user's tool may block the event loop
        while not done.wait(_LEASE / 5):
            with suppress(Unreachable), store.writing() as db:
                if not done.is_set():
                    runs.hold(db, run, _LEASE)

    await store.write(lambda db: runs.hold(db, run, _LEASE))
    threading.Thread(target=renew, daemon=True).start()
    try:
        yield
    finally:
        done.set()
        await store.write(lambda db: runs.hold(db, run, 0))


async def wait_for(
    store: Store, approval: str, approver: Approver | None, *, must_wait: bool
) -> None:
    """Until the request is decided, here or elsewhere, or the attendant leaves it for later."""

    def shown(db: Connection) -> RequestView:
        return approval_requests.view(db, approvals.get(db, approval))

    async def here() -> None:
        request = await store.read(shown)
        while approver and (decision := await approver.ask(request, must_wait=must_wait)):
            try:
                deciding = partial(approval_requests.decide, approval=approval, decision=decision)
                await store.write(deciding)
                return
            except BadInput as error:
                approver.tell(str(error))
        if must_wait:
            await asyncio.Event().wait()

    def is_pending(db: Connection) -> bool:
        return approvals.get(db, approval).state_at(time.time()) is ApprovalState.PENDING

    asking = asyncio.create_task(here())
    try:
        while not asking.done() and await store.read(is_pending):
            await asyncio.wait([asking], timeout=POLL)
        await store.write(approval_requests.close_stale)
    finally:
        asking.cancel()
        with suppress(asyncio.CancelledError):
            await asking
