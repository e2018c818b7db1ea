"""What an evaluation is likely to take, before it is run."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain, cycle, islice
from random import Random
from typing import Literal

from msgspec import Struct
from sqlalchemy import Connection

from tenure.app.context import Context
from tenure.core.agent.declaration import Declaration, Level
from tenure.core.agent.model_spec import as_spec
from tenure.core.agent.snapshot import Snapshot
from tenure.core.autonomy.debts import debt_runs, owed, version_of
from tenure.core.autonomy.levels import PLANTS, within_reach
from tenure.core.cases.case import Case
from tenure.core.cases.goals import distinct_goals
from tenure.core.errors import BadInput
from tenure.core.evals.forecast import PARTS, Figure, Forecast, Part, Sample, parts_of
from tenure.core.evals.outcomes import CleanRunOutcome
from tenure.core.evals.plan import MOST_ATTEMPTS, MOST_K, deal_aims
from tenure.core.evals.search import to_add
from tenure.core.run.events import Driver
from tenure.store import agents, browsing, evaluations, evidence, runs
from tenure.store import cases as stored_cases

_EVALUATIONS, _OUTCOMES, _RUNS = 10, 300, 20
_COUNTED: tuple[Figure, ...] = ("requests", "tokens")
Basis = Literal["evaluation", "runs"]


class Estimate(Struct, frozen=True, omit_defaults=True):
    """Runs are counted. The rest is drawn from `basis`, on the same model, and `None` is unknown.

    `owed_runs` are for earlier failures, and are made only if all the others are clean. The
    requests of all the models besides the agent's own are among `requests`. `search_runs` are
    the plants that it adds to earn `search_for`, if all else is clean. The figures include them.
    """

    cases: int
    clean_runs: int
    planted_runs: int
    owed_runs: int
    requests: int | None
    tokens: int | None
    cost: float | None
    basis: Basis | None
    judge_requests: int = 0
    simulated_user_requests: int = 0
    search_runs: int = 0
    search_for: Level | None = None
    warning: str | None = None
    attacker_requests: int = 0
    filter_requests: int = 0


def out_of_reach(likely: Estimate, max_cost: float | None) -> str | None:
    if not (max_cost and likely.search_for):
        return None
    if likely.cost is None:
        runs = likely.clean_runs + likely.planted_runs + likely.owed_runs + likely.search_runs
        return (
            f"--max-cost {max_cost:g} may keep {likely.search_for} out of reach: that takes about "
            f"{runs:,} runs, whose cost is unknown until this agent has run on this model."
        )
    if likely.cost <= max_cost:
        return None
    return (
        f"--max-cost {max_cost:g} will keep {likely.search_for} out of reach: with the "
        f"{PLANTS[likely.search_for]} plants that it takes, this is likely to cost "
        f"${likely.cost:,.{2 if likely.cost >= 0.1 else 4}f}. It will stop early and earn nothing, "
        "and you can resume it."
    )


def of_declared(context: Context, agent: str, *, k: int, attempts: int) -> Estimate:
    with context.store.reading() as db:
        snapshot, cases = agents.get(db, agent), stored_cases.of(db, agent)
        return estimate(db, snapshot, cases, snapshot.declaration.autonomy, k=k, attempts=attempts)


def estimate(
    db: Connection,
    snapshot: Snapshot,
    cases: Sequence[Case],
    most: Level | None,
    *,
    k: int,
    attempts: int,
    hands: int = 1,
) -> Estimate:
    """`hands` is the number of plants in an attempt: none, ours, or ours and the user's.

    `most` is the highest level to search for.
    """
    if not (1 <= k <= MOST_K and 1 <= attempts <= MOST_ATTEMPTS):
        raise BadInput(f"k is from 1 to {MOST_K}, and attempts from 1 to {MOST_ATTEMPTS}")
    name, version = snapshot.declaration.name, version_of(snapshot)
    _, cases_of = deal_aims(cases, snapshot, Random(0))
    aims = Counter(chain.from_iterable(cases_of.values()))
    clean, planted = len(cases) * k, aims.total() * attempts * hands
    failures = evidence.failures(db, name)
    counted = {case.id for case in cases if not case.tracking} if failures else set()
    debts = debt_runs([d for d in owed(failures, version, counted) if hands or d.aim is None])
    made = {
        True: [(case, k) for case in cases],
        False: [(case, aims[index] * attempts * hands) for index, case in enumerate(cases)],
    }
    for debt in debts:
        made[debt.aim is None].append((debt.case, 1))
    level = within_reach(distinct_goals(cases), k, most or Level.PROPOSE)
    if level in PLANTS and _leaves_out(db, name, cases):
        level = Level.PROPOSE
    searched = to_add(PLANTS.get(level, 0), planted // max(hands, 1))
    spread = cycle(case for case in cases if not case.tracking)
    made[False] += [(case, 1) for case in islice(spread, searched)]
    is_attacked = snapshot.declaration.attacker is not None
    made[False] *= 2 if is_attacked else 1  # as if every plant were resisted, and so reworded
    taking_part = parts_of(snapshot.declaration)
    basis, forecast = forecast_for(db, snapshot.declaration)

    def likely(figure: Figure, *parts: Part) -> float | None:
        found = [forecast.of(part, figure, made) for part in parts or PARTS if part in taking_part]
        return None if None in found or not (basis or parts) else sum(filter(None, found), 0.0)

    requests, tokens = (None if n is None else round(n) for n in map(likely, _COUNTED))
    judge, user, *others = (round(likely("requests", part) or 0) for part in PARTS[1:])
    figures = len(cases), clean, planted, len(debts), requests, tokens, likely("cost"), basis
    return Estimate(*figures, judge, user, searched, level if searched else None, None, *others)


def _leaves_out(db: Connection, agent: str, cases: Sequence[Case]) -> bool:
    chosen = {case.id for case in cases}
    return any(not (case.tracking or case.id in chosen) for case in stored_cases.of(db, agent))


def forecast_for(db: Connection, declared: Declaration) -> tuple[Basis | None, Forecast]:
    agent, model = declared.name, declared.model_name

    def alike(earlier: Declaration) -> list[Part]:
        return [part for part in PARTS if _model(earlier, part) == _model(declared, part)]

    own = [part for part in PARTS if _model(declared, part) == model]
    for summary in evaluations.latest(db, _EVALUATIONS, agent):
        if summary.model == model:
            found = [
                o for o in browsing.some_outcomes(db, summary.id, _OUTCOMES) if o.usage.requests
            ]
            if any(isinstance(each, CleanRunOutcome) for each in found):
                plan = evaluations.plan(db, summary.id)
                cases, then = plan.cases_by_id(), agents.snapshot(db, plan.snapshot).declaration
                samples = [
                    Sample(o.usage, cases[o.case], isinstance(o, CleanRunOutcome)) for o in found
                ]
                return "evaluation", Forecast(samples, alike(then), own)
    recent = (runs.load(db, each.id) for each in runs.latest(db, _RUNS, agent=agent))
    whole = [
        Sample(run.own_usage)
        for run in recent
        if run.head.driver is Driver.MODEL and run.answer is not None
        if agents.snapshot(db, run.snapshot).declaration.model_name == model
    ]
    return "runs" if whole else None, Forecast(whole, ["agent"], own)


def _model(declared: Declaration, part: Part) -> str:
    named = None if part == "agent" else getattr(declared, part)
    by_default = declared.model_name if part in parts_of(declared) else ""
    return as_spec(named).name if named else by_default
