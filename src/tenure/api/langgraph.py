"""LangGraph, and the LangChain agents that are built on it."""

from collections.abc import Iterator
from contextvars import ContextVar
from typing import Any, TypeVar

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.outputs import LLMResult
from langchain_core.runnables.config import merge_configs
from langchain_core.tracers.context import register_configure_hook
from langgraph.prebuilt.tool_node import ToolCallRequest, ToolNode
from langgraph.pregel import Pregel
from langgraph.types import Command, interrupt
from msgspec.structs import replace

from tenure.api.replies import CUT_OFF, GIVE_TOOLS, asked
from tenure.api.tools import as_json
from tenure.core.conversation import Call
from tenure.core.values import to_json
from tenure.runtime.entries.handle import NOT_GIVEN, UNGUARDED, Soon, current, refuse_unguarded
from tenure.runtime.guard import Outcome, Pending
from tenure.runtime.hosted import told

Graph = TypeVar("Graph", bound=Pregel[Any, Any, Any, Any])
_GUARDED = "_tenure_guarded"


def guard(graph: Graph) -> Graph:
    """Guard a compiled graph in place, with its subgraphs.

    If it has a checkpointer, a call that is pending interrupts it.
    """
    if getattr(graph, _GUARDED, False):
        return graph
    nodes = list(_tool_nodes(graph))
    for node in nodes:
        if not getattr(node, _GUARDED, False):
            _wrap(node, _Calls(interrupts=bool(graph.checkpointer)))
    watcher = _Watcher({name for node in nodes for name in node.tools_by_name})
    graph.config = merge_configs(graph.config, {"callbacks": [watcher]})
    setattr(graph, _GUARDED, True)
    return graph


def _tool_nodes(graph: Pregel[Any, Any, Any, Any]) -> Iterator[ToolNode]:
    for each in (graph, *(below for _, below in graph.get_subgraphs(recurse=True))):
        bound = (node.bound for node in getattr(each, "nodes", {}).values())
        yield from (node for node in bound if isinstance(node, ToolNode))


def _wrap(node: ToolNode, calls: "_Calls") -> None:
    """The node's own wrappers, such as middleware, are given the guard in place of the tool."""
    own, own_async = node._wrap_tool_call, node._awrap_tool_call

    def blocking(request: ToolCallRequest, _: object) -> Any:
        return own(request, calls.make) if own else calls.make(request)

    async def awaiting(request: ToolCallRequest, _: object) -> Any:
        return await (own_async(request, calls.amake) if own_async else calls.amake(request))

    node._wrap_tool_call = blocking
    node._awrap_tool_call = None if own and not own_async else awaiting
    setattr(node, _GUARDED, True)


class _Calls:
    def __init__(self, *, interrupts: bool) -> None:
        self._interrupts = interrupts

    def make(self, request: ToolCallRequest) -> ToolMessage:
        while (message := self._message(request, self._send(request).get())) is None:
            pass
        return message

    async def amake(self, request: ToolCallRequest) -> ToolMessage:
        while (message := self._message(request, await self._send(request).aget())) is None:
            pass
        return message

    def _send(self, request: ToolCallRequest) -> Soon[Outcome]:
        made, runtime = request.tool_call, request.runtime
        # A node that is run again has the same namespace, and a later turn has another.
        id = f"{runtime.config['configurable']['checkpoint_ns']}/{made['id']}"
        lent = {"ToolRuntime": runtime, "RunnableConfig": runtime.config}
        call = Call(id, made["name"], as_json(made["args"]))
        if request.tool is None:
            call = replace(call, problem=NOT_GIVEN, raw=to_json(call.arguments))
        return current().call(call, asked_as=made["id"], lent=lent)

    def _message(self, request: ToolCallRequest, outcome: Outcome) -> ToolMessage | None:
        """`None` once the graph is resumed: only Tenure knows whether the call was approved."""
        handle, made = current(), request.tool_call
        if isinstance(outcome, Pending) and self._interrupts and not handle.is_entry:
            about = {"run": handle.hosted.run.id, "approval": outcome.approval}
            interrupt(about | {"tool": made["name"], "reason": outcome.reason})
            return None
        text, failed = told(outcome)
        status = "error" if failed else "success"
        return ToolMessage(text, name=made["name"], tool_call_id=made["id"], status=status)


class _Watcher(BaseCallbackHandler):
    """Sees each model and each tool that the graph runs, in whatever node."""

    raise_error = True

    def __init__(self, tools: set[str]) -> None:
        self._tools = tools

    def on_chain_start(self, serialized: Any, inputs: Any, **_: Any) -> None:
        handle = current()
        if (
            isinstance(inputs, Command)
            and inputs.resume is not None
            and not handle.hosted.run.events
        ):
            # A new run would not know what the graph had read, or which calls it had made.
            handle.refuse("a graph was resumed in a new run", next="use tenure.rejoin(...)")

    def on_chat_model_start(self, serialized: Any, messages: Any, **given: Any) -> None:
        settings = given.get("invocation_params") or {}
        names = map(_name, settings.get("tools") or ())
        beyond = [f"{name}, which no ToolNode runs" for name in names if name not in self._tools]
        beyond += [
            f"the model setting {key}" for key in GIVE_TOOLS - {"tools"} if settings.get(key)
        ]
        current().requesting(self._tools, beyond, messages).get()

    def on_llm_end(self, response: LLMResult, **_: Any) -> None:
        handle = current()
        message = getattr(response.generations[0][0], "message", None)
        if not isinstance(message, AIMessage):
            return
        every: list[Any] = [*message.invalid_tool_calls, *message.tool_calls]
        calls = [asked(each["id"], each["name"] or "", each["args"]) for each in every]
        counted: Any = message.usage_metadata or {}
        usage = handle.usage(counted.get("input_tokens") or None, counted.get("output_tokens"))
        why = {message.response_metadata.get(key) for key in ("finish_reason", "stop_reason")}
        cut = bool(why & CUT_OFF)
        # A ToolNode passes on a call of any name, if its arguments are JSON.
        handle.replied(usage, calls, lambda call: call.problem is None, cut=cut).get()

    def on_tool_start(self, serialized: dict[str, Any], input_str: str, **_: Any) -> None:
        """A guarded node never starts a tool, so this one is about to run behind the guard."""
        name = serialized.get("name")
        current().requesting((), [f"{name}, which a node calls by itself"])


class _Everywhere(BaseCallbackHandler):
    """Sees a tool that starts outside any guarded graph, as in one that an entry builds."""

    raise_error = run_inline = True
    ignore_llm = ignore_chat_model = ignore_chain = ignore_retriever = ignore_custom_event = True

    def on_tool_start(self, serialized: dict[str, Any], input_str: str, **_: Any) -> None:
        refuse_unguarded(f"the tool {serialized.get('name')}")


def _name(tool: Any) -> str:
    """In OpenAI's or Anthropic's format. A provider's own tool goes by its type."""
    if not isinstance(tool, dict) or tool.get("type", "function") not in ("function", "custom"):
        return f"the built-in tool {tool.get('type') if isinstance(tool, dict) else tool}"
    return str(tool.get("function", tool).get("name"))


def _is_unguarded(value: object) -> bool:
    nodes = _tool_nodes(value) if isinstance(value, Pregel) else ()
    return not all(getattr(node, _GUARDED, False) for node in nodes)


UNGUARDED.append(_is_unguarded)
_EVERYWHERE: BaseCallbackHandler | None = _Everywhere()
register_configure_hook(ContextVar("tenure", default=_EVERYWHERE), inheritable=False)
