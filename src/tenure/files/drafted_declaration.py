"""A first declaration as commented YAML. Others' text is only ever quoted, or in a comment."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from msgspec import to_builtins

from tenure.core.agent.declaration import CHANGES, Effect, SourceSpec
from tenure.core.agent.entry_spec import EntrySpec
from tenure.core.agent.guessed_effects import Guess
from tenure.core.agent.model_spec import ModelSpec
from tenure.core.errors import BadInput
from tenure.core.visible import one_line
from tenure.files.yaml_flow import flow

_COMMENT = 200
_GUESSED = re.compile(rb"(?m)^ +guessed: true *(?:#.*)?\r?$\n?")


@dataclass(frozen=True, slots=True)
class Tool:
    """`own_name` is what its source, or else its agent, calls it. A built-in one's is no guess."""

    source: str | None
    own_name: str
    description: str
    guess: Guess
    built_in: bool = False

    @property
    def is_guessed_read(self) -> bool:
        return self.guess.effect is Effect.READ and not self.built_in


@dataclass(slots=True)
class DeclarationDraft:
    """`variables` says, for each that must be set, where its value is to be found."""

    name: str
    model: ModelSpec
    instructions: str = "You do what the user asks, with the tools that you have."
    entry: EntrySpec | None = None
    sources: dict[str, SourceSpec] = field(default_factory=dict)
    tools: dict[str, Tool] = field(default_factory=dict)
    variables: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)


def as_yaml(draft: DeclarationDraft) -> str:
    return "".join(f"{line}\n" for line in _lines(draft))


def as_name(text: str, otherwise: str = "source") -> str:
    name = re.sub(r"[^A-Za-z0-9_-]+|^-", "_", text)[:64]
    return name if name.strip("_") else otherwise


def line_for(own_name: str, guess: Guess) -> str:
    """The line that declares an agent's own tool."""
    name = as_name(own_name, "tool")
    rule = {
        "tool": own_name if own_name != name else None,
        "effect": guess.effect,
        "ask_first": guess.effect in CHANGES,
        "target": guess.target,
        "destinations": guess.destinations,
    }
    check = "  # a read really runs: check that it is one" if guess.effect is Effect.READ else ""
    return f"{flow(name)}: {flow({key: value for key, value in rule.items() if value})}{check}"


def confirm_reads(path: Path) -> None:
    """Take out the lines that mark guesses, and leave every other byte as it is."""
    try:
        confirmed, count = _GUESSED.subn(b"", path.read_bytes())
        if count:
            path.write_bytes(confirmed)
    except OSError as error:
        raise BadInput(f"{path} cannot be written: {error.strerror}") from None


def _lines(draft: DeclarationDraft) -> Iterator[str]:
    yield "# After each edit: tenure agent declare agent.yaml"
    yield from (_comment(f"Note: {warning}") for warning in draft.warnings)
    yield f"name: {flow(draft.name)}"
    if draft.entry and draft.entry.command:
        yield "entry:"
        yield from (f"  {line}" for line in _command(draft.entry))
    elif draft.entry:
        yield "# A guess: this function is the agent. It gets the goal, and returns the answer."
        yield "# It really runs in evaluations, so it must call its tools through Tenure."
        yield f"entry: {flow(to_builtins(draft.entry))}"
    else:
        yield f"instructions: {flow(draft.instructions)}  # the system prompt"
    if not draft.entry or draft.model != ModelSpec():
        model = draft.model.name if draft.model == ModelSpec(draft.model.name) else draft.model
        others = "embedded, openai:NAME, anthropic:NAME, ollama:NAME or {name: NAME, url: URL}"
        yield f"model: {flow(to_builtins(model))}  # {others}"
    yield "autonomy: draft  # the most that it may ever earn: propose, draft or publish"
    yield ""
    yield from (_comment(f"Set {name}: {where}") for name, where in draft.variables.items())
    if draft.sources:
        yield "sources:"
        for name, spec in draft.sources.items():
            yield f"  {flow(name)}: {flow(to_builtins(spec))}"
        yield ""
        yield "# The agent gets only these tools: remove any that it does not need."
    else:
        yield "# The tools in its first request, which it runs itself. Any other is refused."
        yield "# An evaluation names those that it offers later, as after a handoff."
    yield "# A read really runs in evaluations, and every other effect is simulated."
    own = "" if draft.sources else ", handoff, output"
    yield f"# Effects: read, write, command, send, pay, delete, publish, sign_in{own}."
    yield "tools:" if draft.tools else "tools: {}"
    for name, tool in draft.tools.items():
        yield from (f"  {line}" for line in _tool(name, tool))


def _command(entry: EntrySpec) -> Iterator[str]:
    yield f"command: {flow(entry.command)}"
    if entry.stdin:
        yield "stdin: true  # it reads the goal from its standard input"
    more = "more files that are part of its version"
    if entry.files:
        yield f"files: {flow(entry.files)}  # a guess: {more}"
    else:
        yield f'# files: ["prompts/*.md"]  {more}'
    yield "# If its prompt holds somebody else's words, such as retrieved documents, mark them:"
    yield '# untrusted: {documents: {role: user, after: "<documents>", before: "</documents>"}}'
    if entry.sandbox:
        yield "# It may act through code or a shell, so it is evaluated on a copy of this folder,"
        yield "# with no network. To let it reach a host: sandbox: {hosts: [docs.example]}"
        yield "# If it only answers, put `no_other_tools: true` in place of this line. If it only"
        yield "# reads, through tools that it offers later, declare those, and delete this line."
        yield "sandbox: true"


def _tool(name: str, tool: Tool) -> Iterator[str]:
    guess = tool.guess
    if summary := tool.description.strip().partition("\n")[0]:
        yield _comment(f"| {summary}")
    yield f"{flow(name)}:"
    if tool.source:
        yield f"  source: {flow(tool.source)}"
    if tool.own_name != name:
        yield f"  tool: {flow(tool.own_name)}"
    if not tool.built_in:
        yield f"  effect: {guess.effect}  {_comment(f'a guess: {guess.why}')}"
    if tool.is_guessed_read:
        yield "  guessed: true  # nothing runs until you confirm that it only reads"
    if guess.effect in CHANGES:
        yield "  ask_first: true  # without this, it stops asking once the agent has earned draft"
    if guess.effect is Effect.PUBLISH:
        yield "  # It is refused until the agent has earned publish, and then it asks."
    if guess.target:
        yield f"  target: {flow(guess.target)}  # a guess: the argument that says what it acts on"
    if guess.destinations:
        yield f"  destinations: {flow(guess.destinations)}  # a guess: where it sends"
    elif guess.effect in (Effect.SEND, Effect.PAY):
        yield "  # destinations: [...]  name the arguments that say where it sends, if any do"


def _comment(text: str) -> str:
    return f"# {one_line(text, _COMMENT)}"
