"""What a client and its run say to each other, over HTTP or within one process.

`GET /run` gives a `RunInfo`, and `GET /record` a `Record`. Each other message is posted to its path
in `PATHS`, and gets a `CallReply` or nothing. The status 409 says that the run is over. At
a service, these paths are under `/api/runs/ID`, and a run starts with a `Begin`.
"""

from collections.abc import Awaitable, Callable
from typing import Annotated, Literal

from msgspec import Meta
from msgspec.structs import asdict

from tenure.core.agent.declaration import Effect
from tenure.core.agent.tool_definition import ToolDef
from tenure.core.gate.action import ToolResult
from tenure.core.run.events import Event, RunHeader
from tenure.core.run.messages import Call
from tenure.core.values import Amount, Value, digest
from tenure.sources.protocol import Invalid, Prepared

NOT_GIVEN = "the agent was not given this tool"
VERSION = "Tenure-Version"
"""The header in which a service's client gives the fingerprint of the agent that it runs."""


class Stopped(BaseException):
    """Ends the user's loop. Frameworks turn an `Exception` from a tool into text, and go on."""


class RunInfo(Value, frozen=True):
    """`own_tools` are those that the client runs itself, once the gateway lets a call through."""

    id: str
    agent: str
    prompt: str
    instructions: str
    tools: tuple[ToolDef, ...]
    own_tools: tuple[str, ...] = ()


class Record(Value, frozen=True):
    head: RunHeader
    events: list[Event]


class Begin(Value, frozen=True):
    goal: str
    vouch: tuple[str, ...] = ()
    continues: str | None = None
    ours: tuple[str, ...] = ()


class End(Value, frozen=True):
    """With no `answer`, and unless it was `stopped`, a run stays open while a call waits."""

    answer: str | None = None
    error: str = ""
    stopped: str = ""


class Description(Value, frozen=True):
    """What a source in the client says of a call: why it is `invalid`, or as in `Prepared`."""

    invalid: str | None = None
    effect: Effect | None = None
    target: str | None = None
    destinations: tuple[str, ...] = ()
    preview: str = ""
    summary: str = ""
    content: str = ""

    @classmethod
    def of(cls, found: Prepared | Invalid, mask: Callable[[str], str]) -> "Description":
        if isinstance(found, Invalid):
            return cls(mask(found.reason))
        texts = mask(found.preview), mask(found.summary), digest(found.content)
        return cls(None, found.effect, found.target, found.destinations, *texts)

    def as_prepared(self, run: Callable[[], Awaitable[ToolResult]]) -> Prepared | Invalid:
        said = asdict(self)
        return Prepared(run, **said) if (why := said.pop("invalid")) is None else Invalid(why)


class CallRequest(Value, frozen=True):
    """`asked_as` is the id that the model gave the call.

    With `runs_python`, the client runs an allowed tool of a Python source itself. With
    `has_context`, it holds the context that a framework gives to its tools, and will not hold it
    later. With `verdict_only`, nothing is started, and the reply is `pending` or `decided`.
    """

    call: Call
    asked_as: str | None = None
    wait: bool | None = None
    runs_python: bool = False
    has_context: bool = False
    verdict_only: bool = False
    described: Description | None = None


class CallReply(Value, frozen=True):
    """A call that is `allowed` is the client's to run: it posts a `CallResult` with the ticket.

    An `unasked` call is a change that no person approved. `verbatim` is as in `ToolResult`.
    """

    status: Literal["done", "failed", "refused", "pending", "allowed", "decided"]
    text: str = ""
    approval: str | None = None
    reason: str = ""
    ticket: str = ""
    call: Call | None = None
    unasked: bool = False
    verbatim: bool = False


class CallResult(Value, frozen=True):
    """With `is_outage`, the tool failed because it lost a connection."""

    ticket: str
    result: ToolResult
    is_outage: bool = False


class Collect(Value, frozen=True):
    approval: str
    wait: bool | None = None


class Wait(Value, frozen=True):
    """The reply is `decided`, or `pending` once the seconds have passed."""

    approval: str
    seconds: Annotated[float, Meta(ge=0, le=55)] = 20


class Tokens(Value, frozen=True):
    """What one request to a model used."""

    input: Annotated[int, Meta(ge=0, le=10**12)] | None
    output: Annotated[int, Meta(ge=0, le=10**12)] | None
    cost: Amount | None = None


class ModelRequested(Value, frozen=True):
    """An integration's word that its framework is about to ask a model.

    `tools` has each tool with the places where its function is written, if the framework shows
    them. `framework_tools` are the handoffs and outputs, which the framework itself answers.
    """

    id: str
    text: str
    model_turns: int
    tools: list[tuple[str, list[str]]]
    framework_tools: dict[str, Effect] = {}


class ModelReplied(Value, frozen=True):
    """The framework will pass on `calls`, turn away `dropped`, and carry out `handoffs` itself.

    `awaited` has the ids of the calls after which it asks the model again. With `ends_at_call`, a
    call or its result is the answer.
    """

    id: str
    tokens: Tokens
    text: str = ""
    calls: tuple[Call, ...] = ()
    dropped: tuple[Call, ...] = ()
    awaited: tuple[str, ...] = ()
    ends_at_call: bool = False
    cut: bool = False
    handoffs: tuple[Call, ...] = ()


class ModelFailed(Value, frozen=True):
    """`outage` describes the error, if it says nothing of the request."""

    outage: str | None = None
    lasting: bool = False


class Rejected(Value, frozen=True):
    """The framework has turned a call away after all."""

    asked_as: str
    why: str


class Misuse(Value, frozen=True):
    """The client has found that it cannot be guarded. This stops the run."""

    why: str
    next: str | None = None


Message = (
    CallRequest
    | CallResult
    | Collect
    | Tokens
    | ModelRequested
    | ModelReplied
    | ModelFailed
    | Rejected
    | Misuse
)
PATHS: dict[type, str] = {
    CallRequest: "/calls",
    CallResult: "/calls/result",
    Collect: "/calls/collect",
    Rejected: "/calls/rejected",
    Tokens: "/usage",
    ModelRequested: "/model/requested",
    ModelReplied: "/model/replied",
    ModelFailed: "/model/failed",
    Misuse: "/misuse",
    Wait: "/calls/wait",
    End: "/end",
}
