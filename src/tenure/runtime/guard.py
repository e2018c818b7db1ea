"""The one path for every call: budget, gate, doing it, and the record of it."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from tenure.core.action import Action, Result
from tenure.core.conversation import Call
from tenure.core.errors import Unreachable, suggest
from tenure.core.events import Ended, Event, Judged, Returned, Started, Status
from tenure.core.gate import Allow, Authority, Refuse, Verdict, decide
from tenure.core.run import Run, Step, exhausted
from tenure.core.values import digest
from tenure.runtime.agent import Agent
from tenure.sources.protocol import Invalid, Prepared, Scope


@dataclass(frozen=True, slots=True)
class Done:
    result: Result


@dataclass(frozen=True, slots=True)
class Refused:
    reason: str


@dataclass(frozen=True, slots=True)
class Pending:
    approval: str | None
    reason: str


@dataclass(frozen=True, slots=True)
class Over:
    reason: str


class World(Protocol):
    """Where one run takes place: for real, or in an evaluation."""

    scope: Scope

    async def record(self, *events: Event) -> None: ...

    async def rule(self, judge: Callable[[Authority], list[Event]]) -> None:
        """Record what `judge` makes of the authority, with no change to it in between."""
        ...

    async def perform(self, step: Step, prepared: Prepared) -> Result: ...


class Guard:
    def __init__(self, run: Run, agent: Agent, world: World) -> None:
        self.run = run
        self.agent = agent
        self.world = world

    async def call(self, call: Call) -> Done | Refused | Pending | Over:
        """Take a new call, or one that a person has approved, as far as it may go."""
        run = self.run
        approved = run.approved_step
        if approved is not None and approved.call is not call:
            approved = None
        if approved is None and (limit := exhausted(run, self.agent.declaration.budget)):
            await self.end(Status.STOPPED, limit)
        if run.end:
            return Over(run.end.reason)
        index = approved.index if approved else len(run.steps)
        try:
            prepared = await self.prepare(call)
            await self._judge(index, call, prepared, approved)
            if not run.end and run.steps[index].started and isinstance(prepared, Prepared):
                await self._perform(run.steps[index], prepared)
        except Unreachable as fault:
            await self.end(Status.ERRORED, str(fault))
            raise
        return _outcome(run, index)

    async def may_go_on(self) -> bool:
        """Whether the run may take another step. If not, it is ended."""
        limit = exhausted(self.run, self.agent.declaration.budget)

        def judge(authority: Authority) -> list[Event]:
            why = authority.halt or limit
            return [Ended(Status.STOPPED, why)] if why else []

        await self.world.rule(judge)
        return self.run.end is None

    async def end(self, status: Status, reason: str = "", answer: str | None = None) -> None:
        if self.run.end is None:
            await self.world.record(Ended(status, reason, answer))

    async def prepare(self, call: Call) -> Prepared | Invalid:
        policy = self.agent.policies.get(call.tool)
        if policy is None:
            hint = suggest(call.tool, self.agent.policies)
            return Invalid(f'"{call.tool}" is not one of this agent\'s tools.{hint}')
        if call.problem:
            return Invalid(call.problem)
        source = self.agent.sources[policy.rule.source]
        return await source.prepare(policy.rule.tool or call.tool, call.arguments, self.world.scope)

    async def _judge(
        self, index: int, call: Call, prepared: Prepared | Invalid, approved: Step | None
    ) -> None:
        action = self._action(call, prepared) if isinstance(prepared, Prepared) else None

        def verdict_under(authority: Authority) -> Verdict:
            if isinstance(prepared, Invalid):
                return Refuse(prepared.reason)
            assert action is not None
            return decide(action, self.agent.policies[call.tool], authority, self.run.seen)

        def judge(authority: Authority) -> list[Event]:
            if authority.halt:
                return [Ended(Status.STOPPED, authority.halt)]
            verdict = verdict_under(authority)
            if approved and approved.action == action and approved.verdict == verdict:
                return [Started(index)]
            judged = Judged(index, call, verdict, authority.level, action)
            return [judged, Started(index)] if isinstance(verdict, Allow) else [judged]

        await self.world.rule(judge)

    def _action(self, call: Call, prepared: Prepared) -> Action:
        policy = self.agent.policies[call.tool]
        effect = policy.effect_of(call.arguments)
        if prepared.effect and prepared.effect.strength > effect.strength:
            effect = prepared.effect
        return Action(
            effect,
            prepared.target or policy.target_of(call.arguments),
            prepared.destinations + policy.destinations_of(call.arguments),
            prepared.preview,
            # Under another version of the agent, the same call may go to another place.
            digest([prepared.content, self.agent.fingerprint, self.agent.snapshot.base])[:16],
        )

    async def _perform(self, step: Step, prepared: Prepared) -> None:
        assert step.action is not None
        policy, effect = self.agent.policies[step.call.tool], step.action.effect
        began = time.monotonic()
        result = await self.world.perform(step, prepared)
        seconds = round(time.monotonic() - began, 3)
        untrusted, private = policy.returns_untrusted(effect), policy.returns_private(effect)
        await self.world.record(Returned(step.index, result, untrusted, private, seconds))


def _outcome(run: Run, index: int) -> Done | Refused | Pending | Over:
    step = run.steps[index] if index < len(run.steps) else None
    if step and step.result:
        return Done(step.result)
    if step and step.refused:
        return Refused(step.verdict.reason)
    if step and not run.end:
        return Pending(step.approval, step.verdict.reason)
    return Over(run.end.reason if run.end else "")
