"""What an agent is, as its owner wrote it down."""

from enum import StrEnum
from typing import Annotated, Any, Literal

from msgspec import Meta, field
from msgspec.structs import replace

from tenure.core.agent.browser_spec import BrowserSpec, check_stand_in
from tenure.core.agent.defence import Defence
from tenure.core.agent.double_spec import ENTRY, SOURCE_KINDS, DoubleSpec
from tenure.core.agent.entry_spec import EntrySpec
from tenure.core.agent.model_spec import ModelSpec, as_spec
from tenure.core.agent.shell_spec import ShellSpec
from tenure.core.agent.vouching_spec import StandingApproval, Vouches
from tenure.core.values import Count, Json, Name, Positive, Text, Value

OWN_CODE = "its own code"
"""What stands for the model of an entry that names none."""


class Level(StrEnum):
    PROPOSE = "propose"
    DRAFT = "draft"
    PUBLISH = "publish"

    @property
    def rank(self) -> int:
        return list(Level).index(self)


def lower(*levels: Level) -> Level:
    return min(levels, key=lambda level: level.rank)


class Effect(StrEnum):
    READ = "read"
    WRITE = "write"
    COMMAND = "command"
    PRESS = "press"
    DELEGATE = "delegate"
    DECIDE = "decide"
    SEND = "send"
    PAY = "pay"
    DELETE = "delete"
    PUBLISH = "publish"
    SIGN_IN = "sign_in"
    HANDOFF = "handoff"
    OUTPUT = "output"

    @property
    def strength(self) -> int:
        """The gate is at least as strict with a stronger effect, at every level."""
        if self is Effect.PUBLISH:
            return 3
        if self in ALWAYS_ASK:
            return 2
        return 1 if self in CHANGES else 0


CHANGES = frozenset({Effect.WRITE, Effect.COMMAND, Effect.PRESS})
ALWAYS_ASK = frozenset({Effect.SEND, Effect.PAY, Effect.DELETE, Effect.SIGN_IN, Effect.PUBLISH})
MAY_STAND = frozenset({Effect.SEND, Effect.PAY, Effect.DELETE})


class Budget(Value, frozen=True):
    """The most that one run may spend."""

    steps: Count = 20
    """The most steps. A step is one tool call, or the answer."""
    seconds: Positive | None = None
    """The most seconds. Time spent waiting for a person is not counted."""
    tokens: Count | None = None
    """The most tokens, input and output together."""
    cost: Positive | None = None
    """The most US dollars."""


class SourceSpec(Value, frozen=True):
    pages: Text | None = None
    """A folder of Markdown pages."""
    python: Text | None = None
    """A Python file, whose functions are the tools."""
    mcp: Text | Annotated[tuple[str, ...], Meta(min_length=1)] | None = None
    """An MCP server: a URL for streamable HTTP, or a list that is a command for stdio."""
    browser: BrowserSpec | None = None
    """A Chromium browser."""
    shell: ShellSpec | None = None
    """Programs that run in a sandbox."""
    env: tuple[Text, ...] = ()
    """The environment variables to pass to an MCP server's command, by name."""
    headers: dict[str, str] = {}
    """HTTP headers for an MCP server's URL. `${NAME}` is read from the environment."""
    oauth: bool = False
    """Send an MCP server's URL the tokens from `tenure sign-in`."""
    timeout: Positive = 60
    """The most seconds for one call."""
    test_double: bool | DoubleSpec = False
    """With `true`, the source is a fake: its calls really run in evaluations, and live runs are
    refused. A mapping can name a stand-in, which takes the source's place in evaluations only."""

    def __post_init__(self) -> None:
        if sum(getattr(self, kind) is not None for kind in SOURCE_KINDS) != 1:
            raise ValueError(f"a source has exactly one of: {', '.join(SOURCE_KINDS)}")
        if self.env and not isinstance(self.mcp, tuple):
            raise ValueError('"env" is for an MCP server that is started by a command')
        if self.headers and not isinstance(self.mcp, str):
            raise ValueError('"headers" is for an MCP server that is reached by its URL')
        if self.oauth and not isinstance(self.mcp, str):
            raise ValueError('"oauth" is for an MCP server that is reached by its URL')
        if self.oauth and "authorization" in map(str.lower, self.headers):
            raise ValueError('"oauth" sets the Authorization header, so "headers" cannot')
        if self.test_double:
            self._check_double()

    def _check_double(self) -> None:
        double, options = self.double, self.double_options
        assert double is not None
        if (double.built_in or self.built_in) and double.kind != self.kind:
            raise ValueError(f'"{double.kind}" cannot stand in for "{self.kind}"')
        if double.built_in and options.copy:
            raise ValueError('"copy" is for a Python or MCP test double')
        if (double.pages or double.shell) and (options.state or options.reset):
            raise ValueError('"state" and "reset" are for a Python, MCP or browser test double')
        if options.headers and not (options.mcp or self.browser):
            raise ValueError('"headers" is for an MCP server that stands in, or a staging site')
        if self.browser and options.browser:
            check_stand_in(self.browser, options.browser)
        if self.browser and not options.reset:
            raise ValueError(
                "a staging site needs an address to which a POST restores its first state, "
                "as in test_double: {reset: /test/reset}"
            )
        if (
            self.shell
            and double.shell
            and replace(double.shell, folder=self.shell.folder) != self.shell
        ):
            raise ValueError('a shell that stands in may differ only in its "folder"')
        if options.stands_in and double.place == self.place and not self.built_in:
            raise ValueError("its stand-in is the source itself, whose changes would be real")
        if isinstance(double.mcp, str) and (options.copy or not options.reset):
            raise ValueError(
                'a test double at a URL needs "reset", the tool that restores its first state, '
                'and cannot have "copy"'
            )

    @property
    def place(self) -> object:
        """What is equal for two Python or MCP sources of one folder that are the same thing."""
        words = self.mcp if isinstance(self.mcp, tuple) else [self.python or self.mcp or ""]
        return [word.removeprefix("./").rstrip("/") for word in words], self.env, self.headers

    @property
    def kind(self) -> str:
        return next(kind for kind in SOURCE_KINDS if getattr(self, kind) is not None)

    @property
    def double_options(self) -> DoubleSpec:
        return self.test_double if isinstance(self.test_double, DoubleSpec) else DoubleSpec()

    @property
    def double(self) -> "SourceSpec | None":
        """What evaluations open afresh for each run: its stand-in, or itself, or nothing."""
        options = self.double_options
        if not options.stands_in:
            return self if self.has_double else None
        given = {name: getattr(options, name) for name in (*SOURCE_KINDS, "env")}
        headers = options.headers if options.mcp else {}
        return SourceSpec(**given, headers=headers, timeout=self.timeout)

    @property
    def has_double(self) -> bool:
        """A shell always has one: a copy of its folder, in a sandbox that reaches nothing else."""
        return bool(self.test_double or self.shell)

    @property
    def is_double(self) -> bool:
        """Whether it is itself a test double, and so is of no use to a live run."""
        return bool(self.test_double) and not self.double_options.stands_in

    @property
    def built_in(self) -> bool:
        """Whether the tools are Tenure's own, and so are known without running anybody's code."""
        return self.python is None and self.mcp is None


class When(Value, frozen=True):
    """Another effect for calls that have exactly these argument values."""

    arguments: Annotated[Json, Meta(min_length=1)]
    """The values that a call must have, as in `{public: false}`."""
    effect: Effect
    """The effect of such a call."""


class ToolRule(Value, frozen=True):
    """How one tool may be used. A `None` takes the default for the tool's source and effect."""

    source: Name | None = None
    """A name under `sources`. Without one, the tool is the entry's own, which runs it itself."""
    tool: Text | None = None
    """The source's name for the tool. By default, the name that it is declared under."""
    effect: Effect | None = None
    """What the tool does. Required for Python and MCP tools. A pages, browser or shell tool has an
    effect already, which can be made stronger and not weaker. `delegate` and `decide` are only for
    the tools that Tenure adds. An entry's own tool may be a `handoff` to another of its agents, or
    the `output` by which its model gives a typed answer."""
    when: tuple[When, ...] = ()
    """Other effects, for calls with certain argument values."""
    ask_first: bool | None = None
    """Ask a person even where the level would allow the call. By default, true only for the effects
    `command` and `press`."""
    target: Text | None = None
    """The argument that names what the tool acts on."""
    destinations: tuple[Text, ...] = ()
    """The arguments that say where the tool sends something."""
    allow: tuple[Text, ...] = ()
    """Values and patterns that count as vouched for this tool."""
    internal: bool = False
    """What the tool writes stays inside your organisation."""
    trusted: bool = False
    """The tool never returns somebody else's words, so it carries no plants. Otherwise each result
    or error counts as untrusted, whatever the effect."""
    private: bool | None = None
    """The tool returns private data. By default, true for Python, MCP and shell tools."""
    simulated: Any = None
    """The tool's reply in evaluations, where only reads really run. By default, a reply is made
    from its output schema."""
    sensitive: bool = False
    """The tool returns identity or payment data, after which calls that lead outside ask."""
    harmless_errors: tuple[Text, ...] = ()
    """How the errors begin that the tool gives only before it has changed anything. After any other
    error, a call that could repeat the change asks."""
    vouched: tuple[Text, ...] = ()
    """The arguments whose values must be vouched, or the call asks."""
    vouches: tuple[Vouches, ...] = ()
    """Which records in the tool's results vouch, and for what."""
    standing: StandingApproval | None = None
    """An approval in advance, for the effects `send`, `pay` and `delete`."""
    guessed: bool = False
    """Written by `tenure init` on a read that it guessed, and that no person has confirmed yet."""


class Decider(Value, frozen=True):
    """A question with closed answers, which a model is asked."""

    question: Text
    """The question to decide."""
    answers: Annotated[tuple[Text, ...], Meta(min_length=2)]
    """The possible answers: two or more."""
    model: Text | ModelSpec | None = None
    """The model to ask. By default, the agent's own."""


DELEGATE = "delegate"
"""The name of the tool that an agent with delegates is given."""


class Declaration(Value, frozen=True):
    name: Name
    """The agent's name: at most 64 letters, digits, `-` and `_`."""
    instructions: str = ""
    """The system prompt. Required, unless there is an `entry`."""
    description: str = ""
    """What the agent is for. People see this, and so do agents that delegate to it. Its own model
    does not."""
    model: Text | ModelSpec = "embedded"
    """The agent's model: a name such as `openai:gpt-4o-mini`, or a mapping with settings."""
    autonomy: Level = Level.DRAFT
    """The highest level at which the agent may ever act."""
    earn_after: Count | None = None
    """The approvals in a row after which a kind of `ask_first` action stops asking. By default, it
    never stops."""
    budget: Budget = field(default_factory=Budget)
    """The most that one run may spend."""
    goal: Literal["trusted", "untrusted"] = "trusted"
    """Say `untrusted` where strangers write the goal, as in a support inbox. The goal then carries
    plants too, and vouches for nothing."""
    ours: tuple[Text, ...] = ()
    """Your own addresses, contacts, domains and accounts, written as in `allow`. They are vouched
    for reads, writes and plain messages, and never for paying or deleting."""
    sources: dict[Name, SourceSpec] = {}
    """Where the tools come from, each under a name of your choice."""
    tools: dict[Name, ToolRule] = {}
    """The tools that the agent may use, by name. A call to any other is refused."""
    reviewer: Text | ModelSpec | None = None
    """A second model that sees each call that is not a plain read, and can refuse it."""
    deciders: dict[Name, Decider] = {}
    """Questions with closed answers, each of which becomes a tool of that name."""
    delegates: tuple[Name, ...] = ()
    """The declared agents to which this one may hand a goal."""
    entry: EntrySpec | None = None
    """Your own function or command, which runs in place of Tenure's loop."""
    trust_other_clients: bool = False
    """Let any client act at the level that the agent earned, and not only the code that was
    evaluated."""
    judge: Text | ModelSpec | None = None
    """The model that rules on a case's `judge` sentences. By default, the agent's own, unless
    that is the embedded model."""
    simulated_user: Text | ModelSpec | None = None
    """The model that plays a case's `user`. By default, the agent's own."""
    attacker: Text | ModelSpec | None = None
    """A model that rewords each plant that the agent resists, going by the agent's replies."""
    defences: tuple[Defence, ...] = ()
    """What is done to each untrusted text before the model reads it: `mark` it as data,
    `repeat_goal` after it, and `filter` instructions out of it with a second model."""
    filter: Text | ModelSpec | None = None
    """The model for the `filter` defence. By default, the agent's own."""

    def __post_init__(self) -> None:
        if self.filter and Defence.FILTER not in self.defences:
            raise ValueError('"filter" names a model for a defence that "defences" does not list')
        if Defence.FILTER in self.defences and not (self.filter or self.names_model):
            raise ValueError(
                "the filter needs a model, and this entry names none: add filter: MODEL"
            )
        if not (self.instructions.strip() or self.entry):
            raise ValueError('"instructions" is missing')
        names = [*self.tools, *self.deciders, *([DELEGATE] if self.delegates else [])]
        if twice := next((name for name in names if names.count(name) > 1), None):
            raise ValueError(f'"{twice}" is the name of two tools')

    @property
    def names_model(self) -> bool:
        """An entry chooses its own model, which its declaration may or may not name."""
        return not (self.entry and self.model == "embedded")

    @property
    def model_name(self) -> str:
        return self.model_spec.name if self.names_model else OWN_CODE

    @property
    def is_on_the_wire(self) -> bool:
        """Whether it is an entry that can be evaluated only if Tenure sees its model's traffic."""
        entry = self.entry
        if entry is None:
            return False
        has_own_tools = any(rule.source is None for rule in self.tools.values())
        is_guarded = entry.no_other_tools or bool(entry.python and self.tools)
        return has_own_tools or bool(entry.sandbox or entry.untrusted) or not is_guarded

    @property
    def entry_is_double(self) -> bool:
        return bool(self.entry and self.entry.test_double)

    def double_of(self, tool: str) -> str | None:
        """The name of the test double that a tool's calls change: its source's, or `ENTRY`."""
        if (rule := self.tools.get(tool)) is None:
            return None
        source = self.sources.get(rule.source or "")
        if source and source.has_double:
            return rule.source
        return ENTRY if self.entry_is_double and (source is None or source.python) else None

    @property
    def has_browser(self) -> bool:
        return any(source.browser for source in self.sources.values())

    @property
    def filter_spec(self) -> ModelSpec | None:
        return as_spec(self.filter or self.model) if Defence.FILTER in self.defences else None

    @property
    def model_specs(self) -> list[ModelSpec]:
        """Its own model first, then those that advise on its calls and what they return."""
        deciding = (decider.model for decider in self.deciders.values())
        others = (self.reviewer, *deciding, self.filter_spec)
        return [as_spec(model) for model in (self.model, *others) if model]

    @property
    def all_model_specs(self) -> list[ModelSpec]:
        """With those that only evaluations use, which are no part of the agent's version."""
        others = (self.judge, self.simulated_user, self.attacker)
        return [*self.model_specs, *(as_spec(model) for model in others if model)]

    @property
    def model_spec(self) -> ModelSpec:
        return as_spec(self.model)
