"""A recorded run's calls, put through an evaluation's gate again. No tool or model is reached."""

import re
from contextlib import AsyncExitStack
from dataclasses import dataclass

from tenure.core.agent.declaration import Effect
from tenure.core.agent.model_spec import ModelSpec
from tenure.core.agent.snapshot import Snapshot
from tenure.core.agent.tool_definition import ToolDef
from tenure.core.cases.case import Case
from tenure.core.gate.action import ToolResult
from tenure.core.gate.decide import Ask, Refuse
from tenure.core.run.events import (
    CallSeen,
    Driver,
    Ended,
    Judged,
    ReadInPrompt,
    Replied,
    Status,
    Unjudged,
    UserSaid,
)
from tenure.core.run.messages import AssistantMessage, Prompt
from tenure.core.run.run import Run
from tenure.core.run.step import Step
from tenure.core.values import Json
from tenure.evaluation.simulation import SimulatedWorld
from tenure.models.protocol import Model
from tenure.runtime.agent import Agent
from tenure.runtime.guard import Guard
from tenure.sources.protocol import Invalid, Prepared, Scope

_ADDRESS = re.compile(r"^Page: .* \((\S+?)(?:#\S*)?\)$", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Replay:
    """The run that an evaluation would have. With `parted`, it goes on where the record cannot."""

    run: Run
    parted: str | None = None


async def replay(recorded: Run, snapshot: Snapshot, case: Case) -> Replay:
    agent = _Recorded(snapshot)
    head = {
        "history": case.history,
        "ours": case.ours,
        "evaluation": "replay",
        "driver": Driver.MODEL,
    }
    run = agent.new_run(case.goal, agent.declaration.autonomy, **head)
    guard = Guard(run, agent, SimulatedWorld(run, agent, case, None, past_asks=False))
    guard.world.scope.doubles = dict.fromkeys(agent.doubles.names, agent)
    browsing = _Browsing()
    for event in recorded.events:
        if isinstance(event, Replied):
            run.add(Replied(AssistantMessage(calls=event.reply.calls)))
        if isinstance(event, ReadInPrompt | UserSaid | CallSeen):
            run.add(event)
        if not isinstance(event, Judged) or event.step < len(run.steps):
            continue
        agent.step = was = recorded.steps[event.step]
        if agent.is_browsing(was) and (why := browsing.why_not(was)):
            return _parted(run, why)
        await guard.call(was.call, release=agent.runs_itself(was))
        if guard.released:
            await guard.returned(run.steps[-1], was.result or ToolResult(""))
        if run.status is not Status.RUNNING:
            return Replay(run)
        now = run.steps[-1]
        if why := _difference(was, now):
            return _parted(run, why)
        if agent.is_browsing(now):
            browsing.follow(now)
    if agent.declaration.entry is None and not await guard.may_go_on():
        return Replay(run)
    if recorded.status is not Status.FINISHED:
        return _parted(run, "the run ended before it had answered")
    await guard.end(Status.FINISHED, answer=recorded.answer or "")
    return Replay(run)


def _parted(run: Run, why: str) -> Replay:
    run.add(Ended(Status.STOPPED, why))
    return Replay(run, why)


def _difference(was: Step, now: Step) -> str | None:
    """Why the model would be told something else, after which its recorded calls show nothing."""
    if now.refused:
        return None if was.refused else f"an evaluation refuses {now.label} ({now.verdict.reason})"
    if was.started:
        return None
    fate = "refused" if was.refused else "declined" if was.declined else "held for a person"
    return f"{was.label} was {fate}, and an evaluation lets it through"


class _Browsing:
    """Whether an evaluation's browser, which sends nothing, shows the page that the run's did."""

    def __init__(self) -> None:
        self._address: str | None = None
        self._lost_at: Step | None = None

    def why_not(self, step: Step) -> str | None:
        lost = self._lost_at
        if lost is None or (_opens(step) and lost.action and lost.action.effect != Effect.SIGN_IN):
            return None
        return f"an evaluation sends nothing for {lost.label}, so it loads no page after that"

    def follow(self, step: Step) -> None:
        if step.action is None or step.result is None:
            return
        shown = _ADDRESS.search(step.result.text)
        address = shown[1] if shown else self._address
        stays = step.action.effect is Effect.PRESS and address == self._address
        self._address = address
        self._lost_at = step if step.result.simulated and not stays else None


def _opens(step: Step) -> bool:
    return step.is_read and "url" in step.call.arguments


class _Recorded(Agent):
    """An agent whose sources, reviewer and deciders all answer as they did at `step`."""

    concurrency = 1
    step: Step

    def __init__(self, snapshot: Snapshot) -> None:
        sources = dict.fromkeys(snapshot.declaration.sources, self)
        super().__init__(snapshot, sources, AsyncExitStack())

    @property
    def tools(self) -> dict[str, ToolDef]:
        return {tool.name: tool for tool in self.snapshot.tools}

    def runs_itself(self, step: Step) -> bool:
        policy = self.policies.get(step.call.tool)
        return policy is not None and policy.run_by_agent

    def is_browsing(self, step: Step) -> bool:
        """On a staging site, an evaluation loads the pages that the run did."""
        source = policy.source if (policy := self.policies.get(step.call.tool)) else None
        return bool(source and source.browser and not source.has_double)

    async def prepare(self, tool: str, arguments: Json, scope: Scope) -> Prepared | Invalid:
        from tenure.sources.arguments import check  # jsonschema is slow to import

        step, policy = self.step, self.policies[self.step.call.tool]
        if isinstance(step.verdict, Unjudged) and (
            problem := check(policy.definition.parameters, arguments)
        ):
            return problem
        if step.action is None:
            return Invalid(step.verdict.reason)

        async def result() -> ToolResult:
            return step.result or ToolResult("")

        if not policy.built_in:  # the declaration, as it is now, says all about such a call
            return Prepared(result)
        action = step.action
        return Prepared(
            result,
            result,
            effect=action.effect,
            target=action.target,
            destinations=action.destinations,
        )

    async def state(self, scope: Scope) -> object:
        return None

    async def open_model(self, other: str | ModelSpec | None = None) -> Model:
        return self

    async def reply(self, prompt: Prompt) -> AssistantMessage:
        step, verdict = self.step, self.step.would or self.step.verdict
        if step.call.tool in self.declaration.deciders:
            return AssistantMessage("" if step.asked else step.answer or "")
        if isinstance(verdict, Ask | Refuse) and verdict.cause == "reviewer":
            return AssistantMessage("REFUSE" if step.refused else "")
        return AssistantMessage("ALLOW")
