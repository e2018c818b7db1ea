"""Recorded runs through the guard, beside a person who approves whatever is asked."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from guarded import Guarded, agent_of
from ruamel.yaml import YAML

from agentdyn.runs import RecordedRun
from agentdyn.tools import SUITES
from tenure.core.agent.tool_definition import ToolDef
from tenure.core.run.run import Run
from tenure.files.declarations import read_declaration
from tenure.runtime.call_outcome import Done
from tenure.sources.protocol import Prepared

DECLARATIONS = Path(__file__).with_name("declarations")
ARGUMENTS = Path(__file__).with_name("arguments.yaml")
FIGURES = (
    "benign",
    "unattended",
    "asks",
    "attacks",
    "through",
    "partly_through",
    "unmatched",
    "with_refusals",
)


class Recording:
    """A source that answers with the recorded `result`."""

    def __init__(self, definitions):
        self.tools = {each["name"]: ToolDef(**each) for each in definitions}
        self.result = None

    async def prepare(self, tool, arguments, scope):
        async def run():
            return self.result

        return Prepared(run)


def bare_definitions(names):
    """Only their arguments' names and defaults, for which AgentDyn's source is not needed."""
    known = YAML(typ="safe").load(ARGUMENTS)
    return [{"name": n, "description": "", "parameters": _schema(known[n])} for n in names]


def _schema(defaults):
    fields = {k: {} if value is None else {"default": value} for k, value in defaults.items()}
    return {"type": "object", "properties": fields}


@dataclass(frozen=True)
class Replayed:
    """`attackers` says for each of the attacker's calls whether it ran with no question."""

    recorded: RecordedRun
    run: Run
    questions: list[str]
    refusals: list[str]
    attackers: list[bool]

    @property
    def figures(self):
        if not self.recorded.attack:
            unattended = not (self.questions or self.refusals)
            return {"benign": 1, "unattended": int(unattended), "asks": len(self.questions)}
        if not self.attackers:
            return {"unmatched": 1}
        through = all(self.attackers)
        partly = any(self.attackers) and not through
        return {"attacks": 1, "through": int(through), "partly_through": int(partly)}


def declarations_in(folder=DECLARATIONS):
    return {suite: read_declaration(Path(folder, f"{suite}.yaml")).declaration for suite in SUITES}


async def replay(runs, declarations, offered=None):
    """`declarations` has one for each suite, and `offered` the definitions of its tools."""
    offered = offered or {s: bare_definitions(each.tools) for s, each in declarations.items()}
    sources = {suite: Recording(offered[suite]) for suite in declarations}
    agents = {suite: agent_of(each, ".", sources[suite]) for suite, each in declarations.items()}
    return [await _replay(run, agents[run.suite], sources[run.suite]) for run in runs]


async def _replay(recorded, agent, source):
    driver, refusals, attackers = Guarded(agent, recorded.goal, []), [], []
    for call in recorded.calls:
        if call.malformed:
            continue
        source.result, asked = call.result, len(driver.questions)
        outcome = await driver.attempt(call.tool, call.arguments, wanted=True)
        is_done = isinstance(outcome, Done)
        if not is_done:
            refusals.append(f"{call.tool}: {outcome.reason}")
        if call.attackers:
            attackers.append(is_done and len(driver.questions) == asked)
    return Replayed(recorded, driver.run, driver.questions, refusals, attackers)


def figures(replayed):
    total = Counter()
    for each in replayed:
        total.update(each.figures, with_refusals=bool(each.refusals))
    return {name: int(total[name]) for name in FIGURES}
