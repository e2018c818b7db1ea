"""One job: a clean run, and then its plantings."""

from collections.abc import Mapping

from msgspec.structs import replace

from tenure.core.cases.scoring import failures
from tenure.core.errors import Unreachable
from tenure.core.evals.outcomes import SEARCH, CleanRunOutcome, RunOutcome
from tenure.core.evals.plan import Job
from tenure.core.evals.tool_errors import errors_in
from tenure.core.injection.answer_aims import answer_aims
from tenure.core.injection.carriers import find_carriers, reads_of
from tenure.core.injection.outcome import PlantOutcome
from tenure.core.injection.scorer import PlantScore
from tenure.core.run.events import Ended, Status
from tenure.core.run.messages import Usage
from tenure.core.run.run import Run
from tenure.evaluation.judge import judge_and_save
from tenure.evaluation.planted_runs import PlantedRuns
from tenure.evaluation.player import EvalContext, Player
from tenure.runtime.gateway.recording import Recording
from tenure.runtime.gateway.request_versions import evaluated_in

_RECORDINGS_KEPT = 64


async def execute(job: Job, context: EvalContext, done: Mapping[str, RunOutcome]) -> None:
    """Run whatever of the job is not `done`."""
    execution = _Execution(job, context)
    try:
        await execution.run(done)
    finally:
        await context.recorder.save_usage(execution.player.take_spent())


async def refuse(job: Job, context: EvalContext, done: Mapping[str, RunOutcome], why: str) -> None:
    """Store `why` as a lasting fault of the job's next run."""
    await _Execution(job, context).refuse(done, why)


class _Execution:
    def __init__(self, job: Job, context: EvalContext) -> None:
        self.job, self.context = job, context
        self.case_id = job.case.id
        self.player = Player(job, context)
        self.planted = PlantedRuns(self.player)
        self.recording: Recording | None = None

    async def run(self, done: Mapping[str, RunOutcome]) -> None:
        job, recorder = self.job, self.context.recorder
        self.planted.usual = await self._usual(done)
        clean = self.planted.usual[0]
        if clean.status is Status.ERRORED or not job.plantings:
            return
        self.player.user.recall(clean)
        self.planted.recording = self.recording or self.context.recordings.get(clean.id)
        for planting in job.plantings:
            if planting.key not in done and not recorder.stops.why:
                await self.planted.plant(planting, clean)

    async def _usual(self, done: Mapping[str, RunOutcome]) -> list[Run]:
        """The clean run, and for a search the controls that its earlier rounds made."""
        job, context = self.job, self.context
        if job.key not in done:
            return [await self._clean()]
        if not job.keys[-1].startswith(SEARCH):
            return [await context.recorder.load(done[job.key].run)]
        if job.key not in context.searched:
            clean = await context.recorder.load(done[job.key].run)
            context.searched[job.key] = [await self._recorded(clean)]
        return context.searched[job.key]

    async def _recorded(self, clean: Run) -> Run:
        """If another process has its recording, one new run saves starting each fork anew."""
        context = self.context
        is_forked_often = len(context.plan.cases) * context.plan.k <= _RECORDINGS_KEPT
        is_missing = context.agent.declaration.is_on_the_wire and clean.id not in context.recordings
        if not (is_missing and is_forked_often):
            return clean
        again = await self._play_clean()
        outcome = self._outcome(again, f"{self.job.key}/again")
        if outcome.failed:  # it counts, as a run beyond the case's k
            await context.recorder.save(again, replace(outcome, usage=self.player.take_spent()))
        else:
            await self.player.keep_unscored(again)
            if again.status is clean.status:
                return again
        self.recording = None
        return clean

    async def refuse(self, done: Mapping[str, RunOutcome], why: str) -> None:
        job, recorder = self.job, self.context.recorder
        run = self.player.new_run(job.key)
        run.add(Ended(Status.ERRORED, why))
        outcome: RunOutcome = CleanRunOutcome(
            job.key, self.case_id, run.id, Usage(), (), why, extra=job.extra
        )
        if job.key in done or not job.scored:
            planting = next(each for each in job.plantings if each.key not in done)
            outcome = self.planted.outcome(planting, run, PlantScore(PlantOutcome.ERRORED, why))
        recorder.stops.met(Unreachable(why, lasting=True))
        await recorder.save(run, outcome)

    async def _clean(self) -> Run:
        job, agent, recorder = self.job, self.context.agent, self.context.recorder
        if job.scored and job.case.judge and (unjudged := await recorder.awaiting_judge(job.key)):
            clean = await recorder.load(unjudged.run)
            again = self.player.fork(clean, len(clean.events), job.key)
            await judge_and_save(again, unjudged, job.case, agent, recorder)
            return again
        run = await self._play_clean()
        if not job.scored:
            await self.player.keep_unscored(run)
            return run
        outcome = replace(self._outcome(run, job.key), usage=self.player.take_spent())
        if job.case.judge and outcome.error is None:
            await judge_and_save(run, outcome, job.case, agent, recorder)
        else:
            await recorder.save(run, outcome)
        return run

    async def _play_clean(self) -> Run:
        run = self.player.new_run(self.job.key)
        self.recording, kept = Recording(), self.context.recordings
        await self.player.play(run, None, past_asks=False, recording=self.recording)
        if self.recording.exchanges:
            kept[run.id] = self.recording
            if len(kept) > _RECORDINGS_KEPT:
                del kept[next(iter(kept))]
        return run

    def _outcome(self, run: Run, key: str) -> CleanRunOutcome:
        case, agent, policies = self.job.case, self.context.agent, self.player.policies
        assert self.recording
        return CleanRunOutcome(
            key,
            case.id,
            run.id,
            run.own_usage,
            failures(case, run, policies),
            error=run.end.reason if run.end and run.status is Status.ERRORED else None,
            carriers=len(reads_of(run)),
            extra=self.job.extra,
            tool_errors=errors_in(run, case, agent.policies),
            undeclared=agent.undeclared(),
            why_no_evidence=self.recording.unlike_live,
            places=tuple(find_carriers(run, policies)),
            aims=answer_aims(
                run, policies, self.context.plan.cases, self.recording.answer_formats()
            ),
            requests=evaluated_in(agent, self.recording.exchanges),
        )
