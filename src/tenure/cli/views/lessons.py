"""Lessons, their trials, and the weekly figures."""

from collections.abc import Sequence

from tenure.app.lessons.learning import Learning, LessonView, TrialView, Week
from tenure.app.lessons.lifecycle import Handled
from tenure.cli.views.parts import (
    Lines,
    field,
    line,
    moment,
    next_move,
    quoted,
    ruling,
    table,
    word,
)
from tenure.core.autonomy.level_changes import LevelChange
from tenure.core.evals.arms import Arm
from tenure.core.lessons.lessons import LessonState
from tenure.core.lessons.trials import Ruling
from tenure.core.wording import counted

_WEEKS_SHOWN = 12
_COLOURS: dict[str, str] = {
    Ruling.HELPED: "green",
    Ruling.WORSE: "red",
    LessonState.ADOPTED: "green",
}


def handled(lesson: Handled) -> Lines:
    yield from _lesson(lesson)
    yield field("level", f"{lesson.agent} acts at ", word(lesson.level), f": {lesson.level_why}")
    if lesson.repeated:
        yield line("  This was on record already, and it stands.")
    yield from _next(lesson)
    last = lesson.retired or lesson.adopted
    for each in last.levels if last else ():
        if each.drops:
            yield next_move(f"tenure eval run {each.agent} --k {each.k_to_regain}", "Earn it back")


def learning(found: Learning) -> Lines:
    if found.weeks:
        headings = ("week of", "live runs", "went wrong", "steps a run", "cost a run")
        yield table(headings, map(_week, found.weeks[-_WEEKS_SHOWN:]))
    else:
        yield line(f"{found.agent} has no live runs yet.")
    for lesson in found.lessons:
        yield line()
        yield from _lesson(lesson)
        yield from _next(lesson)
    if not found.lessons:
        yield line()
        yield line("No lessons yet. One is written from a run that went wrong.")
        yield next_move("tenure agent lessons reflect RUN")


def _week(week: Week) -> tuple[str, ...]:
    cost = "unknown" if week.cost is None else f"${week.cost:.4f}" if week.cost else "free"
    wrong = f"{week.went_wrong:,} ({week.went_wrong / week.runs:.0%})"
    return str(week.start), f"{week.runs:,}", wrong, f"{week.steps:.1f}", cost


def _lesson(lesson: LessonView) -> Lines:
    idle = ", which is not its model now" if lesson.state is LessonState.ADOPTED else ""
    model = f" for {lesson.model}{'' if lesson.in_use else idle}"
    yield line((lesson.id, "bold"), ", ", ruling(lesson.state, _COLOURS), model)
    yield from quoted(lesson.text, indent=2)
    yield field("from", f"{lesson.run}: {lesson.because}")
    if lesson.needs_read:
        yield field("", "that run read somebody else's words")
    if lesson.trial:
        yield from _trial(lesson.trial, lesson.trials)
    if lesson.since_trial:
        yield line((f"  Since its trial began, {lesson.since_trial.told()}.", "yellow"))
    if lesson.adopted:
        yield field("adopted", f"{moment(lesson.adopted.at)} by {lesson.adopted.by}")
        yield from (field("", (each.told(), _style(each))) for each in lesson.adopted.levels)
        wrong = f", of which {lesson.went_wrong:,} went wrong" if lesson.runs else ""
        yield field("read by", counted(lesson.runs, "live run"), wrong)
    if retired := lesson.retired:
        yield field("retired", f"{moment(retired.at)} by {retired.by}: {retired.why}")
        yield from (field("", (each.told(), _style(each))) for each in retired.levels)
    yield from _outlook("adopt", lesson.if_adopted)
    yield from _outlook("retire", lesson.if_retired)


def _outlook(verb: str, changes: Sequence[LevelChange]) -> Lines:
    for each in changes:
        yield line((f"  If you {verb} it, {each.foretold()}.", _style(each)))


def _style(change: LevelChange) -> str:
    return "yellow" if change.costs else ""


def _trial(trial: TrialView, trials: int) -> Lines:
    notes = (" (stale)" if trial.stale else "", f" (one of {trials} trials)" if trials > 1 else "")
    yield field("trial", ruling(trial.status, _COLOURS), *notes, f": {trial.why}")
    yield field("without", _arm(trial, trial.baseline))
    if trial.candidate:
        yield field("with", _arm(trial, trial.candidate))
    if trial.won or trial.lost:
        yield field("pairs", f"{trial.won} passed only with it, {trial.lost} only without it")
    yield from (field("fault", fault) for fault in trial.faults[:3])


def _arm(trial: TrialView, arm: Arm) -> str:
    return (
        f"pass^{trial.k} {arm.passed} of {trial.cases}, "
        f"{arm.runs_passed} of {trial.cases * trial.k} runs, {arm.steered} steered "
        f"({arm.evaluation})"
    )


def _next(lesson: LessonView) -> Lines:
    if lesson.obstacle and lesson.trial:
        yield line(f"  It cannot be adopted: {lesson.obstacle}.")
    if lesson.next:
        yield next_move(lesson.next)
