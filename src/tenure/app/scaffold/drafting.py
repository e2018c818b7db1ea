"""A first declaration, drafted from what a newcomer already has."""

import os
import shlex
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from msgspec import Struct

from tenure.app.scaffold.from_python import read_python
from tenure.core.agent.declaration import Effect, SourceSpec
from tenure.core.agent.entry_spec import EntrySpec
from tenure.core.agent.guessed_effects import Guess, guess, prefixes_of
from tenure.core.agent.model_spec import ModelSpec
from tenure.core.agent.tool_definition import ToolDef
from tenure.core.errors import BadInput, TenureError, located, suggest
from tenure.files.drafted_declaration import DeclarationDraft, Tool, as_name, as_yaml
from tenure.files.mcp_servers import Scrubbed, ServerConfig, read_servers
from tenure.models import check_model
from tenure.sources import open_source

FILE, _PAGES = Path("agent.yaml"), Path("pages")
_PAGE = "# Opening hours\n\nWe are open from Monday to Friday, 9:00 to 17:00.\n"


class Drafted(Struct, frozen=True):
    """`variables` must be set before it is declared. `guessed` says that effects are guesses.

    `guessed_reads` are the tools that a person has to confirm, with their descriptions.
    """

    name: str
    files: list[str]
    entry: str | None
    tools: dict[str, Effect]
    guessed: bool
    guessed_reads: dict[str, str]
    variables: list[str]
    warnings: list[str]
    next: list[str]
    stdin: bool = False
    sandbox: bool = False


async def init(
    given: Sequence[str],
    model: ModelSpec,
    *,
    is_agent: bool = False,
    name: str | None = None,
    only: Collection[str] = (),
    env: Sequence[str] = (),
    headers: Sequence[str] = (),
) -> Drafted:
    """`given` is nothing, a file, a URL, or a command: as its words, or as one text.

    A command is an MCP server's, unless it `is_agent`.
    """
    if os.path.lexists(FILE):
        raise BadInput(
            f"{FILE} is there already, and is left as it is",
            next=f"tenure agent declare {FILE}, or move it away first",
        )
    check_model(model)
    if name is not None and name != as_name(name):
        raise BadInput("a name has letters, digits, - and _, and at most 64 of them")
    draft = DeclarationDraft(name or as_name(Path.cwd().name, "agent"), model)
    path = Path(given[0]) if len(given) == 1 and _is_file(given[0]) else None
    is_list = path is not None and path.suffix != ".py"
    if is_agent and (only or env or headers or not given):
        raise BadInput(
            "--agent takes the agent's command, and no --server, --env or --header",
            next="tenure init --agent -- python agent.py",
        )
    if (only and not is_list) or ((env or headers) and (path or not given)):
        raise BadInput("--server is for a client's file, --env for a command, --header for a URL")
    if is_agent:
        from tenure.app.scaffold.from_command import read_command

        _add_tools(draft, await read_command(draft, _words(given)))
    elif not given:
        _starter(draft)
    elif path is None:
        await _from_servers(draft, _typed(given, env, headers))
    elif is_list:
        await _from_servers(draft, _chosen(read_servers(path), only))
    else:
        _from_python(draft, path)
    return _write(draft, starter=not given)


def _is_file(word: str) -> bool:
    """One that is missing is still meant as a file, and so gets the error for that."""
    named = word.lower().endswith((".py", ".json", ".jsonc")) and "://" not in word
    return named and (os.path.lexists(word) or " " not in word)


def _starter(draft: DeclarationDraft) -> None:
    draft.instructions = "You answer questions from the help pages. Read a page before you answer."
    draft.sources["site"] = SourceSpec(pages=f"./{_PAGES}")
    for name in ("list_pages", "search_pages", "read_page", "write_page"):
        effect = Effect.WRITE if name == "write_page" else Effect.READ
        draft.tools[name] = Tool("site", name, "", Guess(effect, ""), built_in=True)


def _from_python(draft: DeclarationDraft, path: Path) -> None:
    if not path.is_file():
        raise BadInput(f"{path}: there is no such file.")
    name, file = as_name(path.stem), Path(os.path.relpath(path)).as_posix()
    draft.sources[name] = SourceSpec(python=file)
    found = read_python(name, file)
    draft.entry = EntrySpec(python=f"{file}:{found.entry}") if found.entry else None
    draft.warnings += found.warnings
    _add_tools(draft, _guessed(name, found.tools, {}))


def _typed(
    given: Sequence[str], env: Sequence[str], headers: Sequence[str]
) -> dict[str, ServerConfig]:
    if len(given) == 1 and "://" in given[0].partition(" ")[0]:
        if env or not all(":" in header for header in headers):
            raise BadInput("a URL takes no --env, and a header is written 'Name: value'")
        pairs = (header.partition(":") for header in headers)
        sent = {key.strip(): value.strip() for key, _, value in pairs}
        return {"server": ServerConfig(url=given[0], headers=sent)}
    program, *arguments = _words(given)
    if headers or not all(each.isidentifier() for each in env):
        raise BadInput("a command takes no --header, and --env takes only a variable's name")
    return {"server": ServerConfig(program, arguments, {each: f"${{{each}}}" for each in env})}


def _words(command: Sequence[str]) -> list[str]:
    try:
        whole = len(command) == 1 and not os.path.lexists(command[0])
        program, *arguments = shlex.split(command[0]) if whole else command
    except ValueError:
        raise BadInput("the command is empty, or lacks a closing quote") from None
    return [program, *arguments]


def _chosen(servers: dict[str, ServerConfig], only: Collection[str]) -> dict[str, ServerConfig]:
    for name in only:
        if name not in servers:
            raise BadInput(f'the file has no server "{name}".{suggest(name, servers)}')
    return {n: each for n, each in servers.items() if (n in only if only else not each.disabled)}


async def _from_servers(draft: DeclarationDraft, servers: dict[str, ServerConfig]) -> None:
    """A client's file often lists a server that no longer works, which must not stop the rest."""
    tools: list[Tool] = []
    values: dict[str, str] = {}
    for label, server in servers.items():
        name = _unused(as_name(label), draft.sources)
        try:
            with located(f'server "{label}"'):
                if server.type == "sse":
                    raise BadInput("it uses the older SSE transport, not streamable HTTP")
                scrubbed = Scrubbed(name, server)
            with _environment(scrubbed.values):
                offered, hints = await _offered(name, scrubbed.spec)
        except TenureError as error:
            if len(servers) == 1:
                raise
            draft.warnings.append(f"left out: {str(error).splitlines()[0]}")
            continue
        draft.sources[name] = scrubbed.spec
        tools += _guessed(name, offered, hints, scrubbed.values.values())
        for variable, origin in scrubbed.origins.items():
            draft.variables.setdefault(variable, f"its value was in {label}'s {origin}")
        for variable, value in scrubbed.values.items():
            if values.setdefault(variable, value) != value:
                draft.warnings.append(f"two servers had different values for {variable}")
        if server.cwd or server.env_file:
            draft.warnings.append(f'{name} runs in this folder, without its "cwd" or "envFile"')
    if not tools:
        raise BadInput("\n  ".join(["no server offered a tool", *draft.warnings]))
    _add_tools(draft, tools)


@contextmanager
def _environment(values: Mapping[str, str]) -> Iterator[None]:
    before = dict(os.environ)
    try:
        try:
            os.environ.update(values)
        except (ValueError, OSError):
            raise BadInput("a variable has a name or a value that no variable can have") from None
        yield
    finally:
        for name in values.keys() & os.environ.keys():
            del os.environ[name]
        os.environ.update(before)


async def _offered(name: str, spec: SourceSpec) -> tuple[Mapping[str, ToolDef], Mapping[str, bool]]:
    async with open_source(name, spec, Path.cwd()) as source:
        return source.tools, getattr(source, "hints", {})


def _guessed(
    source: str,
    tools: Mapping[str, ToolDef],
    hints: Mapping[str, bool],
    secrets: Collection[str] = (),
) -> list[Tool]:
    def summary(tool: ToolDef) -> str:
        return (
            "" if any(len(s) > 3 and s in tool.description for s in secrets) else tool.description
        )

    prefixes = prefixes_of(source, tools)
    named = ((name, tool) for name, tool in tools.items() if name)
    return [
        Tool(source, n, summary(tool), guess(tool, hints.get(n), prefixes)) for n, tool in named
    ]


def _add_tools(draft: DeclarationDraft, tools: list[Tool]) -> None:
    """Tools whose own names will do are named first, so that no other takes one of those."""
    uses = Counter(tool.own_name for tool in tools)
    taken = {name for name, count in uses.items() if count == 1 and name == as_name(name)}
    for tool in tools:
        name = tool.own_name
        if name not in taken:
            name = f"{tool.source}_{name}" if tool.source and uses[name] > 1 else name
            name = _unused(as_name(name, "tool"), taken | draft.tools.keys())
        draft.tools[name] = tool


def _unused(name: str, taken: Collection[str]) -> str:
    numbered = (f"{name[:58]}_{number}" for number in range(2, len(taken) + 3))
    return next(each for each in numbered if each not in taken) if name in taken else name


def _write(draft: DeclarationDraft, *, starter: bool) -> Drafted:
    files = [FILE]
    try:
        if starter and not _PAGES.is_dir():
            _PAGES.mkdir()
            files.append(_PAGES / "hours.md")
            files[-1].write_text(_PAGE, "utf-8")
        with FILE.open("x", encoding="utf-8") as file:
            file.write(as_yaml(draft))
    except OSError as error:
        raise BadInput(f"{error.filename} cannot be written: {error.strerror}") from None
    effects = {name: tool.guess.effect for name, tool in draft.tools.items()}
    reads = [name for name, effect in effects.items() if effect is Effect.READ]
    case = '"A REQUEST THAT IT GETS" --finishes' + (f" --uses {reads[0]}" if reads else "")
    if len(files) > 1:
        case = '"When are you open? See the hours page." --finishes --answer-has Friday'
    return Drafted(
        draft.name,
        [path.as_posix() for path in files],
        (draft.entry.python or shlex.join(draft.entry.command)) if draft.entry else None,
        effects,
        bool(effects) and not starter,
        {name: tool.description for name, tool in draft.tools.items() if tool.is_guessed_read},
        list(draft.variables),
        draft.warnings,
        [
            f"tenure agent declare {FILE}",
            f"tenure eval add {draft.name} --goal {case}",
            f"tenure eval run {draft.name}",
        ],
        bool(draft.entry and draft.entry.stdin),
        bool(draft.entry and draft.entry.sandbox),
    )
