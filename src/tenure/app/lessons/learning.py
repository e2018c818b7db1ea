"""What an agent is learning: its live runs week by week, and how each lesson has done."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, date, datetime

from msgspec import Struct
from sqlalchemy import Connection

from tenure.app.context import Context
from tenure.core.agent.snapshot import Snapshot
from tenure.core.autonomy.level_changes import LevelChange
from tenure.core.cases.case import Case
from tenure.core.evals.arms import Arm
from tenure.core.lessons.lessons import (
    LessonChange,
    LessonRecord,
    LessonState,
    Trial,
    k_to_keep,
    k_warning,
    model_of,
    obstacle,
    with_lesson,
    without_lesson,
)
from tenure.core.lessons.trials import Ruling
from tenure.evaluation.lesson_trials import judged, judgement_of
from tenure.runtime.live.authority import EffectiveLevel, effective_level
from tenure.runtime.live.level_changes import at_stake, level_changes
from tenure.store import agents, cases, lessons
from tenure.store.lessons import Group


class Week(Struct, frozen=True):
    """`steps` and `cost` are for one run, on average. One unknown cost makes the week's unknown."""

    start: date
    runs: int
    went_wrong: int
    steps: float
    cost: float | None


class TrialView(Struct, frozen=True):
    """`stale` says that the agent or its cases are no longer what the trial tested against."""

    status: Ruling
    why: str
    k: int
    started_at: float
    stale: bool
    cases: int
    baseline: Arm
    candidate: Arm | None
    won: int
    lost: int
    faults: list[str]


class LessonView(Struct, frozen=True):
    """`runs` are the live runs that read it. `obstacle` is why a proposed one cannot be adopted.

    `if_adopted` and `if_retired` are what that would do to levels now. It can be tried if it has
    `try_k`: the k of the trial that it has begun, or else the k that keeps the agent's level.
    `since_trial` is a drop of the version in use since its trial began, as its own runs can cause.
    """

    id: str
    agent: str
    text: str
    state: LessonState
    model: str
    in_use: bool
    run: str
    because: str
    needs_read: bool
    written: LessonChange
    adopted: LessonChange | None
    retired: LessonChange | None
    trial: TrialView | None
    trials: int
    obstacle: str | None
    next: str | None
    runs: int
    went_wrong: int
    try_k: int | None
    if_adopted: tuple[LevelChange, ...]
    if_retired: tuple[LevelChange, ...]
    since_trial: LevelChange | None


class Learning(Struct, frozen=True):
    """Oldest first. A week without a live run is left out. `at_stake` is for any trial."""

    agent: str
    model: str
    weeks: list[Week]
    lessons: list[LessonView]
    at_stake: str | None
    k_warning: str | None


def show(context: Context, name: str) -> Learning:
    with context.store.reading() as db:
        snapshot, own_cases = agents.get(db, name), cases.of(db, name)
        groups, now = lessons.groups(db, name), effective_level(db, snapshot)
        records = lessons.of(db, name)
        views = [_lesson(db, each, snapshot, now, own_cases, groups) for each in records]
    weeks: dict[int, list[Group]] = defaultdict(list)
    for group in groups:
        weeks[group.week].append(group)
    weekly = [_week(weeks[at]) for at in sorted(weeks)]
    stake = at_stake(name, now)
    return Learning(name, model_of(snapshot), weekly, views, stake, stake and k_warning(now.level))


def lesson(context: Context, name: str, lesson_id: str) -> LessonView:
    with context.store.reading() as db:
        snapshot, record = agents.get(db, name), lessons.get(db, name, lesson_id)
        groups = lessons.groups(db, name) if record.adopted else []
        now = effective_level(db, snapshot)
        return _lesson(db, record, snapshot, now, cases.of(db, name), groups)


def _week(groups: Sequence[Group]) -> Week:
    runs = sum(group.runs for group in groups)
    costs = [group.cost for group in groups if group.cost is not None]
    return Week(
        datetime.fromtimestamp(groups[0].week, UTC).date(),
        runs,
        sum(group.went_wrong for group in groups),
        sum(group.steps for group in groups) / runs,
        sum(costs) / runs if len(costs) == len(groups) else None,
    )


def _lesson(
    db: Connection,
    record: LessonRecord,
    snapshot: Snapshot,
    now: EffectiveLevel,
    own: list[Case],
    groups: list[Group],
) -> LessonView:
    record = judged(db, record)
    current = record.trial_of(snapshot, own) if record.state is LessonState.PROPOSED else None
    trial = record.steered_in or current or next(reversed(record.trials), None)
    stale = record.state is LessonState.PROPOSED and trial is not current
    blocked = obstacle(record, snapshot, own) if record.state is LessonState.PROPOSED else None
    adopting = f"tenure agent lessons adopt {record.agent} {record.id}"
    adopting += " --read" if record.untrusted else ""
    read_by = [group for group in groups if record.id in group.lessons]
    in_use = any(each.id == record.id for each in snapshot.lessons)
    can_adopt, try_k = record.state is LessonState.PROPOSED and not blocked, None
    if blocked and blocked.wants_trial:
        try_k = current.k if current else k_to_keep(now.level)
    return LessonView(
        record.id,
        record.agent,
        record.text,
        record.state,
        record.model,
        in_use,
        record.run,
        record.because,
        bool(record.untrusted),
        record.written,
        record.adopted,
        record.retired,
        _trial(db, trial, stale) if trial else None,
        len(record.trials),
        blocked.why if blocked else None,
        blocked.next if blocked else adopting if can_adopt else None,
        sum(group.runs for group in read_by),
        sum(group.went_wrong for group in read_by),
        try_k,
        level_changes(db, with_lesson(snapshot, record)) if can_adopt else (),
        level_changes(db, without_lesson(snapshot, record)) if in_use else (),
        _drop_since(current, record.agent, now),
    )


def _drop_since(trial: Trial | None, agent: str, now: EffectiveLevel) -> LevelChange | None:
    if trial is None or trial.level is None:
        return None
    change = LevelChange(agent, trial.level, now.level, now.why)
    return change if change.drops else None


def _trial(db: Connection, trial: Trial, stale: bool) -> TrialView:
    found = judgement_of(db, trial)
    return TrialView(
        found.status,
        found.why,
        trial.k,
        trial.started_at,
        stale,
        found.cases,
        found.baseline,
        found.candidate,
        found.won,
        found.lost,
        list(found.faults),
    )
