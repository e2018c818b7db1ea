"""Replaying a recorded run through a declaration's gate, with no model and no tool.

The calls and their results stay as they were. Their verdicts, and all that the gate takes from the
results, are worked out again.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum

from msgspec.structs import replace

from tenure.core.agent.declaration import Effect, Level
from tenure.core.agent.snapshot import Snapshot
from tenure.core.gate.action import Action
from tenure.core.gate.decide import Allow, Ask, Authority, Refuse, Verdict, decide
from tenure.core.gate.policy import Policy, policies
from tenure.core.gate.result_data import data_in
from tenure.core.gate.taint import TaintDelta
from tenure.core.run.continuing import unknown_past, unknown_results
from tenure.core.run.events import (
    Decided,
    Delegated,
    Driver,
    Event,
    Judged,
    Lapsed,
    ReadInPrompt,
    Recalled,
    Returned,
    RunHeader,
    Started,
    Unjudged,
)
from tenure.core.run.gating import action_of, result_event, stricter, undeclared_tool
from tenure.core.run.messages import Call
from tenure.core.run.run import Run
from tenure.core.run.step import Step
from tenure.core.values import Value, to_json

_LEFT_OUT = ("redacted", "truncated", "[sensitive]")


class Gap(StrEnum):
    """What a run's record lacks, so that its verdicts could differ from the replayed ones."""

    EARLIER_TURNS = "earlier_turns"
    UNSEEN_TEXT = "unseen_text"
    MISSING_RESULT = "missing_result"
    DELEGATE = "delegate"
    SOURCE = "source"
    NOT_REPRODUCED = "not_reproduced"


class ReplayedCall(Value, frozen=True):
    """A call with its new verdict. `step` counts from 0, and `action` is as the gate saw it.

    `recorded` is the verdict of the time, if there was one, and `decision` a person's answer to it.
    """

    step: int
    call: Call
    action: Action | None
    verdict: Verdict
    recorded: Verdict | None
    decision: Decided | None


@dataclass(frozen=True, slots=True)
class ReplayedRun:
    """`run` is the run as it would have been recorded. `spent` is its own part of the caps."""

    calls: list[ReplayedCall]
    gaps: set[Gap]
    run: Run
    spent: Mapping[str, float]


class Gate:
    """A declaration's gate at one level, which is taken as given. No streak counts."""

    def __init__(self, snapshot: Snapshot, level: Level) -> None:
        self.snapshot, self.declaration, self.level = snapshot, snapshot.declaration, level
        self.policies = policies(snapshot)


def replay(
    run: Run,
    gate: Gate,
    *,
    earlier: TaintDelta | None = None,
    today: Mapping[str, float] | None = None,
) -> ReplayedRun:
    """Judge each call of `run` again.

    `earlier` is what the conversation's earlier turns left, replayed through the same gate.
    `today` is what other runs had spent under standing approvals in the 24 hours before.
    """
    state = _Replay(run, gate, earlier, today or {})
    for event in run.events:
        state.add(event)
    calls = [
        ReplayedCall(
            at, old.call, new.action, state.verdicts[at], _given(old.verdict), old.decision
        )
        for at, (old, new) in enumerate(zip(run.steps, state.run.steps, strict=True))
    ]
    return ReplayedRun(calls, state.gaps, state.run, state.spent)


class _Replay:
    def __init__(
        self, recorded: Run, gate: Gate, earlier: TaintDelta | None, today: Mapping[str, float]
    ) -> None:
        self._steps, self._gate, self._today = recorded.steps, gate, dict(today)
        self.verdicts: dict[int, Verdict] = {}
        self.gaps: set[Gap] = set()
        self.spent: dict[str, float] = {}
        self.run = Run(self._head(recorded.head, earlier))
        # What a delegate reports includes all that its parent had read, under the old rules.
        has_delegates = any(step.delegated for step in recorded.steps)
        self._as_recorded = Run(recorded.head) if has_delegates else None
        if recorded.head.driver is Driver.IMPORTED:
            if recorded.head.history:
                self.gaps.add(Gap.EARLIER_TURNS)
                self.run.add(Recalled(unknown_past(gate.policies)))
            if _is_cut(recorded.steps, gate.policies):
                self.gaps.add(Gap.MISSING_RESULT)

    def _head(self, head: RunHeader, earlier: TaintDelta | None) -> RunHeader:
        is_strangers = self._gate.declaration.goal == "untrusted"
        head = replace(head, untrusted_goal=is_strangers and head.driver is not Driver.PERSON)
        if head.earlier is None:
            return head
        if earlier is None:
            self.gaps.add(Gap.EARLIER_TURNS)
        # The gateway keeps none of the person's earlier words, but for those in the history.
        said = "\n".join(each.content for each in head.history if each.role == "user")
        words = head.earlier.persons_words or (said if head.client_makes_calls else "")
        exposure = earlier or head.earlier.exposure
        return replace(head, earlier=replace(head.earlier, persons_words=words, exposure=exposure))

    def add(self, event: Event) -> None:
        run = self.run
        match event:
            case Judged():
                run.add(self._judged(event))
            case Decided(index) | Lapsed(index) if not run.steps[index].asked:
                pass  # nobody would have been asked
            case Started(index):
                self._start(index)
            case Returned(index, result) if not run.steps[index].delegated:
                step = run.steps[index]
                run.add(
                    result_event(step, result, self._gate.policies.get(step.call.tool), run.taint)
                )
            case Delegated() if self._as_recorded:
                self.gaps.add(Gap.DELEGATE)
                run.add(replace(event, exposure=self._delegates_own(event, self._as_recorded)))
            case Recalled(exposure) if not (exposure.untrusted or exposure.private):
                run.add(event)  # one-time codes, which no declaration changes
            case ReadInPrompt() | Recalled():
                self.gaps.add(Gap.UNSEEN_TEXT)
                run.add(event)
            case _:
                run.add(event)
        if self._as_recorded:
            self._as_recorded.add(event)

    def _judged(self, event: Judged) -> Judged:
        """A refusal would close the step, whose call may have been made all the same."""
        action, verdict = self._judge(event)
        self.verdicts[event.step] = verdict
        step = self._steps[event.step]
        stays_open = isinstance(verdict, Refuse) and (step.started or step.result)
        kept = Unjudged(verdict.reason) if stays_open else verdict
        return Judged(event.step, event.call, kept, self._gate.level, action)

    def _judge(self, event: Judged) -> tuple[Action | None, Verdict]:
        gate, call, given = self._gate, event.call, _given(event.verdict)
        if (policy := gate.policies.get(call.tool)) is None:
            return None, undeclared_tool(call, gate.policies)
        if call.problem:
            return None, Refuse(call.problem, "malformed")
        if isinstance(given, Refuse) and event.action is None:
            was_undeclared = given.reason.startswith(undeclared_tool(call, ()).reason)
            if not was_undeclared:  # its source refused it, and is not asked again
                return None, given
        found = Action(Effect.READ)
        if policy.source and policy.source.built_in:
            if given and event.action:
                found = _found_by_source(event.action, policy.destinations_of(call.arguments))
            else:
                self.gaps.add(Gap.SOURCE)
        action = action_of(policy, call.arguments, found)
        authority = Authority(gate.level, today=self._today)
        verdict = decide(action, call.arguments, policy, authority, self.run.taint)
        causes = ("decider", "reviewer") if gate.declaration.reviewer else ("decider",)
        objection = given if isinstance(given, Ask | Refuse) and given.cause in causes else None
        return action, stricter(verdict, objection)

    def _start(self, index: int) -> None:
        """A call that was made counts as approved, if it would now have asked."""
        run, step = self.run, self.run.steps[index]
        if step.waiting:
            run.add(Decided(index, approved=True, by="the replay"))
        run.add(Started(index))
        if run.head.driver is Driver.IMPORTED and self._steps[index].result is None:
            run.add(Recalled(unknown_results([step], self._gate.policies)))
        if isinstance(step.verdict, Allow):
            for slot, amount in step.verdict.spends.items():
                self.spent[slot] = self.spent.get(slot, 0) + amount
                self._today[slot] = self._today.get(slot, 0) + amount

    def _delegates_own(self, event: Delegated, recorded: Run) -> TaintDelta:
        told, known, mine = event.exposure, recorded.taint, self.run.taint
        return replace(
            told,
            untrusted=tuple(each for each in told.untrusted if each not in known.untrusted),
            private=tuple(each for each in told.private if each not in known.private),
            codes=tuple(each for each in told.codes if each not in known.codes),
            granted={
                slot: tuple(each for each in values if each not in known.granted.get(slot, ()))
                for slot, values in told.granted.items()
            },
            spent={
                slot: mine.spent.get(slot, 0) + total - known.spent.get(slot, 0)
                for slot, total in told.spent.items()
            },
            declined=told.declined and not known.declined,
        )


def _given(verdict: Verdict | Unjudged) -> Verdict | None:
    return verdict.would if isinstance(verdict, Unjudged) else verdict


def _is_cut(steps: list[Step], declared: Mapping[str, Policy]) -> bool:
    """Whether an imported run lacks part of a call, or of a result that a later call rests on."""

    def lacks_result(step: Step) -> bool:
        result, policy = step.result, declared.get(step.call.tool)
        if result is None or _is_marked(result.text):
            return True
        return bool(policy and policy.rule.vouches) and not (result.failed or data_in(result.text))

    calls = (step.call for step in steps)
    lacks_call = any(call.problem or _is_marked(to_json(call.arguments)) for call in calls)
    return lacks_call or any(map(lacks_result, steps[:-1]))


def _is_marked(text: str) -> bool:
    """Whether it says that a part was left out."""
    return any(map(text.lower().__contains__, _LEFT_OUT))


def _found_by_source(recorded: Action, declared: tuple[str, ...]) -> Action:
    """The part of a recorded action that no declaration gives."""
    places = recorded.destinations
    if declared and places[-len(declared) :] == declared:
        places = places[: -len(declared)]
    effect = recorded.effect if recorded.undeclared else Effect.READ
    return replace(recorded, effect=effect, destinations=places)
