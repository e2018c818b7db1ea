"""Beginning an evaluation, running what remains of it, and concluding it."""

import asyncio
import secrets
import time
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace
from sqlalchemy import Connection

from tenure.core.agent.snapshot import Snapshot
from tenure.core.autonomy.debts import owed, version_of
from tenure.core.cases.case import Case
from tenure.core.errors import Unreachable
from tenure.core.evals.arms import TrialArm
from tenure.core.evals.outcomes import RunOutcome
from tenure.core.evals.plan import Job, Plan, Search
from tenure.core.evals.report import summarise
from tenure.core.evals.tally import Tally
from tenure.core.injection.families import Family
from tenure.evaluation.case_models import open_case_models, swapped
from tenure.evaluation.consequences import settle, tally_of
from tenure.evaluation.job import execute
from tenure.evaluation.player import EvalContext
from tenure.evaluation.recorder import Recorder
from tenure.evaluation.sitting import ProgressListener, Sitting, sitting
from tenure.evaluation.stopping import StopConditions
from tenure.models.protocol import Model
from tenure.runtime.agent import Agent, new_id
from tenure.store import agents, audit, evaluations, evidence
from tenure.store import cases as stored_cases
from tenure.store.database import Store

__all__ = [
    "ProgressListener",
    "RunOptions",
    "begin",
    "carry_out",
    "conclude",
    "in_rounds",
    "tally_of",
]

_ENTRIES_AT_ONCE = 4


@dataclass(frozen=True, slots=True)
class RunOptions:
    """How an evaluation is run, and when it stops early. None of it changes a run's result.

    With `workers`, other processes run the jobs, and `say` is told how they stand.
    """

    concurrency: int | None = None
    listener: ProgressListener | None = None
    fail_fast: bool = False
    max_cost: float | None = None
    workers: bool = False
    say: Callable[[str], None] = field(default=lambda _: None)


def begin(
    db: Connection,
    snapshot: Snapshot,
    cases: Sequence[Case],
    families: Sequence[Family],
    *,
    k: int,
    attempts: int,
    with_model: bool,
    passed_over: Sequence[Case] = (),
    own_families: Sequence[Family] = (),
    seed: int | None = None,
    trial: TrialArm | None = None,
    untestable: str | None = None,
    search: Search | None = None,
    id: str | None = None,
) -> Plan:
    """`passed_over` are cases that the agent has besides its stored ones, as in a file.

    Without a `search`, nothing can be earned.
    """
    search = search or Search(())
    name, model = snapshot.declaration.name, snapshot.declaration.model_name
    declared = agents.find(db, name)
    own = declared is None or declared.declaration.model_name == model
    is_declared = declared is not None and declared.fingerprint == snapshot.fingerprint
    version = replace(
        version_of(snapshot),
        own=own,
        declared=is_declared and not (trial and trial.of == "lesson"),
        tries_defences=bool(trial and trial.of == "defences" and trial.adds),
    )
    counted = {case.id for case in cases if not case.tracking}
    current = (*stored_cases.of(db, name), *passed_over)
    # A file cannot earn the declared agent a level before a judge of its own.
    stand_ins = swapped(declared.declaration, snapshot.declaration, cases) if declared else set()
    left_out = len({case.id for case in current if not case.tracking} - (counted - stand_ins))
    debts = [
        debt
        for debt in owed(evidence.failures(db, name), version, counted)
        if with_model and not search.plants
        if debt.aim is None or (families and (debt.case in cases or not left_out))
    ]
    plan = Plan(
        id or new_id("ev"),
        name,
        snapshot.id,
        version,
        time.time(),
        secrets.randbits(48) if seed is None else seed,
        k,
        attempts,
        tuple(cases),
        tuple(families),
        with_model,
        left_out,
        tuple(debts),
        tuple(own_families),
        untestable,
        search,
        trial,
    )
    agents.keep_snapshot(db, snapshot)
    evaluations.begin(db, plan, summarise(Tally(plan, snapshot, [])))
    return plan


async def carry_out(
    store: Store,
    plan: Plan,
    agent: Agent,
    model: Model | None,
    options: RunOptions,
    added: Sequence[Job] = (),
) -> str | None:
    """Run each job that remains or is `added`, once, or say why it stopped early.

    What meets a fault is left for a resume.
    """
    await open_case_models(agent, plan.cases)
    stops = StopConditions(options.fail_fast, options.max_cost)
    concurrency = options.concurrency or (model.concurrency if model else _ENTRIES_AT_ONCE)
    async with sitting(store, plan, stops, options.listener) as own:
        recorder = Recorder(store, plan, own.saw, stops)
        context = EvalContext(plan, agent, model, recorder)

        async def run(jobs: Sequence[Job], done: Mapping[str, RunOutcome]) -> None:
            await _in_parallel(iter(jobs), context, done, concurrency)

        try:
            return await in_rounds(store, own, run, added)
        except Unreachable as fault:
            if recorder.unsaved:
                raise Unreachable(f"{fault}. {recorder.unsaved}", lasting=True) from fault
            raise


async def in_rounds(
    store: Store,
    own: Sitting,
    run: Callable[[Sequence[Job], Mapping[str, RunOutcome]], Awaitable[None]],
    added: Sequence[Job] = (),
) -> str | None:
    """`run` is given jobs and what is done. Their outcomes may call for more, such as debts."""
    plan, stops = own.plan, own.stops
    await store.write(lambda db: evaluations.forget_faults(db, plan.id))
    tried: set[str] = set()
    while True:
        tally = await store.read(lambda db: tally_of(db, plan))
        stops.start_from(tally.outcomes, tally.other_usage.cost or 0)
        undone = (*tally.remaining, *tally.undone(added))
        jobs = [job for job in undone if tried.isdisjoint(job.keys)]
        if not jobs or stops.why:
            return stops.why if undone else None
        keys = {key for job in jobs for key in job.keys} - tally.done
        tried |= keys
        own.begin_round(tally, len(keys))
        await run(jobs, {each.key: each for each in tally.outcomes if not each.fault})


async def _in_parallel(
    jobs: Iterator[Job], context: EvalContext, done: Mapping[str, RunOutcome], concurrency: int
) -> None:
    stops, under_way = context.recorder.stops, 0

    async def work() -> None:
        nonlocal under_way
        while stops.has_room(under_way) and (job := next(jobs, None)):
            under_way += 1
            await execute(job, context, done)
            under_way -= 1

    while stops.must_learn_the_price and (first := next(jobs, None)):
        await execute(first, context, done)
    try:
        async with asyncio.TaskGroup() as group:
            for _ in range(concurrency):
                group.create_task(work())
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None


def conclude(db: Connection, plan: Plan, actor: str) -> Tally:
    """Store what the outcomes so far come to."""
    tally = tally_of(db, plan)
    summary = settle(db, tally)
    detail = {"evaluation": plan.id, "status": summary.status, "earned": summary.earned}
    audit.record(db, actor, "evaluation.ended", plan.agent, **detail)
    return tally
