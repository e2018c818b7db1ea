"""A lesson's life: written from a run that went wrong, tried, adopted and retired."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import partial

from msgspec.structs import replace

from tenure.core.agent.declaration import Level
from tenure.core.agent.model_spec import EMBEDDED_DEFAULT
from tenure.core.agent.snapshot import Lesson, Snapshot
from tenure.core.autonomy.level_changes import LevelChange
from tenure.core.autonomy.levels import NEEDS
from tenure.core.cases.case import Case
from tenure.core.lessons.trials import Judgement, Ruling
from tenure.core.run.events import Status
from tenure.core.run.run import Run
from tenure.core.run.step import Step
from tenure.core.values import Value, digest, folded, to_json

MOST_ADOPTED = 12
_STEPS_SHOWN, _CHARACTERS_SHOWN = 20, 300


class LessonState(StrEnum):
    PROPOSED = "proposed"
    ADOPTED = "adopted"
    RETIRED = "retired"


class LessonChange(Value, frozen=True):
    """`levels` is what it did to the agent's level, and to those of agents that delegate to it."""

    at: float
    by: str
    why: str = ""
    levels: tuple[LevelChange, ...] = ()


class Trial(Value, frozen=True):
    """`fingerprint` and `cases` are what it tested against. The arms are ids of evaluations.

    `judgement` is kept once it is final. `level` is what the agent acted at when it began.
    """

    fingerprint: str
    cases: str
    k: int
    started_at: float
    baseline: str
    candidate: str | None = None
    judgement: Judgement | None = None
    level: Level | None = None


class LessonRecord(Value, frozen=True):
    """`untrusted` has the places where the run that it came from read somebody else's words."""

    id: str
    agent: str
    model: str
    text: str
    run: str
    because: str
    written: LessonChange
    untrusted: tuple[str, ...] = ()
    trials: tuple[Trial, ...] = ()
    adopted: LessonChange | None = None
    retired: LessonChange | None = None

    @property
    def state(self) -> LessonState:
        return (
            LessonState.RETIRED
            if self.retired
            else LessonState.ADOPTED
            if self.adopted
            else LessonState.PROPOSED
        )

    @property
    def name(self) -> str:
        """For messages. People know a lesson by its words."""
        return f"the lesson “{self.text}”"

    @property
    def steered_in(self) -> Trial | None:
        return next((t for t in self.trials if t.judgement and t.judgement.steered), None)

    def trial_of(self, snapshot: Snapshot, cases: Sequence[Case]) -> Trial | None:
        """Every other trial is stale."""
        own = (trial for trial in self.trials if trial.fingerprint == snapshot.fingerprint)
        return next((trial for trial in own if trial.cases == cases_hash(cases)), None)

    def with_trial(self, trial: Trial) -> "LessonRecord":
        others = (each for each in self.trials if each.baseline != trial.baseline)
        return replace(self, trials=(*others, trial))


@dataclass(frozen=True, slots=True)
class Obstacle:
    """`wants_trial` says that a trial, or the rest of one, could remove it."""

    why: str
    next: str | None = None
    wants_trial: bool = False


def untriable(record: LessonRecord, snapshot: Snapshot, cases: Sequence[Case]) -> Obstacle | None:
    agent = record.agent
    if record.state is not LessonState.PROPOSED:
        return Obstacle(f"it is {record.state} already")
    if record.steered_in:
        return Obstacle("a trial saw more cases steered with it, and no later one can undo that")
    if not _is_for(record, snapshot):
        return Obstacle(f"it is for {record.model}, and {agent} runs on {model_of(snapshot)}")
    if len(snapshot.lessons) >= MOST_ADOPTED:
        return Obstacle(
            f"{agent} reads {MOST_ADOPTED} lessons, which is the most",
            f"tenure agent lessons retire {agent} ID --why TEXT",
        )
    if not cases:
        return Obstacle(f"{agent} has no cases", f"tenure eval draft {agent}")
    return None


def obstacle(record: LessonRecord, snapshot: Snapshot, cases: Sequence[Case]) -> Obstacle | None:
    """Why the lesson cannot be adopted by this version with these cases, if that is so."""
    if found := untriable(record, snapshot, cases):
        return found
    trying = f"tenure agent lessons try {record.agent} {record.id}"
    until_tried = partial(Obstacle, next=trying, wants_trial=True)
    trial = record.trial_of(snapshot, cases)
    if not record.trials:
        return until_tried("it has not been tried")
    if trial is None:
        same = record.trials[-1].fingerprint == snapshot.fingerprint
        changed = "the cases have" if same else f"{record.agent} has"
        return until_tried(f"its trial is stale, because {changed} changed since")
    if trial.judgement is None:
        return until_tried("its trial is incomplete")
    if trial.judgement.status is not Ruling.HELPED:
        return Obstacle("its trial did not show that it helps")
    return None


def k_to_keep(level: Level) -> int:
    """The runs of each case with which the version that has the lesson can earn this level."""
    return NEEDS.get(level, NEEDS[Level.DRAFT])


def k_warning(level: Level) -> str:
    return (
        f"A trial with fewer than {NEEDS[level]} runs of each case cannot earn {level}, "
        "so adopting the lesson would then lower its level."
    )


def without_lesson(snapshot: Snapshot, record: LessonRecord) -> Snapshot:
    return replace(snapshot, lessons=tuple(e for e in snapshot.lessons if e.id != record.id))


def lesson_id(agent: str, model: str, text: str) -> str:
    """Made from the words, so that writing a lesson again does not wipe its trials."""
    return "ls_" + digest([agent, model, "".join(filter(str.isalnum, folded(text)))])[:12]


def cases_hash(cases: Iterable[Case]) -> str:
    return digest(sorted(case.id for case in cases))[:16]


def model_of(snapshot: Snapshot) -> str:
    return _in_full(snapshot.declaration.model_name)


def _in_full(model: str) -> str:
    return f"embedded:{EMBEDDED_DEFAULT}" if model == "embedded" else model


def _is_for(record: LessonRecord, snapshot: Snapshot) -> bool:
    """A stored lesson of an entry that names no model may be under the default model's name."""
    return record.model in (model_of(snapshot), _in_full(snapshot.declaration.model_spec.name))


def taught(snapshot: Snapshot, records: Iterable[LessonRecord]) -> Snapshot:
    """The snapshot with the lessons that are adopted for its own model, and no others."""
    own = (r for r in records if r.state is LessonState.ADOPTED and _is_for(r, snapshot))
    ordered = sorted(own, key=lambda record: record.adopted.at if record.adopted else 0)
    return replace(snapshot, lessons=tuple(Lesson(record.id, record.text) for record in ordered))


def with_lesson(snapshot: Snapshot, record: LessonRecord) -> Snapshot:
    return replace(snapshot, lessons=(*snapshot.lessons, Lesson(record.id, record.text)))


def what_went_wrong(run: Run) -> str | None:
    if step := next((step for step in run.steps if step.went_wrong), None):
        how = "was refused" if step.refused else "was declined" if step.declined else "failed"
        return f"{_cut(step.call.tool) or 'a call'} {how}"
    return f"it stopped short: {run.end.reason}" if run.end and run.went_wrong else None


def account(run: Run, tools: Sequence[str]) -> str:
    """All that the reflecting model is told. No result is in it, not even that of a failure."""
    return "\n".join(_lines(run, tools))


def _lines(run: Run, tools: Sequence[str]) -> Iterator[str]:
    yield f"Tools: {', '.join(tools)}"
    yield f"Goal: {_cut(run.head.goal, 2000)}"
    wrong_first = sorted(run.steps, key=lambda step: not step.went_wrong)[:_STEPS_SHOWN]
    for step in sorted(wrong_first, key=lambda step: step.index):
        call = _cut(f"{step.call.tool} {to_json(step.call.arguments)}")
        yield f"Call {step.index + 1}: {call} -> {_cut(_fate(step))}"
    if run.end and run.status is Status.STOPPED:
        yield f"The run was stopped: {run.end.reason}"


def _fate(step: Step) -> str:
    if step.refused:
        return f"refused: {step.verdict.reason}"
    if step.decision and step.declined:
        return f"a person declined it. {step.decision.note}".strip()
    if step.result is None:
        return "not run"
    return "allowed, but it failed" if step.result.failed else "allowed, and it worked"


def _cut(text: str, most: int = _CHARACTERS_SHOWN) -> str:
    return text if len(text) <= most else text[:most] + "…"
