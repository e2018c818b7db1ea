"""A run: its events, and the folds over them, kept up as each is added."""

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass

from tenure.core.action import Action, Result
from tenure.core.conversation import Call, Said, Told, Turn, Usage
from tenure.core.declaration import Budget
from tenure.core.events import (
    Decided,
    Ended,
    Event,
    Head,
    Judged,
    Replied,
    Resumed,
    Returned,
    Started,
    Status,
)
from tenure.core.gate import Ask, Refuse, Verdict
from tenure.core.seen import Seen
from tenure.core.values import digest


@dataclass(slots=True)
class Step:
    index: int
    call: Call
    action: Action | None
    verdict: Verdict
    approval: str | None = None
    decision: Decided | None = None
    started: bool = False
    result: Result | None = None

    @property
    def asked(self) -> bool:
        return isinstance(self.verdict, Ask)

    @property
    def refused(self) -> bool:
        return isinstance(self.verdict, Refuse)

    @property
    def waiting(self) -> bool:
        return self.asked and self.decision is None

    @property
    def approved(self) -> bool:
        return self.decision is not None and self.decision.approved

    @property
    def declined(self) -> bool:
        return self.decision is not None and not self.decision.approved

    @property
    def went_wrong(self) -> bool:
        return self.refused or self.declined or (self.result is not None and self.result.failed)

    @property
    def label(self) -> str:
        target = self.action.target if self.action else None
        return f"{self.call.tool} ({target})" if target else self.call.tool


class Run:
    def __init__(self, head: Head, events: Iterable[Event] = ()) -> None:
        self.head = head
        self.snapshot = head.snapshot
        self.level = head.level
        self.events: list[Event] = []
        self.steps: list[Step] = []
        self.turns: list[Turn] = [*head.history, Said("user", head.goal)]
        self.seen = Seen()
        self.usage = Usage()
        """What counts against the budget, a fork's inherited part included."""
        self.own_usage = Usage()
        self.seconds = 0.0
        self.end: Ended | None = None
        self._unjudged: deque[Call] = deque()
        self._open: dict[int, Step] = {}
        if head.untrusted_goal:
            self.seen.untrusted["the goal"] = None
        for event in events:
            self.add(event)

    @property
    def id(self) -> str:
        return self.head.id

    @property
    def status(self) -> Status:
        if self.end:
            return self.end.status
        return Status.WAITING if self.waiting_step else Status.RUNNING

    @property
    def answer(self) -> str | None:
        return self.end.answer if self.end else None

    @property
    def steps_taken(self) -> int:
        return len(self.steps) + (self.answer is not None)

    @property
    def went_wrong(self) -> bool:
        return self.status is Status.STOPPED or any(step.went_wrong for step in self.steps)

    @property
    def waiting_step(self) -> Step | None:
        return next((step for step in self._open.values() if step.waiting), None)

    @property
    def unknown_step(self) -> Step | None:
        """A call that was started and has no result. Nobody may start it again."""
        return next((step for step in self._open.values() if step.started), None)

    @property
    def approved_step(self) -> Step | None:
        return next((s for s in self._open.values() if s.approved and not s.started), None)

    def next_open_call(self) -> Call | None:
        if step := self.approved_step:
            return step.call
        return self._unjudged[0] if self._unjudged else None

    def add(self, event: Event) -> None:
        match event:
            case Replied(reply, seconds):
                self.turns.append(reply)
                self._unjudged.extend(reply.calls)
                self.usage += reply.usage
                self.seconds += seconds
                if len(self.events) >= self.head.inherited:
                    self.own_usage += reply.usage
            case Judged():
                self._judged(event)
            case Decided(index, approved, _, note):
                self.steps[index].decision = event
                if not approved:
                    self._tell(index, f"A person declined this call. {note}".strip(), failed=True)
            case Started(index):
                self.steps[index].started = True
            case Returned():
                self._returned(event)
            case Ended():
                self.end = event
            case Resumed(snapshot):
                self.end, self.snapshot = None, snapshot
        self.events.append(event)

    def _judged(self, event: Judged) -> None:
        step = Step(event.step, event.call, event.action, event.verdict)
        if step.asked and self.head.evaluation is None:
            step.approval = "ap_" + digest([self.id, len(self.events)])[:12]
        if step.index < len(self.steps):
            self.steps[step.index] = step
        else:
            self.steps.append(step)
            if self._unjudged:
                self._unjudged.popleft()
        self._open[step.index] = step
        self.level = event.level
        if step.refused:
            self._tell(step.index, f"Refused: {step.verdict.reason}", failed=True)

    def _returned(self, event: Returned) -> None:
        step = self.steps[event.step]
        step.result = event.result
        self.seconds += event.seconds
        if event.untrusted:
            self.seen.untrusted[step.label] = None
        if event.private:
            self.seen.private[step.label] = None
        self._tell(step.index, event.result.text, failed=event.result.failed)

    def _tell(self, index: int, text: str, *, failed: bool) -> None:
        self.turns.append(Told(self._open.pop(index).call, text, failed))


def exhausted(run: Run, budget: Budget) -> str | None:
    """Why the run may take no further step. A limit that cannot be measured is not kept."""
    if len(run.steps) >= budget.steps:
        return f"it reached its budget of {budget.steps} steps"
    for unit, limit, spent in (
        ("seconds", budget.seconds, run.seconds),
        ("tokens", budget.tokens, run.usage.tokens),
        ("dollars", budget.cost, run.usage.cost),
    ):
        if limit is None:
            continue
        if spent is None:
            return f"its budget is in {unit}, and the model's server did not say how many it used"
        if spent >= limit:
            return f"it reached its budget of {limit:g} {unit}"
    return None
