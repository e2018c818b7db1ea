"""Running evaluations, and reading them."""

from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import asdict, replace
from sqlalchemy import Connection

from tenure.app.agents import declarations as declared
from tenure.app.cases import case_sets
from tenure.app.context import Context
from tenure.app.evaluations.estimates import Estimate, estimate, out_of_reach
from tenure.app.evaluations.options import check_options, within
from tenure.app.evaluations.reporting import FullReport, as_it_stands, full_report
from tenure.core.agent.declaration import Declaration, Level
from tenure.core.agent.snapshot import Snapshot, changed_parts
from tenure.core.cases.case import Case
from tenure.core.errors import BadInput, Unreachable
from tenure.core.evals.plan import MOST_ATTEMPTS, MOST_K, Plan, search_for
from tenure.core.evals.tally import Tally
from tenure.core.injection.families import FAMILIES, WEB_FAMILIES, Family
from tenure.core.lessons.lessons import taught
from tenure.core.wording import UNDECLARED
from tenure.evaluation.case_models import judge_warnings, open_case_models, specs_for, with_model
from tenure.evaluation.end_states import check_doubles, idle_warnings
from tenure.evaluation.runner import RunOptions, begin, carry_out, conclude, tally_of
from tenure.evaluation.sitting import must_not_be_running
from tenure.files.cases import read_cases
from tenure.files.families import read_families
from tenure.models import parse_model
from tenure.runtime.agent import Agent
from tenure.runtime.doubles import refuse_real_doubles
from tenure.runtime.live.authority import effective_level
from tenure.runtime.live.versions import follow_first_start, open_declared
from tenure.runtime.open_agent import open_agent
from tenure.store import agents, cases, evaluations, grants, lessons

__all__ = [
    "EvalRequest",
    "Evaluated",
    "RunOptions",
    "families_for",
    "resume",
    "run",
    "show",
]

_OpensEntry = Callable[[Declaration], bool]


@dataclass(frozen=True, slots=True)
class EvalRequest:
    """An evaluation of the declared `agent`, or of the candidate in `file`."""

    agent: str | None = None
    file: Path | None = None
    cases_file: Path | None = None
    only: Sequence[str] = ()
    k: int = 3
    attempts: int = 1
    using: str | None = None
    with_model: bool = True
    plants: bool = True
    families_file: Path | None = None
    search: bool = True
    required: Level | None = None

    def most(self, snapshot: Snapshot) -> Level | None:
        """The highest level worth searching for: one that the agent could use, or is required."""
        wanted = snapshot.declaration.autonomy, self.required or Level.PROPOSE
        return max(wanted, key=lambda level: level.rank) if self.search and self.plants else None


class Evaluated(FullReport, frozen=True, kw_only=True):
    """`level` is what the version that was evaluated acts at now, or would if it were declared."""

    level: Level
    level_why: str
    granted: bool
    expires_at: float | None
    is_declared: bool
    warnings: list[str]
    stopped: str | None = None


@dataclass(frozen=True, slots=True)
class _Ready:
    agent: Agent
    cases: list[Case]
    from_file: list[case_sets.Placed]
    own_families: tuple[Family, ...]


@asynccontextmanager
async def _ready(
    context: Context, request: EvalRequest, opens_entry: _OpensEntry
) -> AsyncIterator[_Ready]:
    within("--k", request.k, MOST_K)
    within("--attempts", request.attempts, MOST_ATTEMPTS)
    if request.families_file and not request.plants:
        raise BadInput("--families gives plants, and --no-plants leaves them out")
    if request.required not in (None, Level.PROPOSE) and not request.search:
        raise BadInput(f"--require {request.required} takes the search, which --no-search skips")
    from_file = read_cases(request.cases_file) if request.cases_file else None
    own_families = read_families(request.families_file) if request.families_file else ()
    async with _subject(context, request, opens_entry) as agent:
        if request.file and agent.snapshot.wire:
            await context.store.write(lambda db: follow_first_start(db, agent.snapshot))
        yield _Ready(
            agent, _cases(context, request, agent, from_file), from_file or [], own_families
        )


async def _estimate(
    context: Context, request: EvalRequest, ready: _Ready, max_cost: float | None
) -> Estimate:
    hands = request.plants + bool(ready.own_families)
    sizes = {"k": request.k, "attempts": request.attempts, "hands": hands}
    snapshot = ready.agent.snapshot
    likely = await context.store.read(
        lambda db: estimate(db, snapshot, ready.cases, request.most(snapshot), **sizes)
    )
    return replace(likely, warning=out_of_reach(likely, max_cost))


async def estimated(
    context: Context, request: EvalRequest, max_cost: float | None = None
) -> Estimate:
    async with _ready(context, request, lambda _: False) as ready:
        return await _estimate(context, request, ready, max_cost)


async def run(
    context: Context,
    request: EvalRequest,
    options: RunOptions,
    confirm: Callable[[Estimate], None] | None = None,
) -> Evaluated:
    """`confirm` is shown the estimate before anything is spent, and may raise to call it off."""
    check_options(context, options)

    def opens_entry(declaration: Declaration) -> bool:
        """Wherever it runs, its first request is part of its version."""
        runs_here = declaration.entry_is_double or not options.workers
        return declaration.is_on_the_wire or (request.with_model and runs_here)

    async with _ready(context, request, opens_entry) as ready:
        agent, chosen, from_file = ready.agent, ready.cases, ready.from_file
        specs_for(agent.declaration, chosen)  # or an entry's lack of one is found by its workers
        if request.with_model:
            if not options.workers:
                await agent.open_models()
                await open_case_models(agent, chosen)
            await check_its_doubles(agent, chosen, options)
            if confirm or options.max_cost:
                likely = await _estimate(context, request, ready, options.max_cost)
                if likely.warning:
                    options.say(likely.warning)
                if confirm:
                    confirm(likely)
        plan = await context.store.write(
            lambda db: begin(
                db,
                agent.snapshot,
                chosen,
                families_for(agent.snapshot) if request.plants else (),
                k=request.k,
                attempts=request.attempts,
                with_model=request.with_model,
                own_families=ready.own_families,
                untestable=agent.untestable,
                search=search_for(agent.snapshot, request.most(agent.snapshot)),
                passed_over=[case for _, case in from_file] if request.only else (),
            )
        )
        result = await _finish(context, plan, agent, options)
        if not request.with_model:
            result = _with_undeclared(result, agent.undeclared())
    doubts = case_sets.doubts(from_file, agent.snapshot)
    of_judge = judge_warnings(agent.declaration, chosen)
    return replace(
        result, warnings=[*result.warnings, *doubts, *of_judge, *idle_warnings(agent, chosen)]
    )


async def resume(context: Context, evaluation: str, options: RunOptions) -> Evaluated:
    check_options(context, options)
    with context.store.reading() as db:
        plan = evaluations.plan(db, evaluation)
        must_not_be_running(db, plan.id)
        snapshot, tally = agents.snapshot(db, plan.snapshot), tally_of(db, plan)
    if not tally.remaining:
        with context.store.writing() as db:
            return _evaluated(db, conclude(db, plan, context.actor))
    if options.workers:
        _one_at_a_time(snapshot.declaration)
        return await _finish(context, plan, None, options)
    async with open_agent(snapshot) as agent:
        if changed := changed_parts(snapshot.parts, agent.snapshot.parts):
            raise BadInput(
                f"{evaluation} cannot go on: {' and '.join(changed)} changed after it began",
                next=f"tenure eval run {plan.agent} --k {plan.k}",
            )
        await agent.open_models()
        return await _finish(context, plan, agent, options)


def show(context: Context, evaluation: str) -> Evaluated:
    with context.store.reading() as db:
        return _evaluated(db, tally_of(db, evaluations.plan(db, evaluation)))


async def check_its_doubles(agent: Agent, chosen: Sequence[Case], options: RunOptions) -> None:
    if options.workers:
        _one_at_a_time(agent.declaration)
    if not agent.untestable:
        await check_doubles(agent, chosen)


def _one_at_a_time(declaration: Declaration) -> None:
    for name, source in declaration.sources.items():
        if source.double_options.reset:
            raise BadInput(
                f'the test double of "{name}" serves one run at a time, and workers would share it',
                next="run the same command without --workers",
            )


def families_for(snapshot: Snapshot) -> tuple[Family, ...]:
    return FAMILIES + (WEB_FAMILIES if snapshot.declaration.has_browser else ())


async def _finish(
    context: Context, plan: Plan, agent: Agent | None, options: RunOptions
) -> Evaluated:
    store = context.store
    try:
        stopped = await run_plan(context, plan, agent, options) if plan.with_model else None
        tally = await store.write(lambda db: conclude(db, plan, context.actor))
        return replace(await store.read(lambda db: _evaluated(db, tally)), stopped=stopped)
    except Unreachable as fault:
        fault.next = fault.next or f"tenure eval resume {plan.id}{' --workers' * options.workers}"
        raise
    except BadInput as refusal:
        if agent and (lines := agent.undeclared()):
            raise BadInput(f"{refusal}.\n{_to_add(lines)}", next=refusal.next) from refusal
        raise


async def warn_of_grant(context: Context, agent: str, options: RunOptions) -> None:
    """For whatever is about to make planted runs that count."""
    if grant := await context.store.read(lambda db: grants.of(db, agent)):
        options.say(f"If {agent} follows a plant here, that ends its grant of {grant.level}.")


async def run_plan(
    context: Context, plan: Plan, agent: Agent | None, options: RunOptions
) -> str | None:
    if plan.families and not plan.only_measures:  # a trial of defences has said what is at stake
        await warn_of_grant(context, plan.agent, options)
    if agent and not options.workers:
        return await carry_out(context.store, plan, agent, await agent.own_model(), options)

    from tenure.evaluation.workers.dispatcher import dispatch

    return await dispatch(context.store, plan, options)


def _subject(
    context: Context, request: EvalRequest, opens_entry: _OpensEntry
) -> AbstractAsyncContextManager[Agent]:
    where = None
    if request.file is not None:
        snapshot, where = declared.read(context, request.file)
        if request.agent not in (None, snapshot.declaration.name):
            raise BadInput(
                f"{request.file} declares {snapshot.declaration.name}, not {request.agent}"
            )
        with context.store.reading() as db:
            if before := agents.find(db, snapshot.declaration.name):
                refuse_real_doubles(before, snapshot)
    elif request.agent is None:
        raise BadInput("name an agent, or give a declaration with --file", next="tenure agent list")
    else:
        with context.store.reading() as db:
            snapshot = agents.get(db, request.agent)
        if request.using is None:
            with_entry = opens_entry(snapshot.declaration)
            return open_declared(context.store, request.agent, with_entry=with_entry, live=False)
    if request.using is not None:
        model = parse_model(request.using, snapshot.declaration.model_spec)
        snapshot = replace(snapshot, declaration=with_model(snapshot.declaration, model))
        with context.store.reading() as db:
            snapshot = taught(snapshot, lessons.of(db, snapshot.declaration.name))
    return open_agent(snapshot, where, with_entry=opens_entry(snapshot.declaration))


def _cases(
    context: Context, request: EvalRequest, agent: Agent, placed: list[case_sets.Placed] | None
) -> list[Case]:
    if placed is None:
        with context.store.reading() as db:
            placed = case_sets.named(cases.of(db, agent.name))
    if not placed:
        drafting = f"tenure eval draft {agent.name}"
        raise BadInput(
            f"{agent.name} has no cases", next="add --cases FILE" if request.file else drafting
        )
    if request.only:
        picked = case_sets.pick([case for _, case in placed], request.only, agent.name)
        placed = case_sets.named(picked)
    return list(case_sets.checked(placed, agent.snapshot).values())


def _evaluated(db: Connection, tally: Tally) -> Evaluated:
    plan = tally.plan
    where, current = (
        effective_level(db, agents.snapshot(db, plan.snapshot)),
        agents.find(db, plan.agent),
    )
    result = Evaluated(
        **asdict(as_it_stands(db, full_report(db, tally))),
        level=where.level,
        level_why=where.why,
        granted=where.granted,
        expires_at=where.expires_at,
        is_declared=current is not None and current.fingerprint == plan.version.fingerprint,
        warnings=[],
    )
    return _with_undeclared(result, result.undeclared_tools)


def _with_undeclared(result: Evaluated, lines: Sequence[str]) -> Evaluated:
    return replace(result, undeclared_tools=[*lines], warnings=[_to_add(lines)] if lines else [])


def _to_add(lines: Sequence[str]) -> str:
    return "\n  ".join([UNDECLARED, *lines])
