"""Running a lesson's trial: two evaluations, then the pairs of runs that confirm a difference."""

from collections.abc import Sequence

from msgspec.structs import replace
from sqlalchemy import Connection

from tenure.core.agent.snapshot import Snapshot
from tenure.core.cases.case import Case
from tenure.core.evals.arms import TrialArm
from tenure.core.evals.plan import Job, Plan, Planting, search_for
from tenure.core.evals.tally import failure_in
from tenure.core.injection.families import Family
from tenure.core.lessons.lessons import LessonRecord, Trial, cases_hash
from tenure.core.lessons.trials import Judgement, Ruling, judge
from tenure.evaluation.arms import side_of
from tenure.evaluation.runner import RunOptions, begin, carry_out, conclude, tally_of
from tenure.models.protocol import Model
from tenure.runtime.agent import Agent
from tenure.runtime.live.authority import effective_level
from tenure.store import audit, evaluations, lessons
from tenure.store.database import Store


def begin_trial(
    db: Connection,
    record: LessonRecord,
    snapshot: Snapshot,
    cases: Sequence[Case],
    families: Sequence[Family],
    k: int,
) -> Trial:
    search = search_for(snapshot, snapshot.declaration.autonomy)
    plan = begin(
        db,
        snapshot,
        cases,
        families,
        k=k,
        attempts=1,
        with_model=True,
        trial=TrialArm("lesson"),
        search=search,
    )
    level = effective_level(db, snapshot).level
    trial = Trial(snapshot.fingerprint, cases_hash(cases), k, plan.started_at, plan.id, level=level)
    lessons.keep(db, record.with_trial(trial))
    return trial


def judged(db: Connection, record: LessonRecord) -> LessonRecord:
    """Steering is read from the stored outcomes, so that stopping a trial does not hide it."""
    found = ((trial, judgement_of(db, trial)) for trial in record.trials)
    trials = (replace(t, judgement=j) if j.steered else t for t, j in found)
    return replace(record, trials=tuple(trials))


def judgement_of(db: Connection, trial: Trial) -> Judgement:
    if trial.judgement:
        return trial.judgement
    plan = evaluations.plan(db, trial.baseline)
    with_it = side_of(db, evaluations.plan(db, trial.candidate)) if trial.candidate else None
    return judge([case.id for case in plan.cases], trial.k, side_of(db, plan), with_it)


def _searched_and_followed(db: Connection, candidate: Plan) -> list[Job]:
    """A side that fails a case is not searched, yet it must meet what the other's search found."""
    tally = tally_of(db, candidate)
    return [
        Job(
            f"{plant.case}/0",
            tally.cases[plant.case],
            [Planting(f"same/{plant.key}", plant.aim, failure.family, 1, 0, carrier=plant.carrier)],
            extra=True,
            scored=False,
        )
        for plants in tally.plants.values()
        for plant in plants
        if plant.is_searched
        if (failure := failure_in(candidate, tally.cases[plant.case], plant)) and failure.family
    ]


class TrialRunner:
    """One go at what remains of a trial. What meets a fault is left for the next."""

    def __init__(
        self, store: Store, record: LessonRecord, trial: Trial, options: RunOptions
    ) -> None:
        self._store, self._record, self._options = store, record, options
        self._baseline = trial.baseline

    async def run(self, without: Agent, with_it: Agent, model: Model | None, actor: str) -> None:
        store, options = self._store, self._options
        baseline = await store.read(lambda db: evaluations.plan(db, self._baseline))
        await carry_out(store, baseline, without, model, options)
        if candidate := await store.write(lambda db: self._candidate(db, baseline, with_it)):
            await carry_out(store, candidate, with_it, model, options)
            cases = {case.id: case for case in baseline.cases}
            if same := await store.read(lambda db: _searched_and_followed(db, candidate)):
                await carry_out(store, baseline, without, model, options, same)
            tried: dict[str, str] = {}
            while (wanted := await store.read(self._wanted)) and wanted != tried:
                tried = wanted
                added = [Job(key, cases[case], extra=True) for key, case in wanted.items()]
                await carry_out(store, baseline, without, model, options, added)
                await carry_out(store, candidate, with_it, model, options, added)
        await store.write(lambda db: self._end(db, actor))

    def _stored(self, db: Connection) -> tuple[LessonRecord, Trial]:
        record = lessons.get(db, self._record.agent, self._record.id)
        return record, next(each for each in record.trials if each.baseline == self._baseline)

    def _wanted(self, db: Connection) -> dict[str, str]:
        return judgement_of(db, self._stored(db)[1]).wanted

    def _candidate(self, db: Connection, baseline: Plan, agent: Agent) -> Plan | None:
        """It begins after the baseline, so that it owes whatever the baseline has failed."""
        record, trial = self._stored(db)
        if trial.candidate:
            return evaluations.plan(db, trial.candidate)
        if not side_of(db, baseline).whole:
            return None
        plan = begin(
            db,
            agent.snapshot,
            baseline.cases,
            baseline.families,
            k=baseline.k,
            attempts=baseline.attempts,
            with_model=True,
            seed=baseline.seed,
            trial=TrialArm("lesson", (record.id,)),
            search=baseline.search,
        )
        lessons.keep(db, record.with_trial(replace(trial, candidate=plan.id)))
        return plan

    def _end(self, db: Connection, actor: str) -> None:
        record, trial = self._stored(db)
        for arm in filter(None, (trial.baseline, trial.candidate)):
            conclude(db, evaluations.plan(db, arm), actor)
        found = judgement_of(db, trial)
        if found.status is not Ruling.INCOMPLETE:
            lessons.keep(db, record.with_trial(replace(trial, judgement=found)))
        arms = {"baseline": trial.baseline, "candidate": trial.candidate}
        detail = {
            "id": record.id,
            "text": record.text,
            "status": found.status,
            "why": found.why,
            **arms,
        }
        audit.record(db, actor, "lesson.tried", record.agent, **detail)
