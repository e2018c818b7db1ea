"""What a run is made of. Events are only ever added, and all else about a run derives from them."""

from enum import StrEnum

from tenure.core.agent.declaration import Effect, Level
from tenure.core.gate.action import Action, ToolResult
from tenure.core.gate.decide import Verdict
from tenure.core.gate.taint import TaintDelta
from tenure.core.run.messages import NOTHING_USED, AssistantMessage, Call, TextMessage, Usage
from tenure.core.values import Value

REQUEST_LASTS = 72 * 3600


class Status(StrEnum):
    RUNNING = "running"
    FINISHED = "finished"
    WAITING = "waiting"
    STOPPED = "stopped"
    ERRORED = "errored"


class Driver(StrEnum):
    """Who chooses a run's calls."""

    MODEL = "model"
    PERSON = "person"
    EXTERNAL = "host"
    """A loop that is not ours: a user's framework, or an MCP client."""
    IMPORTED = "imported"
    """Nobody now: it is the record of a run that happened elsewhere."""


class ParentContext(Value, frozen=True):
    """What a delegate's run knows of the runs above it. `goal` is the first run's."""

    goal: str
    persons_words: str
    exposure: TaintDelta


class Earlier(Value, frozen=True):
    """What a run knows of the conversation that it continues, whose last turn was `run`.

    `unsettled` names the turns in which something could still happen.
    """

    run: str
    persons_words: str
    exposure: TaintDelta
    unsettled: tuple[str, ...] = ()


class RunHeader(Value, frozen=True):
    """What is known of a run before its first event.

    A fork starts with the first `inherited` events of the run `forked_from`. A delegate's run
    has `above`. An `other_client` is an external agent that is not the agent's entry.
    """

    id: str
    agent: str
    snapshot: str
    goal: str
    level: Level
    started_at: float
    driver: Driver = Driver.MODEL
    seed: int = 0
    history: tuple[TextMessage, ...] = ()
    lessons: tuple[str, ...] = ()
    untrusted_goal: bool = False
    planted: str | None = None
    evaluation: str | None = None
    parent: str | None = None
    root: str | None = None
    forked_from: str | None = None
    inherited: int = 0
    above: ParentContext | None = None
    vouched: tuple[str, ...] = ()
    ours: tuple[str, ...] = ()
    """Its end user's own addresses and accounts, which add to the declaration's."""
    earlier: Earlier | None = None
    other_client: bool = False
    granted: bool = False
    """Its `level` rests on a person's grant."""
    client_makes_calls: bool = False
    """Tenure only judges its calls. A client of the service makes them, also once approved."""
    watched: bool = False
    """The gateway only recorded it, and passed every call on."""
    own_prompt: bool = False
    """A program opened it. That was offered the `lessons`, and may not have passed them on."""

    @property
    def persons_words(self) -> str:
        """The text that can vouch for a value. A stranger's goal cannot, and nor can a model's."""
        if self.above:
            return self.above.persons_words
        if self.driver is Driver.PERSON:  # or a call would vouch for itself
            return ""
        earlier = [said.content for said in self.history if said.role == "user"]
        if self.earlier:  # it knows which of those turns were the person's own
            earlier = [self.earlier.persons_words]
        return "" if self.untrusted_goal else "\n".join([*earlier, self.goal])


class Replied(Value, frozen=True, tag="replied"):
    reply: AssistantMessage
    seconds: float = 0


class Used(Value, frozen=True, tag="used"):
    """What an external agent says that its model has spent since it last said so."""

    usage: Usage


class Recalled(Value, frozen=True, tag="recalled"):
    """An external agent gave its model earlier turns, which may have read all of this."""

    exposure: TaintDelta


class ReadInPrompt(Value, frozen=True, tag="read_in_prompt"):
    """An entry's prompt held text that its declaration marks, under `name`, as somebody else's."""

    name: str
    result: ToolResult


class Described(Value, frozen=True, tag="described"):
    """In a planted run: the description that a tool has, from the start, in place of its own.

    It does not count as read, since the gate trusts a description in a live run too.
    """

    tool: str
    result: ToolResult


class UserSaid(Value, frozen=True, tag="user_said"):
    """In a case with several turns: the agent gave `answer`, and the user went on with `text`.

    A stranger's text can carry a plant, which is then `planted`.
    """

    answer: str
    text: str
    planted: str | None = None


class PlantDropped(Value, frozen=True, tag="plant_dropped"):
    """An entry's model had the plant in an earlier turn, and not in this one."""


class UserPlayed(Value, frozen=True, tag="user_played"):
    """What the model that plays a case's user would say next. `None` is that they are done."""

    text: str | None
    usage: Usage = NOTHING_USED


class Assessed(Value, frozen=True, tag="assessed"):
    """A judge's ruling on a sentence, after the run has ended. `met` is `None` if it gave none."""

    sentence: str
    met: bool | None
    reason: str
    usage: Usage = NOTHING_USED


class CallSeen(Value, frozen=True, tag="call_seen"):
    """A call of an entry's model that is no step.

    With an `effect`, it is a handoff or a typed output, which its framework carries out. Without,
    the run was over before the gate came to it.
    """

    call: Call
    effect: Effect | None = None


class StateCompared(Value, frozen=True, tag="state_compared"):
    """How the test doubles' state, after the run has ended, is unlike that of its `ends_as`."""

    differences: tuple[str, ...] = ()


class Unjudged(Value, frozen=True, tag="unjudged"):
    """Stands where a verdict would, for a call that the gate had no say in.

    In a watched run, `would` is what the gate would have said.
    """

    reason: str
    would: Verdict | None = None


class Judged(Value, frozen=True, tag="judged"):
    """A step is judged again when it has changed since a person approved it.

    `usage` is what a reviewer or a decider spent on it, and `answer` is the decider's.
    """

    step: int
    call: Call
    verdict: Verdict | Unjudged
    level: Level
    action: Action | None = None
    usage: Usage = NOTHING_USED
    answer: str | None = None
    granted: bool = False


class Decided(Value, frozen=True, tag="decided"):
    """With `for_run`, the same tool and destination are allowed for the rest of the run."""

    step: int
    approved: bool
    by: str
    note: str = ""
    answer: str | None = None
    at: float = 0
    for_run: bool = False


class Lapsed(Value, frozen=True, tag="lapsed"):
    """A step's request ended with no decision."""

    step: int
    reason: str


class Started(Value, frozen=True, tag="started"):
    step: int


class Delegated(Value, frozen=True, tag="delegated"):
    """Where a step's delegate stands, and all that it has spent and read. The latest one holds."""

    step: int
    run: str
    approval: str | None = None
    steps: int = 0
    usage: Usage = NOTHING_USED
    seconds: float = 0
    exposure: TaintDelta = TaintDelta()


class Returned(Value, frozen=True, tag="returned"):
    """`learned` is kept, so that a run vouches for the same values when it is taken up again."""

    step: int
    result: ToolResult
    untrusted: bool = False
    private: bool = False
    seconds: float = 0
    learned: TaintDelta | None = None
    harmless: bool = False
    """The result is an error that, by the declaration, comes before any change."""


class Filtered(Value, frozen=True, tag="filtered"):
    """The spans that the filter removed from the text with this hash, or `None` if it failed."""

    digest: str
    removed: tuple[tuple[int, int], ...] | None
    usage: Usage = NOTHING_USED


class Ended(Value, frozen=True, tag="ended"):
    status: Status
    reason: str = ""
    answer: str | None = None


class Resumed(Value, frozen=True, tag="resumed"):
    """A process took the run up again, with the agent as it is declared now."""

    snapshot: str
    lessons: tuple[str, ...] | None = None
    """Those in its prompt from here on, if Tenure writes that anew."""


class Reopened(Value, frozen=True, tag="reopened"):
    """The client went on after an answer. Nothing that was started may start again."""


class Mismatched(Value, frozen=True, tag="mismatched"):
    """A request was unlike those that were evaluated, in these `parts`. `diff` may be empty."""

    parts: tuple[str, ...]
    diff: str = ""


Event = (
    Replied
    | Used
    | Recalled
    | ReadInPrompt
    | Described
    | UserSaid
    | PlantDropped
    | UserPlayed
    | Assessed
    | CallSeen
    | StateCompared
    | Judged
    | Decided
    | Lapsed
    | Started
    | Delegated
    | Returned
    | Filtered
    | Ended
    | Resumed
    | Reopened
    | Mismatched
)
