"""The tools of an MCP server."""

import asyncio
import json
import logging
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import anyio
import mcp.types as types
from mcp import Client, ClientSession
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError
from pydantic import ValidationError

from tenure.core.action import Result
from tenure.core.conversation import ToolDef
from tenure.core.declaration import SourceSpec
from tenure.core.errors import Unreachable
from tenure.core.values import Json
from tenure.sources.arguments import check
from tenure.sources.mcp_link import Link, http_faults
from tenure.sources.protocol import Invalid, Prepared, Scope
from tenure.sources.results import described, result, silent

START_SECONDS = 30.0
"""A server may take this long to start even if its calls may not."""
_STOP_SECONDS = 3
_MAX_LIST_PAGES = 1000

# Without a handler, the SDK prints a traceback for each stray line that a server writes.
for _logger in ("mcp", "client"):
    logging.getLogger(_logger).addHandler(logging.NullHandler())


class _Waits:
    """The calls under way. A reply too deep to parse could be to any of them, so it ends all."""

    def __init__(self) -> None:
        self._scopes: set[anyio.CancelScope] = set()

    @contextmanager
    def one(self, link: Link) -> Iterator[None]:
        with anyio.CancelScope() as scope:
            self._scopes.add(scope)
            try:
                yield
            finally:
                self._scopes.remove(scope)
        if scope.cancelled_caught:
            cause = "the server sent a reply that is nested more than 200 levels deep"
            raise link.unreachable(cause, [], lasting=False)

    async def hear(self, message: object) -> None:
        if isinstance(message, ValidationError) and "recursion limit" in message.errors()[0]["msg"]:
            for scope in self._scopes:
                scope.cancel()


class Server:
    def __init__(
        self,
        link: Link,
        session: ClientSession,
        tools: Mapping[str, ToolDef],
        timeout: float,
        waits: _Waits,
    ) -> None:
        self._waits = waits
        self.tools = tools
        self.hints: Mapping[str, bool] = link.hints
        self._link = link
        self._session = session
        self._timeout = timeout

    async def prepare(self, tool: str, arguments: Json, scope: Scope) -> Prepared | Invalid:
        problem = check(self.tools[tool].parameters, arguments)
        return problem or Prepared(partial(self._call, tool, arguments))

    async def _call(self, tool: str, arguments: Json) -> Result:
        faults: list[int] = []
        http_faults.set(faults)
        try:
            with self._waits.one(self._link), anyio.fail_after(self._timeout):
                # The session sends a call once, where `Client.call_tool` may send it again.
                reply = await self._session.call_tool(tool, arguments, allow_input_required=True)
        except TimeoutError:
            raise silent(self._link.name, tool, self._timeout) from None
        except MCPError as error:
            gone = isinstance(error, ConnectionClosedError | SessionNotFoundError)
            if not gone and not faults:
                return self._failure(f"The server gave an error: {error.message}")
            lasting = (
                self._link.is_process
                or isinstance(error, SessionNotFoundError)
                or faults in ([401], [403])
            )
            cause = f"the server gave no answer to {tool}: {_cause(error, faults)}"
            raise self._link.unreachable(cause, faults, lasting=lasting) from None
        except ValidationError:
            return self._failure("The tool may have run, but the server's reply is malformed.")
        if not isinstance(reply, types.CallToolResult):
            return self._failure("The tool asks for more input, which cannot be given here.")
        text, fields = _text(reply), reply.structured_content
        if reply.is_error:
            return self._failure(text)
        return result(text, verbatim=isinstance(fields, dict) and [*fields.values()] == [text])

    def _failure(self, text: str) -> Result:
        return result(self._link.redacted(text) or "The tool failed.", failed=True)


@asynccontextmanager
async def open_server(name: str, spec: SourceSpec, base: Path) -> AsyncIterator[Server]:
    """The SDK's task groups stay in a task of their own, and so never wrap or cancel ours."""
    link = Link(name, spec, base)
    ready: asyncio.Future[Server] = asyncio.get_running_loop().create_future()
    finished, limit = asyncio.Event(), anyio.CancelScope()
    patience = max(spec.timeout, START_SECONDS)

    async def hold() -> Unreachable:
        faults: list[int] = []
        http_faults.set(faults)
        cause = f"no answer in {patience:g} s"
        try:
            with limit:
                waits = _Waits()
                client = Client(
                    link.transport(),
                    cache=None,
                    validate_tool_results=False,
                    message_handler=waits.hear,
                )
                async with client:
                    tools = await _list_tools(client, link.hints)
                    ready.set_result(Server(link, client.session, tools, spec.timeout, waits))
                    await finished.wait()
        except Exception as error:
            cause = _cause(error, faults)
        verb = "started" if link.is_process else "reached"
        return link.unreachable(f"the server could not be {verb}: {cause}", faults, lasting=True)

    holder = asyncio.create_task(hold())
    either: list[asyncio.Future[Any]] = [ready, holder]
    try:
        await asyncio.wait(either, timeout=patience, return_when=asyncio.FIRST_COMPLETED)
        if not ready.done():
            limit.cancel()
            raise await asyncio.shield(holder)
        yield ready.result()
    finally:
        finished.set()
        limit.deadline = anyio.current_time() + (_STOP_SECONDS if ready.done() else 0)
        await asyncio.shield(holder)


async def _list_tools(client: Client, hints: dict[str, bool]) -> dict[str, ToolDef]:
    tools: dict[str, ToolDef] = {}
    cursor = None
    for _ in range(_MAX_LIST_PAGES):
        page = await client.list_tools(cursor=cursor)
        for tool in page.tools:
            new = ToolDef(tool.name, tool.description or "", tool.input_schema, tool.output_schema)
            if (said := tool.annotations) and (
                said.destructive_hint or said.read_only_hint is False
            ):
                hints[tool.name] = False
            elif said and said.read_only_hint:
                hints[tool.name] = True
            if tools.setdefault(tool.name, new) != new:
                raise ValueError(f'it lists two different tools as "{tool.name}"')
        if not (cursor := page.next_cursor):
            return dict(sorted(tools.items()))
    raise ValueError(f"its list of tools goes on past {_MAX_LIST_PAGES:,} pages")


def _cause(error: BaseException, faults: list[int]) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if not isinstance(error, MCPError):
        return described(error)
    if error.__cause__ is not None:
        return described(error.__cause__)
    return f"HTTP {faults[0]} ({error.message})" if faults else error.message


def _text(reply: types.CallToolResult) -> str:
    parts = [_part(block) for block in reply.content]
    has_text = any(isinstance(block, types.TextContent) and block.text for block in reply.content)
    if reply.structured_content is not None and not has_text:
        parts.insert(0, json.dumps(reply.structured_content, ensure_ascii=False))
    return "\n".join(filter(None, parts))


def _part(block: types.ContentBlock) -> str:
    match block:
        case types.TextContent(text=text):
            return text
        case types.EmbeddedResource(resource=types.TextResourceContents(text=text)):
            return text
        case types.EmbeddedResource(resource=resource):
            return f"[file {resource.uri}, not shown]"
        case types.ResourceLink():
            return f"[link to {block.name}: {block.uri}]"
        case _:
            return f"[{block.type} ({block.mime_type}), not shown]"
