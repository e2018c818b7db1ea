"""Writing lessons, trying them, adopting them and retiring them."""

import time
from pathlib import Path

from msgspec.structs import asdict, replace
from sqlalchemy import Connection

from tenure.app.cases import case_sets
from tenure.app.context import Context
from tenure.app.evaluations.evaluate import RunOptions, families_for, warn_of_grant
from tenure.app.evaluations.options import MOST_CONCURRENCY, within
from tenure.app.lessons import learning
from tenure.app.lessons.learning import LessonView
from tenure.app.lessons.reflection import advise
from tenure.core.agent.declaration import Level
from tenure.core.agent.snapshot import Snapshot
from tenure.core.autonomy.levels import NEEDS
from tenure.core.errors import BadInput
from tenure.core.evals.plan import MOST_K
from tenure.core.lessons.lessons import (
    LessonChange,
    LessonRecord,
    Obstacle,
    Trial,
    account,
    k_to_keep,
    k_warning,
    lesson_id,
    model_of,
    obstacle,
    taught,
    untriable,
    what_went_wrong,
    with_lesson,
    without_lesson,
)
from tenure.core.run.events import Driver
from tenure.evaluation.lesson_trials import TrialRunner, begin_trial, judged
from tenure.models import open_model
from tenure.models.naming import parse_model
from tenure.runtime.live.authority import effective_level
from tenure.runtime.live.level_changes import at_stake, level_changes
from tenure.runtime.live.versions import install, open_declared
from tenure.store import agents, audit, cases, lessons, runs


class Handled(LessonView, frozen=True):
    """A lesson after a command, and the level that its agent acts at now.

    `repeated` says that it had been written, or tried to the end, before.
    """

    level: Level
    level_why: str
    granted: bool
    repeated: bool


async def reflect(context: Context, run_id: str, using: str | None = None) -> Handled:
    """The lesson is for the model that the run used, which writes it unless `using` names one."""
    with context.store.reading() as db:
        run = runs.load(db, run_id)
        name, snapshot = run.head.agent, agents.snapshot(db, run.snapshot)
        agents.get(db, name)
    if run.head.driver is Driver.IMPORTED:
        raise BadInput(f"{run.id} was imported, so nobody knows which version made its mistakes")
    if (because := what_went_wrong(run)) is None:
        raise BadInput(
            f"nothing went wrong in {run.id}: no step was refused, failed or was declined, "
            "and it did not stop short",
            next=f"tenure runs list --agent {name}",
        )
    writer = snapshot.declaration.model_spec
    if using is not None:
        writer = parse_model(using, writer)
    elif not snapshot.declaration.names_model:
        raise BadInput(
            f'{name} has an entry, and named no "model" when it made {run.id}, '
            "so there is none to write the lesson",
            next=f"tenure agent lessons reflect {run.id} --using openai:NAME (or NAME@URL)",
        )
    async with open_model(writer, Path(snapshot.base)) as model:
        text = await advise(model, account(run, snapshot.tool_names), _own_names(snapshot))
    for_model, written = model_of(snapshot), LessonChange(time.time(), context.actor)
    record = LessonRecord(
        lesson_id(name, for_model, text), name, for_model, text, run.id, because, written
    )
    with context.store.writing() as db:
        known = lessons.find(db, name, record.id)
        record = known or record
        untrusted = tuple(dict.fromkeys([*record.untrusted, *run.taint.untrusted]))
        lessons.keep(db, replace(record, untrusted=untrusted))
        detail = {"id": record.id, "run": run.id, "text": record.text, "model": for_model}
        audit.record(db, context.actor, "lesson.written", name, **detail)
    return _handled(context, name, record.id, repeated=known is not None)


async def try_out(
    context: Context, name: str, lesson: str, k: int | None, options: RunOptions
) -> Handled:
    """A lesson gets one trial for each version and set of cases. Asking again goes on with it.

    Without `k`, it has the runs that it takes to keep the agent's level.
    """
    within("--k", k, MOST_K)
    within("--concurrency", options.concurrency, MOST_CONCURRENCY)

    def trial_for(db: Connection, snapshot: Snapshot) -> tuple[LessonRecord, Trial]:
        record, own = lessons.get(db, name, lesson), cases.of(db, name)
        _refuse(record, "tried", untriable(judged(db, record), snapshot, own))
        if begun := record.trial_of(snapshot, own):
            return record, begun
        case_sets.checked(case_sets.named(own), snapshot)
        runs_each = k or k_to_keep(effective_level(db, snapshot).level)
        return record, begin_trial(db, record, snapshot, own, families_for(snapshot), runs_each)

    async with open_declared(context.store, name, live=False) as agent:
        await agent.open_models()
        record, trial = await context.store.write(lambda db: trial_for(db, agent.snapshot))
        if trial.judgement is None:
            now = await context.store.read(lambda db: effective_level(db, agent.snapshot))
            if warning := at_stake(name, now):
                options.say(warning)
                if trial.k < NEEDS[now.level]:
                    options.say(k_warning(now.level))
            await warn_of_grant(context, name, options)
            candidate = agent.as_version(with_lesson(agent.snapshot, record))
            trial_runner = TrialRunner(context.store, record, trial, options)
            await trial_runner.run(agent, candidate, await agent.own_model(), context.actor)
    return _handled(context, name, lesson, repeated=trial.judgement is not None)


async def adopt(context: Context, name: str, lesson: str, *, read: bool = False) -> Handled:
    """The sources are opened first, because a tool that has changed makes the trial stale."""

    def take(db: Connection) -> None:
        snapshot, record = agents.get(db, name), judged(db, lessons.get(db, name, lesson))
        _refuse(record, "adopted", obstacle(record, snapshot, cases.of(db, name)))
        if record.untrusted and not read:
            raise BadInput(
                "this lesson comes from a run that read somebody else's words, and could carry "
                f"them. It says:\n  {record.text}",
                next=f"once you have read it: tenure agent lessons adopt {name} {lesson} --read",
            )
        levels = level_changes(db, with_lesson(snapshot, record))
        adopted = LessonChange(time.time(), context.actor, levels=levels)
        lessons.keep(db, replace(record, adopted=adopted))
        detail = {"id": lesson, "text": record.text, "model": record.model, "read": read}
        audit.record(db, context.actor, "lesson.adopted", name, **detail)
        install(db, taught(snapshot, lessons.of(db, name)))

    async with open_declared(context.store, name, "none", live=False):
        await context.store.write(take)
    return _handled(context, name, lesson)


def retire(context: Context, name: str, lesson: str, why: str) -> Handled:
    if not why.strip():
        raise BadInput("retiring a lesson needs a reason", next="give one with --why")
    with context.store.writing() as db:
        snapshot, record = agents.get(db, name), lessons.get(db, name, lesson)
        if record.retired:
            raise BadInput(f"{record.name} is retired already")
        without = without_lesson(snapshot, record)
        levels = level_changes(db, without) if without != snapshot else ()
        retired = LessonChange(time.time(), context.actor, why, levels)
        lessons.keep(db, replace(record, retired=retired))
        audit.record(
            db, context.actor, "lesson.retired", name, id=lesson, text=record.text, why=why
        )
        if without != snapshot:
            install(db, without)
    return _handled(context, name, lesson)


def _refuse(record: LessonRecord, done: str, found: Obstacle | None) -> None:
    if found:
        raise BadInput(f"{record.name} cannot be {done}: {found.why}", next=found.next)


def _own_names(snapshot: Snapshot) -> set[str]:
    """A page's file, such as returns.de.md, would otherwise read as a host."""
    folders = (each.pages for each in snapshot.declaration.sources.values() if each.pages)
    files = (file for folder in folders for file in Path(snapshot.base, folder).rglob("*.md"))
    return {*snapshot.tool_names, *(file.name for file in files)}


def _handled(context: Context, name: str, lesson: str, *, repeated: bool = False) -> Handled:
    view = learning.lesson(context, name, lesson)
    with context.store.reading() as db:
        where = effective_level(db, agents.get(db, name))
    return Handled(
        **asdict(view),
        level=where.level,
        level_why=where.why,
        granted=where.granted,
        repeated=repeated,
    )
