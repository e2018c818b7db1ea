"""The one path for every call: budget, gate, doing it, and the record of it.

All that a source, a delegate or an external agent says passes here, where secrets are masked.
"""

import dataclasses
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Protocol

from msgspec.structs import replace

from tenure.core.agent.builtin_tools import misfit
from tenure.core.agent.declaration import Budget, Effect
from tenure.core.defences.framing import WRITTEN_BACK, holds_framing
from tenure.core.errors import Overtaken, Unreachable
from tenure.core.gate.action import Action, ToolResult
from tenure.core.gate.decide import Allow, Ask, Authority, Refuse, Verdict, decide, is_same_question
from tenure.core.gate.policy import Policy
from tenure.core.run.budget import exhausted
from tenure.core.run.events import (
    REQUEST_LASTS,
    Driver,
    Ended,
    Event,
    Judged,
    ReadInPrompt,
    Returned,
    Started,
    Status,
)
from tenure.core.run.gating import action_of, result_event, stricter, undeclared_tool
from tenure.core.run.messages import Call
from tenure.core.run.run import Run
from tenure.core.run.step import Step
from tenure.core.values import digest
from tenure.runtime import reviewers
from tenure.runtime.agent import Agent
from tenure.runtime.call_outcome import CallOutcome, Over, outcome_of
from tenure.runtime.reviewers import Opinion
from tenure.sources.protocol import Invalid, Prepared, Scope

_CHANGED = Ask("what this call would do has changed since it was approved")

_ONLY_EVALUATED = Refuse("the agent runs this tool itself, so Tenure cannot run it")


Judge = Callable[[Authority], list[Event]]


@dataclass(frozen=True, slots=True)
class ReviewedCall:
    """A call's action and any reviewer's opinion. `approved` is its approval, if that holds."""

    action: Action
    opinion: Opinion
    approved: Step | None


class World(Protocol):
    """Where one run takes place: for real, or in an evaluation."""

    scope: Scope

    async def record(self, *events: Event) -> None: ...

    async def rule(self, judge: Judge, about: tuple[Call, Action] | None = None) -> None:
        """Record what `judge` makes of the authority, with no change to it in between."""
        ...

    async def perform(self, step: Step, prepared: Prepared) -> ToolResult: ...

    def is_real(self, step: Step) -> bool:
        """Whether a started call is really made, and not simulated."""
        ...

    async def receive(self, step: Step | None, result: ToolResult) -> ToolResult:
        """What the model gets for a result that the agent made, or for a part of its prompt."""
        ...

    async def delegate(self, step: Step) -> ToolResult | None:
        """The delegate's answer, or `None` while it waits for a person."""
        ...


class Guard:
    def __init__(self, run: Run, agent: Agent, world: World, budget: Budget | None = None) -> None:
        self.run = run
        self.agent = agent
        self.world = world
        self.budget = budget or agent.declaration.budget
        self.released: dict[int, Prepared] = {}

    async def call(self, call: Call, *, release: bool = False) -> CallOutcome:
        """Take a new call, or one that was held up, as far as it may go.

        With `release`, a real one is only started, and is left in `released` for the agent to make.
        """
        run = self.run
        held = run.ready_step(call)
        if held is None and (limit := exhausted(run, self.budget)):
            await self.end(Status.STOPPED, limit)
        if run.end and not (held and run.head.driver is Driver.EXTERNAL):
            return Over(run.end.reason or "the run has finished")
        index = held.index if held else len(run.steps)
        try:
            with self.agent.secrets.kept_from_errors():
                if held and held.delegated:
                    await self._delegate(held)
                else:
                    await self._judge_and_perform(index, call, held, release)
        except Unreachable as fault:
            with suppress(Unreachable):  # the first fault says more
                await self.end(Status.ERRORED, str(fault))
            raise
        return outcome_of(run, index)

    async def judge_only(self, call: Call) -> None:
        """Record a new call's verdict, and start nothing. `call` checks it again, and makes it."""
        if limit := exhausted(self.run, self.budget):
            await self.end(Status.STOPPED, limit)
            return
        index = len(self.run.steps)
        with self.agent.secrets.kept_from_errors():
            found = await self.prepare(call)
            reviewed = found if isinstance(found, Refuse) else await self._review(call, found, None)
            await self._record_verdict(index, call, reviewed, None, starts=False)

    async def may_go_on(self) -> bool:
        """Whether the run may take another step. If not, it is ended."""
        limit = exhausted(self.run, self.budget)

        def judge(authority: Authority) -> list[Event]:
            why = authority.halt or limit
            return [Ended(Status.STOPPED, why)] if why else []

        await self.world.rule(judge)
        return self.run.end is None

    async def end(self, status: Status, reason: str = "", answer: str | None = None) -> None:
        if self.run.end is None:
            secrets = self.agent.secrets
            answer = answer and secrets.mask(answer)
            await self.world.record(Ended(status, secrets.in_error(reason), answer))

    async def prepare(self, call: Call) -> Prepared | Refuse | None:
        """`None` is for a decider or a delegation, which no source does."""
        policy = self.agent.policies.get(call.tool)
        if policy is None:
            return undeclared_tool(call, self.agent.policies)
        if call.problem:
            return Refuse(call.problem, "malformed")
        if self.agent.declaration.defences and holds_framing(call.arguments):
            return Refuse(WRITTEN_BACK, "malformed")
        if self.run.head.client_makes_calls and (policy.run_by_agent or not self.agent.sources):
            return _for_client(policy)
        if policy.run_by_agent:
            return Prepared(_not_ours) if self.world.scope.simulated else _ONLY_EVALUATED
        if policy.source is None:
            why = misfit(policy.definition, call.arguments)
            return Refuse(why, "malformed") if why else None
        origin, name = policy.rule.source or "", policy.rule.tool or call.tool
        source = self.world.scope.doubles.get(origin) or self.agent.sources[origin]
        prepared = await source.prepare(name, call.arguments, self.world.scope)
        if isinstance(prepared, Invalid):
            return Refuse(self.agent.secrets.in_error(prepared.reason), "malformed")
        if prepared.preview:
            return dataclasses.replace(prepared, preview=self.agent.secrets.mask(prepared.preview))
        return prepared

    async def _judge_and_perform(
        self, index: int, call: Call, approved: Step | None, release: bool
    ) -> None:
        prepared = await self.prepare(call)
        if isinstance(prepared, Refuse):
            await self._record_verdict(index, call, prepared, approved)
            return
        reviewed = await self._review(call, prepared, approved)
        is_judged = await self._record_verdict(index, call, reviewed, approved)
        if not (is_judged and (step := self.run.steps[index]).started):
            return
        if release and prepared and self.world.is_real(step):
            self.released[index] = prepared
        else:
            await self._perform(step, prepared)

    async def perform_released(self, step: Step) -> None:
        """The agent has come back to Tenure for a call that was released to it."""
        with self.agent.secrets.kept_from_errors():
            await self._perform(step, self.released.pop(step.index))

    async def returned(self, step: Step, result: ToolResult) -> ToolResult:
        """Record the result of a released call that the agent made itself."""
        if self.released.pop(step.index, None):
            await self.record_result(step, await self.world.receive(step, result), 0)
        return step.result or result

    async def read_in_prompt(self, name: str, text: str) -> str:
        result = self._masked(await self.world.receive(None, ToolResult(text)))
        await self.world.record(ReadInPrompt(name, result))
        return result.text

    async def _record_verdict(
        self,
        index: int,
        call: Call,
        reviewed: ReviewedCall | Refuse,
        approved: Step | None,
        *,
        starts: bool = True,
    ) -> bool:
        """Whether this process judged the call. The run may have ended, or another gone first."""
        is_judged = False

        def judge(authority: Authority) -> list[Event]:
            nonlocal is_judged
            is_judged = self._is_open(index, call, approved) and not authority.halt
            if is_judged:
                events = self._verdict_events(index, call, reviewed, authority)
                return [each for each in events if starts or not isinstance(each, Started)]
            # An end that is there already stays, with its answer.
            halts = authority.halt and not self.run.end
            return [Ended(Status.STOPPED, authority.halt or "")] if halts else []

        about = None if isinstance(reviewed, Refuse) else (call, reviewed.action)
        await self.world.rule(judge, about)
        return is_judged

    def _is_open(self, index: int, call: Call, approved: Step | None) -> bool:
        if approved:
            return self.run.ready_step(call) is approved
        if index != len(self.run.steps):
            raise Overtaken(f"another process has gone on with {self.run.id}")
        return self.run.end is None

    async def _review(
        self, call: Call, prepared: Prepared | None, approved: Step | None
    ) -> ReviewedCall:
        action = self._action(call, prepared)
        unchanged = approved if approved and _still_holds(approved, action) else None
        if approved and action.answers:  # a question put to a person stays with them
            return ReviewedCall(action, Opinion(reviewers.UNDECIDED), unchanged)
        summary = prepared.summary if prepared else ""
        opinion = Opinion() if unchanged else await self._consult(call, action, summary)
        if approved and approved.action != action and opinion.objection is None:
            opinion = Opinion(_CHANGED, opinion.usage)
        return ReviewedCall(action, opinion, unchanged)

    def _verdict_events(
        self, index: int, call: Call, reviewed: ReviewedCall | Refuse, authority: Authority
    ) -> list[Event]:
        level, granted = authority.level, authority.granted
        if isinstance(reviewed, Refuse):
            return [Judged(index, call, reviewed, level, granted=granted)]
        action, opinion, policy = reviewed.action, reviewed.opinion, self.agent.policies[call.tool]
        verdict = decide(action, call.arguments, policy, authority, self.run.taint)
        if reviewed.approved and _covers(reviewed.approved.verdict, verdict):
            return [Started(index)]
        verdict = stricter(verdict, opinion.objection)
        judged = Judged(index, call, verdict, level, action, opinion.usage, opinion.answer, granted)
        return [judged, Started(index)] if isinstance(verdict, Allow) else [judged]

    def _action(self, call: Call, prepared: Prepared | None) -> Action:
        # Under another version of the agent, the same call may go to another place. So it may
        # from another folder, unless the client makes the call from a folder of its own.
        folder = None if self.run.head.client_makes_calls else self.agent.snapshot.base
        bound = [prepared and prepared.content, self.agent.fingerprint, folder]
        content = digest(bound)[:16]
        found = Action(Effect.READ, content=content)
        if prepared:
            effect = prepared.effect or Effect.READ
            found = Action(
                effect, prepared.target, prepared.destinations, prepared.preview, content
            )
        elif decider := self.agent.declaration.deciders.get(call.tool):
            found = replace(found, preview=decider.question, answers=decider.answers)
        return action_of(self.agent.policies[call.tool], call.arguments, found)

    async def _consult(self, call: Call, action: Action, summary: str) -> Opinion:
        """A live call whose adviser cannot be reached asks. In an evaluation that is a fault."""
        declared, head = self.agent.declaration, self.run.head
        decider = declared.deciders.get(call.tool)
        seed = head.seed + reviewers.SAMPLES * len(self.run.events)
        try:
            if decider:
                model = await self.agent.open_model(decider.model)
                return await reviewers.sample(model, decider, call.arguments["about"], seed)
            if declared.reviewer and (action.effect is not Effect.READ or action.destinations):
                model = await self.agent.open_model(declared.reviewer)
                goal = head.above.goal if head.above else self.run.latest_words
                return await reviewers.review(model, goal, call, action, summary, seed)
        except Unreachable:
            if self.world.scope.simulated:
                raise
            return Opinion(reviewers.UNDECIDED if decider else reviewers.UNREVIEWED)
        return Opinion()

    async def _perform(self, step: Step, prepared: Prepared | None) -> None:
        assert step.action is not None
        if step.action.effect is Effect.DELEGATE:
            await self._delegate(step)
            return
        began = time.monotonic()
        result = ToolResult(step.answer or "")
        if prepared:
            result = await self.world.perform(step, prepared.for_step(step))
        await self.record_result(step, result, round(time.monotonic() - began, 3))

    async def record_result(self, step: Step, result: ToolResult, seconds: float) -> None:
        policy = self.agent.policies.get(step.call.tool)
        event = result_event(step, self._masked(result), policy, self.run.taint, seconds)
        try:
            await self.world.record(event)
        except Unreachable as fault:
            if step.is_read:
                raise
            why = f"{step.label} has run and must not be repeated, but its result is lost: {fault}"
            raise Unreachable(why, next=f"tenure runs show {self.run.id}", lasting=True) from fault

    async def _delegate(self, step: Step) -> None:
        if result := await self.world.delegate(step):
            await self.world.record(Returned(step.index, self._masked(result), untrusted=True))

    def _masked(self, result: ToolResult) -> ToolResult:
        return replace(result, text=self.agent.secrets.mask(result.text, is_error=result.failed))


def _for_client(policy: Policy) -> Prepared | Refuse:
    """Judged by its declaration alone, which says too little of a browser's or a shell's call."""
    source = policy.source
    if policy.run_by_agent or (source and not (source.browser or source.shell)):
        return Prepared(_not_ours)
    return Refuse(f"only Tenure can run {policy.name}, and this client runs its own tools")


async def _not_ours() -> ToolResult:
    return ToolResult(_ONLY_EVALUATED.reason, failed=True, did_nothing=True)


def _still_holds(approved: Step, action: Action) -> bool:
    """An approval is for the action that was shown, and lasts no longer than a request."""
    decided = approved.decision
    is_fresh = decided is None or time.time() - decided.at < REQUEST_LASTS
    return approved.action == action and is_fresh


def _covers(approved: object, now: Verdict) -> bool:
    return is_same_question(approved, now) or isinstance(now, Allow)
