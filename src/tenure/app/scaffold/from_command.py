"""The entry and the tools that a first declaration takes from an agent's first request."""

import shutil
from collections.abc import Sequence
from contextlib import AsyncExitStack
from pathlib import Path

from msgspec.structs import replace

from tenure.app.scaffold.command_files import files_of
from tenure.core.agent.declaration import Declaration, Effect
from tenure.core.agent.entry_spec import EntrySpec
from tenure.core.agent.guessed_effects import guess_own, guess_provider_run, prefixes_of
from tenure.core.agent.snapshot import Snapshot
from tenure.core.errors import BadInput
from tenure.files.drafted_declaration import DeclarationDraft, Tool
from tenure.runtime.agent import Agent
from tenure.runtime.entries.coding_agents import coding_agent
from tenure.runtime.entries.opening import open_entry
from tenure.runtime.entries.probe import FirstRequest, probe
from tenure.runtime.entries.protocol import EntryEnd
from tenure.runtime.gateway.delivery import REDIRECT
from tenure.runtime.gateway.server import open_gateway
from tenure.sources.mcp.connection import locate

_GOAL = "Hello, is anybody there today"
"""Plain words, which no client escapes, and which no agent has in a prompt of its own."""
_HARD_CODED = (
    "its question seems to be hard-coded, so every case would ask the same. Have it read its last "
    'argument (sys.argv[1] in Python), and end its command with "{goal}"'
)


async def read_command(draft: DeclarationDraft, typed: Sequence[str]) -> list[Tool]:
    """Give the draft its entry. The agent gets no reply from a model, so it runs no tool."""
    command = (_as_the_shell_finds(typed[0]), *typed[1:])
    as_typed = EntrySpec(command=command, sandbox=coding_agent(command) is not None)
    entry, first = await _first_request(draft.name, as_typed)
    if not _has_goal(first):
        draft.warnings.append(_HARD_CODED)
    named = [tool for tool in first.info.tools if tool.name]
    prefixes = prefixes_of("", [tool.name for tool in named])
    tools = [Tool(None, t.name, t.description, guess_own(t, prefixes)) for t in named]
    shows_no_tools = all(tool.guess.effect is Effect.OUTPUT for tool in tools)
    files = files_of(command, Path.cwd())
    draft.entry = replace(entry, files=files, sandbox=entry.sandbox or shows_no_tools)
    for name in dict.fromkeys(first.info.provider_tools):
        if guess := guess_provider_run(name):
            tools.append(Tool(None, name, "Its model's provider runs this.", guess))
        else:
            draft.warnings.append(
                f"its provider would run {name}, which Tenure cannot simulate. Take that tool "
                f"away or, if it only reads, add `{name}: {{effect: read}}`"
            )
    return tools


def _as_the_shell_finds(program: str) -> str:
    """By its path, if its name alone would lead to a program in Tenure's own environment."""
    found = shutil.which(program)
    return program if found in (None, locate(program)) else str(Path(found or "").absolute())


async def _first_request(name: str, typed: EntrySpec) -> tuple[EntrySpec, FirstRequest]:
    """With the first way to give a goal that brings it to the model, or else as it was typed."""
    ways = {"With a goal": typed}
    if not any("{goal}" in word for word in typed.command):
        ways = {
            "With a goal on its standard input": replace(typed, stdin=True),
            "With a goal as its last argument": replace(typed, command=(*typed.command, "{goal}")),
        }
    without_goal, endings = None, {}
    for way, entry in ways.items():
        seen = await _probe(Declaration(name, entry=entry))
        if isinstance(seen, FirstRequest):
            if _has_goal(seen):
                return entry, seen
            without_goal = without_goal or seen
        elif seen is None:
            endings["it was still running. A service needs `http` in its entry"] = way
            break
        else:
            endings.setdefault(seen.failure or "its command exited with 0", way)
    if without_goal:
        return typed, without_goal
    raise BadInput("\n".join([*(f"{way}, {how}" for how, way in endings.items()), f"{REDIRECT}."]))


async def _probe(declared: Declaration) -> FirstRequest | EntryEnd | None:
    assert declared.entry is not None
    base = Path.cwd()
    async with AsyncExitStack() as stack:
        agent = Agent(Snapshot(declared, str(base)), {}, stack)
        stack.enter_context(agent.secrets.kept_from_errors())
        entry = await stack.enter_async_context(open_entry(declared.entry, base))
        gateway = await stack.enter_async_context(open_gateway(declared, base))
        return await probe(entry, gateway, agent, _GOAL)


def _has_goal(first: FirstRequest) -> bool:
    return any(_GOAL.lower() in slot.text.lower() for slot in first.slots)
