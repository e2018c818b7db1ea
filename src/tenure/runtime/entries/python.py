"""An entry that is a Python function, which is given the goal and returns the answer."""

import ast
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from textwrap import shorten

from tenure.core.agent.entry_spec import EntrySpec
from tenure.core.errors import BadInput, Unreachable
from tenure.runtime.calls.handler import ProbeHandler, RunHandler
from tenure.runtime.calls.server import CallsServer, open_calls_server
from tenure.runtime.entries.process import environment
from tenure.runtime.entries.protocol import Entry, EntryEnd, Launch
from tenure.runtime.entries.python_job import Job, JobEnd
from tenure.runtime.entries.python_process import fork_server, run_sandboxed, started
from tenure.runtime.entries.starter import Starter
from tenure.runtime.entry_imports import calls_an_integration, imported_names, local_code


@asynccontextmanager
async def open_function(spec: EntrySpec, base: Path) -> AsyncIterator[Entry]:
    assert spec.python is not None
    code = local_code(base / spec.python.rpartition(":")[0], base)
    async with open_calls_server() as server:
        yield _Function(spec, base, server, code)


class _Function:
    def __init__(
        self, spec: EntrySpec, base: Path, server: CallsServer, code: dict[Path, ast.Module]
    ) -> None:
        self._spec, self._base, self._server = spec, base, server
        self._guards = calls_an_integration(code.values())
        self._forks = fork_server(imported_names(code.values()))
        self._starter = Starter(spec, base, sys.executable)
        self._code = {file: _text_of(file) for file in code}

    async def start(self, launch: Launch) -> EntryEnd:
        is_on_the_wire = launch.address is not None and launch.agent.declaration.is_on_the_wire
        needs_integration = not (is_on_the_wire or self._spec.no_other_tools)
        if needs_integration and not self._guards:
            raise self._cannot_see()
        if edited := next((f for f, text in self._code.items() if _text_of(f) != text), None):
            raise Unreachable(f"{edited} was edited after its version was taken", lasting=True)
        if launch.external is None:
            return _ended(await self._run(launch, ProbeHandler(launch.agent, launch.goal)), launch)
        handler = RunHandler(launch.external, launch.prompt, launch.session)
        try:
            job_end = await self._run(launch, handler)
        finally:
            await handler.close(at_once=True)
            # Also if the run was over first, as it is when that agent's call asks for a person.
            if needs_integration and not handler.problem and handler.reports.missed_an_agent:
                launch.external.problem = launch.external.problem or BadInput(
                    "the entry runs an agent that is not guarded, whose tools would be real in a "
                    "live run",
                    next="use guard() for it too",
                )
        if handler.problem:
            raise handler.problem
        unfinished = await handler.reports.conclude()
        if (end := _ended(job_end, launch)).failure:
            return end
        if needs_integration and not handler.reports.has_any:
            raise self._cannot_see()
        return EntryEnd(end.answer, unfinished, returned=True)

    async def _run(self, launch: Launch, handler: RunHandler | ProbeHandler) -> JobEnd | None:
        with self._server.token_for(handler) as token, TemporaryDirectory(prefix="tenure-") as home:
            declared, here, port = launch.agent.declaration, str(Path.cwd()), self._server.port
            earlier = launch.history, launch.preface
            if self._spec.sandbox:
                base = str(self._base.resolve())
                job = Job(declared, base, launch.goal, {}, base, sys.path, port, token, *earlier)
                return await run_sandboxed(job, self._starter, launch, Path(home))
            here = str(self._base) if self._spec.test_double else here
            env = environment({"home": home}) | (launch.address.env if launch.address else {})
            job = Job(
                declared, str(self._base), launch.goal, env, here, sys.path, port, token, *earlier
            )
            async with started(job, self._forks) as ending:
                end = await ending
                if end and isinstance(handler, RunHandler):
                    await handler.close()  # a thread of the entry's may be in the middle of a call
        return end

    def _cannot_see(self) -> BadInput:
        return BadInput(
            f"Tenure cannot see the tools of {self._spec.python}, and any that it does not guard "
            "would be real",
            next="import guard from tenure.api.openai_agents, .langgraph or .pydantic_ai, and add "
            "guard(agent), or capabilities=[guard()] for Pydantic AI. With a loop of your own, "
            "guard each tool and declare no_other_tools: true. To only evaluate it, declare its "
            "tools without a source",
        )


def _text_of(file: Path) -> bytes | None:
    return file.read_bytes() if file.is_file() else None


def _ended(end: JobEnd | None, launch: Launch) -> EntryEnd:
    if end is None:
        return EntryEnd(failure="its process ended without an answer", crashed=True)
    if end.misuse:
        raise BadInput(end.misuse.why, next=end.misuse.next)
    if end.failure.outage and launch.external:
        raise Unreachable(end.failure.outage, lasting=end.failure.lasting)
    if end.raised is None:
        return EntryEnd(end.answer, returned=True)
    raised = end.failure.outage or f"its code raised {launch.agent.secrets.in_error(end.raised)}"
    return EntryEnd(failure=shorten(raised, 400), crashed=launch.agent.declaration.is_on_the_wire)
