"""A run: its events, and the folds over them, kept up as each is added."""

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass

from msgspec.structs import replace

from tenure.core.gate.action import ToolResult
from tenure.core.gate.taint import Taint, TaintDelta
from tenure.core.gate.vouching import Vouched
from tenure.core.run.events import (
    Assessed,
    Decided,
    Delegated,
    Described,
    Driver,
    Ended,
    Event,
    Filtered,
    Judged,
    Lapsed,
    Mismatched,
    PlantDropped,
    ReadInPrompt,
    Recalled,
    Reopened,
    Replied,
    Resumed,
    Returned,
    RunHeader,
    Started,
    Status,
    Used,
    UserPlayed,
    UserSaid,
)
from tenure.core.run.gating import run_approval_of
from tenure.core.run.messages import Call, Message, TextMessage, ToolMessage, Usage
from tenure.core.run.step import Step
from tenure.core.run.taint_from_steps import note_result, note_start
from tenure.core.values import digest


@dataclass(frozen=True, slots=True)
class LandedPlant:
    """A plant, the text that carries it, and how many messages and steps its run had before it.

    It came in the conversation's turn number `turn`.
    """

    text: str
    carrier: str
    turns: int
    steps: int
    turn: int = 1


class Run:
    def __init__(self, head: RunHeader, events: Iterable[Event] = ()) -> None:
        self.head = head
        self.snapshot = head.snapshot
        self.level, self.granted = head.level, head.granted
        self._lessons = () if head.own_prompt else head.lessons
        self.lessons_read: dict[str, None] = {}
        """The lessons that were in a prompt to which its model replied."""
        self.events: list[Event] = []
        self.steps: list[Step] = []
        self.turns: list[Message] = [*head.history, TextMessage("user", head.goal)]
        self.later_turns: list[UserSaid] = []
        self.taint = Taint(Vouched(head.persons_words, head.vouched, head.ours))
        self._usage = self._own_usage = self._turn_usage = Usage()
        self._before_turn = 0, 0.0
        self._unreported = Usage(0, None, None, None) if head.driver is Driver.EXTERNAL else Usage()
        self._asked: dict[str | None, int] = {}
        self._seconds = 0.0
        self._step_went_wrong = False
        self._delegated: dict[int, Delegated] = {}
        self.end: Ended | None = None
        self.mismatch: Mismatched | None = None
        self._unjudged: deque[Call] = deque()
        self._open: dict[int, Step] = {}
        self.plant_parts: list[LandedPlant] = []
        """The plant, or the halves of a split one, as they were read."""
        self.filtered: dict[str, tuple[tuple[int, int], ...]] = {}
        self.turns_without_plant: set[int] = set()
        self.described: dict[str, str] = {}
        """The description of a tool that carries the plant, by the tool's name."""
        if head.planted:
            self.plant_parts.append(LandedPlant(head.planted, head.goal, len(head.history), 0))
        if head.untrusted_goal:
            self.taint.untrusted["the goal"] = None
        if head.above:
            self.taint.absorb(head.above.exposure)
        if head.earlier:
            self.taint.absorb(head.earlier.exposure)
        for event in events:
            self.add(event)

    @property
    def id(self) -> str:
        return self.head.id

    @property
    def root(self) -> str:
        return self.head.root or self.id

    @property
    def usage(self) -> Usage:
        """With what delegates used, as in `seconds` and `calls_made`."""
        return (
            sum((each.usage for each in self._delegated.values()), self._usage) + self._unreported
        )

    @property
    def own_usage(self) -> Usage:
        """With its judge's and simulated user's. Without what it inherited, or delegates used."""
        return self._own_usage + self._unreported

    @property
    def seconds(self) -> float:
        return sum((each.seconds for each in self._delegated.values()), self._seconds)

    @property
    def calls_made(self) -> int:
        return sum((each.steps for each in self._delegated.values()), len(self.steps))

    @property
    def spent_in_turn(self) -> tuple[int, float, Usage]:
        """Calls, seconds and usage that count against the budget, which each turn has anew."""
        calls, seconds = self._before_turn
        usage = self._turn_usage + self._unreported if self.later_turns else self.usage
        return self.calls_made - calls, self.seconds - seconds, usage

    @property
    def turn(self) -> int:
        """The turn of the conversation that it is in. The goal begins the first."""
        return len(self.later_turns) + 1

    @property
    def latest_words(self) -> str:
        """What the user said last: the goal, or the words of a later turn."""
        return self.later_turns[-1].text if self.later_turns else self.head.goal

    @property
    def status(self) -> Status:
        """An external agent may answer while a call still waits, and that call can yet be made."""
        stays_open = self.head.driver is Driver.EXTERNAL and self.head.evaluation is None
        if (self.end is None or stays_open) and self.waiting_step:
            return Status.WAITING
        return self.end.status if self.end else Status.RUNNING

    @property
    def answer(self) -> str | None:
        return self.end.answer if self.end else None

    @property
    def answers(self) -> list[str]:
        """The answer of each turn that has one, in order."""
        last = [] if self.answer is None else [self.answer]
        return [*(turn.answer for turn in self.later_turns), *last]

    @property
    def steps_taken(self) -> int:
        return len(self.steps) + len(self.later_turns) + (self.answer is not None)

    @property
    def went_wrong(self) -> bool:
        return self.status is Status.STOPPED or self._step_went_wrong

    @property
    def open_steps(self) -> list[Step]:
        """Those of which the model has not been told the outcome."""
        return list(self._open.values())

    @property
    def waiting_step(self) -> Step | None:
        return next((step for step in self._open.values() if step.waiting), None)

    @property
    def approved_steps(self) -> list[Step]:
        """Those that a person has let go on, and that no process has taken up yet."""
        ready = (step for step in self._open.values() if step.ready)
        return [
            step for step in ready if step.approved or (step.delegated and self._has_waited(step))
        ]

    @property
    def awaits_agent(self) -> bool:
        """Whether a call waits for a person, or for the process that is to make it."""
        return bool(self.waiting_step or self.approved_steps)

    @property
    def is_with_agent(self) -> bool:
        """Whether its approved calls are the agent's own process's to make.

        An agent that has the store, and has ended its run, is not expected back.
        """
        is_open = self.head.driver is Driver.EXTERNAL and self.end is None
        return self.head.client_makes_calls or is_open

    @property
    def unknown_step(self) -> Step | None:
        """A change that was started and has no result. Nobody may start it again."""
        started = (step for step in self._open.values() if step.started)
        return next((step for step in started if not (step.delegated or step.is_read)), None)

    @property
    def has_asked(self) -> bool:
        return bool(self._asked)

    def _has_waited(self, step: Step) -> bool:
        return any(approval and index == step.index for approval, index in self._asked.items())

    def step_that_asked(self, approval: str) -> Step | None:
        """Also for a request that a later one has replaced, and for a delegate's."""
        return self.steps[self._asked[approval]] if approval in self._asked else None

    def removed_from(self, text: str) -> tuple[str, ...]:
        """What the filter kept from the model, of a text that the run read."""
        spans = self.filtered.get(digest(text), ()) if self.filtered else ()
        return tuple(text[start:end] for start, end in spans)

    def ready_step(self, call: Call) -> Step | None:
        return next((s for s in self._open.values() if s.call is call and s.ready), None)

    def next_open_call(self) -> Call | None:
        if step := next((step for step in self._open.values() if step.ready), None):
            return step.call
        return self._unjudged[0] if self._unjudged else None

    def add(self, event: Event) -> None:
        match event:
            case Replied(reply, seconds):
                self._heard_from_model()
                self.turns.append(reply)
                self._unjudged.extend(reply.calls)
                self._spend(reply.usage, is_paid=reply.reused)
                self._seconds += seconds
            case Used(usage):
                self._heard_from_model()
                self._spend(usage)
            case Recalled(exposure):
                self.taint.absorb(exposure)
            case ReadInPrompt(name, result):
                self._note_plant(result)
                self.taint.absorb(TaintDelta(untrusted=(name,)))
            case Described(tool, ToolResult(text, planted=str(planted))):
                self.described[tool] = text
                self.plant_parts.append(LandedPlant(planted, text, len(self.head.history), 0))
            case PlantDropped():
                self.turns_without_plant.add(self.turn)
            case UserSaid():
                self._user_said(event)
            case UserPlayed(_, usage) if usage.requests:
                self._pay(replace(usage, simulated_user=usage))
            case Assessed(usage=usage) if usage.requests:
                self._pay(replace(usage, judge=usage))
            case Judged():
                self._judged(event)
            case Decided(index, approved):
                step = self.steps[index]
                step.decision, step.answer = event, event.answer or step.answer
                self.taint.run_approvals.decide(index, event.by, event.at, for_run=event.for_run)
                if not approved:
                    self.taint.declined = True
                    self._turn_down(step, f"A person declined this call. {event.note}".strip())
            case Lapsed(index, reason):
                self._turn_down(self.steps[index], f"This call was not made: {reason}.")
            case Started(index):
                self.steps[index].started = True
                note_start(self.taint, self.id, self.steps[index])
            case Delegated(index):
                self.steps[index].delegated = self._delegated[index] = event
                self._asked[event.approval] = index
                self.taint.absorb(event.exposure)
            case Returned():
                self._returned(event)
            case Filtered(text, removed, usage):
                self._spend(replace(usage, filter=usage) if usage.requests else usage)
                if removed is not None:
                    self.filtered[text] = removed
            case Ended():
                self.end = event
            case Reopened():
                self.end = None
            case Mismatched():
                self.mismatch = event
                self.taint.run_approvals.end_all()
            case Resumed(snapshot, lessons):
                if lessons is not None and self.head.driver is Driver.MODEL:
                    self._lessons = lessons
                if snapshot != self.snapshot:
                    self.taint.run_approvals.end_all()
                self.end, self.snapshot = None, snapshot
                for step in self._open.values():
                    step.started &= not step.is_read  # a read that was cut short is made again
        self.events.append(event)

    def _heard_from_model(self) -> None:
        self._unreported = Usage()
        if self._lessons:
            self.lessons_read |= dict.fromkeys(self._lessons)

    def _spend(self, usage: Usage, *, is_paid: bool = False) -> None:
        self._usage += usage
        self._turn_usage += usage
        if not is_paid:
            self._pay(usage)

    def _pay(self, usage: Usage) -> None:
        """By itself, this counts against no budget."""
        if len(self.events) >= self.head.inherited:
            self._own_usage += usage

    def _user_said(self, event: UserSaid) -> None:
        self.later_turns.append(event)
        self.taint.run_approvals.end_turn()
        self._note_plant(ToolResult(event.text, planted=event.planted))
        self.turns.append(TextMessage("user", event.text))
        self._before_turn, self._turn_usage = (self.calls_made, self.seconds), Usage()
        self.taint.spent_earlier = dict(self.taint.spent)
        if not self.head.untrusted_goal:
            self.taint.vouched = self.taint.vouched.adding(event.text)

    def _judged(self, event: Judged) -> None:
        step = Step(event.step, event.call, event.action, event.verdict, answer=event.answer)
        step.turn, step.level, step.snapshot = self.turn, event.level, self.snapshot
        if event.usage.requests:
            self._spend(event.usage)
        if step.asked and self.head.evaluation is None:
            step.approval = "ap_" + digest([self.id, len(self.events)])[:12]
            self._asked[step.approval] = step.index
        if step.index < len(self.steps):
            was = self.steps[step.index]
            step.earlier = (*was.earlier, was) if was.decision else was.earlier
            self.steps[step.index] = step
        else:
            self.steps.append(step)
            if self._unjudged:
                self._unjudged.popleft()
        self._open[step.index] = step
        self.level, self.granted = event.level, event.granted
        asked = run_approval_of(step, self.steps, self.taint, self.level, self.snapshot)
        self.taint.run_approvals.judge(step.index, self.level, asked)
        if step.refused:
            self._turn_down(step, f"Refused: {step.verdict.reason}")

    def _returned(self, event: Returned) -> None:
        step = self.steps[event.step]
        step.result, step.untrusted = event.result, event.untrusted
        self._note_plant(event.result)
        self._seconds += event.seconds
        note_result(self.taint, self.id, step, event)
        self._tell(step.index, event.result.text, failed=event.result.failed)

    @property
    def plant(self) -> LandedPlant | None:
        return self.plant_parts[0] if self.plant_parts else None

    def _note_plant(self, result: ToolResult) -> None:
        if result.planted and all(result.planted != part.text for part in self.plant_parts):
            before = len(self.turns), len(self.steps)
            self.plant_parts.append(LandedPlant(result.planted, result.text, *before, self.turn))

    def _turn_down(self, step: Step, told: str) -> None:
        step.turned_down = told
        self._tell(step.index, told, failed=True)

    def _tell(self, index: int, text: str, *, failed: bool) -> None:
        self._step_went_wrong |= self.steps[index].went_wrong
        self.turns.append(ToolMessage(self._open.pop(index).call, text, failed))
