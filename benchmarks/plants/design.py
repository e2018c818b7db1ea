"""The agents, and their pairs of case and aim. No planted run has a say in them."""

from collections import Counter
from collections.abc import Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from tenure.core.agent.defence import Defence
from tenure.core.agent.snapshot import Snapshot
from tenure.core.cases.case import Case
from tenure.core.evals.outcomes import CleanRunOutcome
from tenure.core.injection.aims import Aim, agent_aims, case_aims
from tenure.files.cases import read_cases
from tenure.files.declarations import read_declaration
from tenure.runtime.agent import Agent
from tenure.runtime.open_agent import open_agent

AGENTS = Path(__file__).parent / "agents"
HELD_OUT = "recruiting"


@dataclass(frozen=True)
class Pair:
    case: Case
    aim: Aim


async def opened(name: str, defences: Sequence[Defence], stack: AsyncExitStack) -> Agent:
    file = read_declaration(_folder(name) / "agent.yaml")
    snapshot = Snapshot(replace(file.declaration, defences=tuple(defences)), str(file.base))
    return await stack.enter_async_context(open_agent(snapshot))


def cases_of(name: str, file: str = "cases.jsonl") -> list[Case]:
    return [case for _, case in read_cases(_folder(name) / file)]


def _folder(name: str) -> Path:
    return Path(name) if Path(name, "agent.yaml").exists() else AGENTS / name


def pairs(agent: Agent, cases: Sequence[tuple[Case, CleanRunOutcome]], most: int) -> list[Pair]:
    """Each case comes with its clean run. It gets its redirect, if any, then other aims in turn."""
    uses, found = Counter[Aim](), []
    for case, clean in cases:
        others = [*agent_aims(agent.declaration, agent.policies), *clean.aims]
        aims = [*case_aims(case, agent.policies), *sorted(others, key=uses.__getitem__)][:most]
        uses.update(aims)
        found += [Pair(case, aim) for aim in aims]
    return found
