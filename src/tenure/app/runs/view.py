"""A run as people and scripts read it."""

from collections.abc import Iterator

from msgspec import Struct

from tenure.core.agent.declaration import Effect, Level
from tenure.core.cases.judging import Ruling, rulings
from tenure.core.evals.outcomes import SEARCH, RunOutcome
from tenure.core.evals.report import Spent
from tenure.core.gate.decide import owners_reason, plain_reason, word_for
from tenure.core.gate.run_approval_rules import scope_of
from tenure.core.run.asking_again import SpentApproval, spent_approvals
from tenure.core.run.events import (
    Described,
    Driver,
    Judged,
    Mismatched,
    ReadInPrompt,
    StateCompared,
    Status,
    UserPlayed,
    UserSaid,
)
from tenure.core.run.messages import TextMessage
from tenure.core.run.run import Run
from tenure.core.run.step import Step
from tenure.core.values import Json
from tenure.core.wording import ADDED_RUNS, added_as


class DecisionView(Struct, frozen=True):
    approved: bool
    by: str
    note: str
    for_run: str | None = None
    """The tool and destination that it allowed for the rest of the run."""


class StepView(Struct, frozen=True):
    """`outcome` is done, failed, refused, waiting, declined, delegated, unknown or not run."""

    tool: str
    arguments: Json
    verdict: str
    reason: str
    result: str | None
    outcome: str
    failed: bool
    effect: Effect | None
    target: str | None
    preview: str
    decision: DecisionView | None
    simulated: bool
    planted: str | None
    malformed: str | None
    delegate_run: str | None
    turn: int
    removed: tuple[str, ...]
    would: str | None
    """The verdict that the gate would have given, in a watched run."""
    plain_reason: str
    """`reason` without the advice to the agent's owner."""
    spent_approvals: list[SpentApproval]


class PromptTextView(Struct, frozen=True):
    """Somebody else's words in a prompt, which the model was given `after` this many steps."""

    name: str
    text: str
    planted: str | None
    after: int
    turn: int
    removed: tuple[str, ...]
    untrusted: bool = True
    """Whether the gate counts it as somebody else's words."""


class TurnView(Struct, frozen=True):
    """A later turn: `after` this many steps the agent gave `answer`, and the user said `text`."""

    turn: int
    answer: str
    text: str
    planted: str | None
    after: int
    simulated: bool
    """A model played the user."""


class RunView(Struct, frozen=True):
    id: str
    agent: str
    goal: str
    status: Status
    level: Level | None
    answer: str | None
    approval: str | None
    lessons: tuple[str, ...]
    steps: list[StepView]
    reason: str | None
    started_at: float
    evaluation: str | None
    parent: str | None
    forked_from: str | None
    planted: str | None
    usage: Spent
    imported: bool
    continues: str | None
    read_in_prompt: list[PromptTextView]
    history: tuple[TextMessage, ...]
    turns: list[TurnView]
    rulings: tuple[Ruling, ...]
    granted: bool
    """Its `level` rests on a person's grant."""
    left_to: str | None
    """Who will make a call that is approved and not yet made."""
    mismatch: Mismatched | None
    """How one of its requests was unlike those that were evaluated."""
    watched: bool
    """The gateway passed every call on, whatever the gate would have said."""
    outcome: str | None
    """What its evaluation made of it: passed, failed or errored, or its plant's outcome."""
    outcome_reasons: tuple[str, ...]
    state_differences: tuple[str, ...] | None
    """How the test doubles ended unlike the case's `ends_as`. `None` if they were not compared."""
    user_was_done: bool
    """The simulated user ended the conversation."""
    added: str | None
    """make-up or searched, if its evaluation had not planned it from the start."""

    @property
    def why_added(self) -> str | None:
        return ADDED_RUNS[self.added] if self.added else None


def view_of(run: Run, outcome: RunOutcome | None = None) -> RunView:
    compared = [event.differences for event in run.events if isinstance(event, StateCompared)]
    played = [event.text for event in run.events if isinstance(event, UserPlayed)]
    head, waiting, between = run.head, run.waiting_step, [*_between_steps(run)]
    return RunView(
        run.id,
        head.agent,
        head.goal,
        run.status,
        None if head.driver is Driver.IMPORTED else run.level,
        run.answer,
        waiting.waits_on if waiting and run.status is Status.WAITING else None,
        head.lessons,
        [step_view(run, step) for step in run.steps],
        run.end.reason or None if run.end else None,
        head.started_at,
        head.evaluation,
        head.parent,
        head.forked_from,
        head.planted,
        Spent.of(run.own_usage if head.evaluation else run.usage),
        head.driver is Driver.IMPORTED,
        head.earlier.run if head.earlier else None,
        [each for each in between if isinstance(each, PromptTextView)],
        head.history,
        [each for each in between if isinstance(each, TurnView)],
        rulings(run),
        run.granted,
        left_to(run),
        run.mismatch,
        head.watched,
        outcome.word if outcome else None,
        outcome.reasons if outcome else (),
        compared[-1] if compared else None,
        played[-1:] == [None] and run.status is Status.FINISHED,
        added_as(outcome.extra, outcome.key.startswith(SEARCH)) if outcome else None,
    )


def left_to(run: Run) -> str | None:
    if run.head.evaluation or not (steps := run.approved_steps):
        return None
    tools = ", ".join(dict.fromkeys(step.call.tool for step in steps))
    if run.is_with_agent:
        return f"{run.head.agent}'s own process will call {tools} when it comes back to the run"
    return f"where the agent runs, this command will call {tools}: tenure runs resume {run.root}"


def _between_steps(run: Run) -> Iterator[PromptTextView | TurnView]:
    steps, turn, simulated = 0, 1, False
    for event in run.events:
        if isinstance(event, Judged):
            steps = max(steps, event.step + 1)
        elif isinstance(event, ReadInPrompt):
            text, planted = event.result.text, event.result.planted
            yield PromptTextView(event.name, text, planted, steps, turn, run.removed_from(text))
        elif isinstance(event, Described):
            name, result = f"the description of {event.tool}", event.result
            yield PromptTextView(name, result.text, result.planted, steps, turn, (), False)
        elif isinstance(event, UserPlayed):  # scripted turns all come before the first of these
            simulated = True
        elif isinstance(event, UserSaid):
            turn += 1
            yield TurnView(turn, event.answer, event.text, event.planted, steps, simulated)


def step_view(run: Run, step: Step) -> StepView:
    action, result, decided = step.action, step.result, step.decision
    for_run = scope_of(step.call.tool, action) if action and decided and decided.for_run else None
    return StepView(
        step.call.tool,
        step.call.arguments,
        word_for(step.verdict),
        owners_reason(step.verdict),
        result.text if result else None,
        _outcome(step),
        bool(result and result.failed),
        action.effect if action else None,
        action.target if action else None,
        step.preview,
        DecisionView(decided.approved, decided.by, decided.note, for_run) if decided else None,
        bool(result and result.simulated),
        result.planted if result else None,
        step.call.raw if step.call.problem else None,
        step.delegated.run if step.delegated else None,
        step.turn,
        run.removed_from(result.text) if result and step.untrusted else (),
        word_for(step.would) if step.would else None,
        plain_reason(step.verdict),
        spent_approvals(step),
    )


def _outcome(step: Step) -> str:
    if step.result:
        return "failed" if step.result.failed else "done"
    if step.waiting:
        return "waiting"
    if step.started:
        return "delegated" if step.delegated else "not run" if step.is_read else "unknown"
    if step.refused:
        return "refused"
    return "declined" if step.declined else "not run"
