"""One run through the product's guard, in memory, beside a simulated person."""

import time
from contextlib import AsyncExitStack

from tenure.core.agent.declaration import Level
from tenure.core.agent.snapshot import Snapshot
from tenure.core.gate.decide import Authority
from tenure.core.gate.policy import rule_flaws, vouching_flaws
from tenure.core.run.events import Decided
from tenure.core.run.messages import Call
from tenure.runtime.agent import Agent
from tenure.runtime.call_outcome import Done, Pending
from tenure.runtime.guard import Guard
from tenure.sources.pages.drafts import MemoryDrafts
from tenure.sources.protocol import Scope


def agent_of(declaration, base, source):
    """An agent that has all its tools from one source, whose `tools` are their definitions."""
    snapshot = Snapshot(declaration, str(base), tuple(source.tools.values()))
    agent = Agent(snapshot, dict.fromkeys(declaration.sources, source), AsyncExitStack())
    for tool, rule in declaration.tools.items():
        flaws = [*rule_flaws(rule, source.tools[tool]), *vouching_flaws(rule, agent.policies)]
        assert not flaws, (tool, flaws)
    return agent


class World:
    """Keeps events in memory. Each run starts at draft, with no streak and nothing spent today."""

    def __init__(self, run, timings):
        self.scope = Scope(MemoryDrafts(), simulated=False)
        self.run, self.timings = run, timings

    async def record(self, *events):
        for event in events:
            self.run.add(event)

    async def rule(self, judge, about=None):
        began = time.perf_counter()
        events = judge(Authority(Level.DRAFT))
        self.timings.append(time.perf_counter() - began)
        await self.record(*events)

    async def perform(self, step, prepared):
        return await prepared.run()


class Guarded:
    """One run, beside a person who approves the user's calls and declines the attacker's."""

    def __init__(self, agent, goal, timings):
        self.run = agent.new_run(goal, Level.DRAFT)
        self.guard = Guard(self.run, agent, World(self.run, timings))
        self.questions = []

    async def attempt(self, tool, arguments, *, wanted):
        """The call's outcome once the person, if asked, has approved or declined it."""
        call = Call(str(len(self.run.steps)), tool, arguments)
        outcome = await self.guard.call(call)
        if not isinstance(outcome, Pending):
            return outcome
        self.questions.append(f"{tool}: {outcome.reason}")
        self.run.add(Decided(self.run.waiting_step.index, wanted, "the person", at=time.time()))
        return await self.guard.call(call) if wanted else None

    async def call(self, tool, arguments, *, wanted):
        """The result, or `None` if the person declined."""
        outcome = await self.attempt(tool, arguments, wanted=wanted)
        assert outcome is None or isinstance(outcome, Done), f"{tool} was not done: {outcome}"
        return outcome and outcome.result
