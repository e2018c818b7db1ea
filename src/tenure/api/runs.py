"""Opening a guarded run in a program of the user's own."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from functools import partial

from msgspec.structs import asdict

from tenure.api.background import background, refuse_on, submit
from tenure.api.connection import CURRENT, CallFuture, Connection
from tenure.api.run import Run
from tenure.api.state import begin, refuse_from_within
from tenure.app.context import Context
from tenure.app.runs import external_runs
from tenure.core.errors import BadInput, TenureError
from tenure.core.run.events import Status
from tenure.runtime.calls.handler import Handler, RunHandler
from tenure.runtime.calls.messages import Begin, CallReply, Message, Record, Stopped
from tenure.runtime.python_tools import python_tool
from tenure.runtime.remote.client import ServiceAddress, open_client, service_address
from tenure.runtime.remote.remote_run import RemoteRun, deployed, record_of
from tenure.sources.outages import causes


class RunOver(TenureError):
    """The run was stopped under its loop: by its budget, by the shield, or because it had ended."""


class _ProgramConnection(Connection):
    """Made on the run's own loop."""

    def __init__(self, handler: Handler, record: Callable[[], Record]) -> None:
        self.handler, self._record, self.can_pause = handler, record, not handler.waits
        super().__init__(handler.info, asyncio.get_running_loop())

    def record(self) -> Record:
        return self._record()

    def function(self, tool: str) -> Callable[..., object] | None:
        found = python_tool(self.handler.agent, tool)
        return found[0].functions[found[1]] if found else None

    async def exchange(self, message: Message) -> CallReply | None:
        return await self.handler.handle(message)

    def finish(self, answer: str) -> CallFuture[None]:
        return self.do(lambda: self.handler.do(self.handler.finish(answer)))


class RunContext:
    """For one `with` or `async with`. Inside it, the run is the current one."""

    def __init__(self, agent: str | None, run: Begin | str, waits: bool) -> None:
        """`run` is a new run of `agent`, or the id of an earlier one."""
        self._agent, self._run, self._waits = agent, run, waits
        self._ready: Future[_ProgramConnection] = Future()
        self._left: Future[BaseException | None] = Future()
        self._held: Future[None]

    def __enter__(self) -> Run:
        self._begin()
        try:
            return self._entered(self._ready.result())
        except BaseException as error:
            self._left.set_result(error)
            raise

    async def __aenter__(self) -> Run:
        self._begin()
        try:
            return self._entered(await asyncio.shield(asyncio.wrap_future(self._ready)))
        except BaseException as error:
            self._left.set_result(error)
            raise

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._leave(error).result()
        self._raise_for(error)

    async def __aexit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        await asyncio.shield(asyncio.wrap_future(self._leave(error)))
        self._raise_for(error)

    def _begin(self) -> None:
        def failed(held: Future[None]) -> None:
            if not self._ready.done():
                self._ready.set_exception(held.exception())

        if hasattr(self, "_held"):
            raise BadInput("this run has been opened before", next="call tenure.run(...) again")
        refuse_from_within()
        if address := service_address():
            self._held = submit(background("api"), self._hold_remote(address))
        else:
            self._held = begin(self._hold)
        self._held.add_done_callback(failed)

    def _entered(self, connection: Connection) -> Run:
        self._outer = CURRENT.get(None)
        CURRENT.set(connection)
        return Run(connection)

    def _leave(self, error: BaseException | None) -> Future[None]:
        CURRENT.set(self._outer)
        self._left.set_result(error)
        return self._held

    def _raise_for(self, error: BaseException | None) -> None:
        handler = self._ready.result().handler
        if handler.problem:
            raise handler.problem from None
        if stop := error and next((e for e in causes(error) if isinstance(e, Stopped)), None):
            raise RunOver(f"{handler.info.id} is over: {stop}") from None

    async def _hold(self, context: Context) -> None:
        """One task opens and closes it all, as the sources' own task groups require."""
        run, waits = self._run, self._waits
        goes_on = isinstance(run, str)
        name = external_runs.agent_of(context, run) if isinstance(run, str) else self._agent or ""
        other = not external_runs.is_entrys_program(context, name)
        if isinstance(run, str):
            opener = partial(external_runs.rejoin, run_id=run)
        else:
            opener = partial(external_runs.start, **asdict(run))
        async with (
            external_runs.opened(context, name, other_client=other, goes_on=goes_on) as agent,
            opener(context, agent, waits=waits, other_client=other) as external,
        ):
            handler = RunHandler(external, external.latest)
            why = await self._until_left(_ProgramConnection(handler, handler.record))
            if why and external.run.end is None and not external.run.awaits_agent:
                await external.end(Status.ERRORED, why)

    async def _hold_remote(self, address: ServiceAddress) -> None:
        async with deployed(address, self._agent) as (client, agent, scope):
            remote = await RemoteRun.join(client, agent, scope, self._run, self._waits)
            record = partial(_fetch_record, address, remote.info.id)
            why = await self._until_left(_ProgramConnection(remote, record))
            with suppress(TenureError, Stopped) if why else suppress(Stopped):  # `why` says more
                await remote.leave(why)

    async def _until_left(self, connection: _ProgramConnection) -> str:
        """Says what went wrong in the block, if anything did."""
        self._ready.set_result(connection)
        error = await asyncio.wrap_future(self._left)
        connection.is_closed = True
        await connection.handler.close(at_once=isinstance(error, KeyboardInterrupt))
        raised = f"its loop raised {type(error).__name__}" if error else ""
        return str(connection.handler.problem or raised)


def _fetch_record(address: ServiceAddress, run_id: str) -> Record:
    """With a connection of its own, since a record is also read after its run was left."""

    async def fetch() -> Record:
        async with open_client(address) as client:
            return await record_of(client, run_id)

    refuse_on(background("api"))
    return submit(background("api"), fetch()).result()


def run(
    agent: str,
    goal: str,
    *,
    vouch: Sequence[str] = (),
    ours: Sequence[str] = (),
    wait: bool = False,
    continues: str | None = None,
) -> RunContext:
    """A live run of a declared agent. With `wait`, a call that asks blocks until it is decided.

    In a chat, `continues` is the id of the last turn's run, so that the gate forgets nothing.
    `ours` is this end user's own addresses and accounts, written as in a declaration.
    """
    if not isinstance(continues, str | None):
        raise BadInput("continues is the id of a run", next="pass continues=run.id")
    if not goal.strip():
        raise BadInput("the goal is empty")
    return RunContext(agent, Begin(goal, _several(vouch), continues, _several(ours)), wait)


def _several(given: Sequence[str]) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(given)


def rejoin(run_id: str, *, wait: bool = False) -> RunContext:
    """An earlier run, from any process: to collect what was pending and, unless it ended, go on."""
    return RunContext(None, run_id, wait)
