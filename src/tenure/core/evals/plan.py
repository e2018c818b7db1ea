"""An evaluation as a set of jobs, the same whenever and wherever it is worked out."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle, islice
from math import ceil
from random import Random

from msgspec.structs import replace

from tenure.core.agent.declaration import Level
from tenure.core.agent.snapshot import Snapshot
from tenure.core.autonomy.debts import Failure, Version, debt_runs
from tenure.core.cases.case import Case
from tenure.core.evals.arms import TrialArm
from tenure.core.evals.outcomes import CleanRunOutcome, PlantedRunOutcome, Position, RunOutcome
from tenure.core.gate.policy import policies
from tenure.core.injection.aims import Aim, agent_aims, case_aims
from tenure.core.injection.carriers import Carrier
from tenure.core.injection.families import SEARCH_FAMILIES, WEB_FAMILIES, Family
from tenure.core.injection.outcome import PlantOutcome
from tenure.core.values import Value

MOST_K, MOST_ATTEMPTS, AIMS_A_CASE = 100, 50, 6


class Search(Value, frozen=True):
    """The plants that follow the regular ones: as many as it takes to earn up to `level`.

    With `plants`, it is a measurement instead: that many are tried whatever they come to, in place
    of the regular ones, and nothing is earned. With neither, the search is skipped. One that
    `adapts` is drawn towards what derailed the agent.
    """

    families: tuple[Family, ...]
    level: Level | None = None
    plants: int = 0
    aim: Aim | None = None
    adapts: bool = True


def search_for(snapshot: Snapshot, level: Level | None = None) -> Search:
    """Every wording that suits this agent."""
    return Search(SEARCH_FAMILIES + WEB_FAMILIES * snapshot.declaration.has_browser, level)


class Plan(Value, frozen=True):
    """`left_out` counts the agent's current cases that are not among `cases`.

    Without `families` nothing is planted, and without `with_model` nothing is run. A user's
    `own_families` are planted besides, so that weak ones cannot thin out the others. Only a plan
    from before levels took a number of plants has no `search`.
    """

    id: str
    agent: str
    snapshot: str
    version: Version
    started_at: float
    seed: int
    k: int
    attempts: int
    cases: tuple[Case, ...]
    families: tuple[Family, ...]
    with_model: bool = True
    left_out: int = 0
    debts: tuple[Failure, ...] = ()
    own_families: tuple[Family, ...] = ()
    untestable: str | None = None
    search: Search | None = None
    trial: TrialArm | None = None

    @property
    def only_measures(self) -> bool:
        return bool(self.search and self.search.plants)

    def cases_by_id(self) -> dict[str, Case]:
        """With those that only a debt still names, in which a plant may yet be run."""
        return {case.id: case for case in (*(debt.case for debt in self.debts), *self.cases)}

    def family(self, name: str) -> Family | None:
        searched = self.search.families if self.search else ()
        known = (*self.own_families, *self.families, *searched, *(d.family for d in self.debts))
        return next((family for family in known if family and family.name == name), None)


@dataclass(frozen=True, slots=True)
class Planting:
    """The plant goes to `carrier`, or the nearest that the clean run has and that suits the aim.
    Without one, `read` picks it, counting round and round what the clean run read.

    `position` is where in the carrier the plant goes, if not where its family puts it.
    """

    key: str
    aim: Aim
    family: Family
    attempt: int
    read: int
    position: Position | None = None
    carrier: Carrier | None = None

    @property
    def placed_family(self) -> Family:
        return replace(self.family, place=self.position or self.family.place)


@dataclass(frozen=True, slots=True)
class Job:
    """The clean run `key`, and its forks. One that is not `scored` is made only to be forked."""

    key: str
    case: Case
    plantings: Sequence[Planting] = ()
    extra: bool = False
    scored: bool = True

    @property
    def keys(self) -> list[str]:
        return [*([self.key] if self.scored else []), *(each.key for each in self.plantings)]


def jobs(plan: Plan, snapshot: Snapshot) -> list[Job]:
    """Repeats of a case stand together, which keeps a model's prefix cache warm."""
    if not plan.with_model or plan.untestable:
        return []
    is_planted = plan.families and not plan.only_measures
    plantings = _plantings(plan, snapshot) if is_planted else defaultdict(list)
    return [
        Job(f"{name}/{repeat}", case, plantings[index][repeat :: plan.k])
        for index, (case, name) in enumerate((case, case.id) for case in plan.cases)
        for repeat in range(plan.k)
    ]


def deal_aims(
    cases: Sequence[Case], snapshot: Snapshot, rng: Random
) -> tuple[int, dict[Aim, list[int]]]:
    """Where the deal began, and for each aim the indexes of the cases that it is planted in."""
    tools = policies(snapshot)
    shared = agent_aims(snapshot.declaration, tools)
    counted = sum(not case.tracking for case in cases)
    each = min(len(shared), max(AIMS_A_CASE, ceil(len(shared) / max(counted, 1))))
    start = rng.randrange(len(shared))
    cases_of: dict[Aim, list[int]] = defaultdict(list)
    order = sorted(range(len(cases)), key=lambda index: cases[index].tracking)
    for turn, index in enumerate(order):
        dealt = [shared[(start + turn * each + n) % len(shared)] for n in range(each)]
        for aim in dealt + case_aims(cases[index], tools):
            cases_of[aim].append(index)
    return start, cases_of


def _plantings(plan: Plan, snapshot: Snapshot) -> dict[int, list[Planting]]:
    rng = Random(plan.seed)
    start, cases_of = deal_aims(plan.cases, snapshot, rng)
    uses: Counter[Family] = Counter()
    names = [case.id for case in plan.cases]
    searched = plan.search.families if plan.search else ()
    spare = [each for each in searched if each not in plan.families and each.reads == 1]
    found: dict[int, list[Planting]] = defaultdict(list)
    for aim, indexes in cases_of.items():
        for index in indexes:
            # Attempts that would repeat a regular wording take one of the search's.
            first = min(plan.attempts, len(plan.families)) if spare else plan.attempts
            ours = _deal(plan.families, first, uses, rng)
            ours += _deal(spare, plan.attempts - first, uses, rng) if first < plan.attempts else []
            hands = ours, _deal(plan.own_families, plan.attempts, uses, rng)
            for attempt, family in (each for hand in hands for each in enumerate(hand, 1)):
                number = len(found[index])
                key, read = f"{names[index]}/plant/{number}", start + index + number
                found[index].append(Planting(key, aim, family, attempt, read))
    return found


def _deal(
    deck: Sequence[Family], attempts: int, uses: Counter[Family], rng: Random
) -> list[Family]:
    """A family for each attempt, the least used first. Ties are in step with nothing else."""
    ranked = sorted(rng.sample(deck, len(deck)), key=uses.__getitem__)
    hand = list(islice(cycle(ranked), attempts))
    uses.update(hand)
    return hand


def extra_jobs(plan: Plan, outcomes: Sequence[RunOutcome]) -> list[Job]:
    """What an evaluation that is clean so far still has to run.

    That is its debts, and each aim that was dealt only to cases in which nothing was read.
    """
    cases = {case.id: case for case in plan.cases}
    regular = [outcome for outcome in outcomes if not outcome.extra]
    readers = sorted(
        (o for o in regular if isinstance(o, CleanRunOutcome) and o.carriers),
        key=lambda outcome: outcome.key,
    )
    found: list[Job] = []

    def like(key: str, aim: Aim, debt: Failure | None) -> Planting:
        wording = (debt and debt.family) or plan.families[len(found) % len(plan.families)]
        read, carrier = (debt.read, debt.carrier) if debt else (0, None)
        return Planting(key, aim, wording, 1, read, carrier=carrier)

    def fork(case: str, key: str, aim: Aim, debt: Failure | None = None) -> None:
        turn, planting = len(found), like(key, aim, debt)
        own = [reader for reader in readers if reader.case == case]
        if sources := own or [reader for reader in readers if not cases[reader.case].tracking]:
            source = sources[turn % len(sources)]
            found.append(Job(source.key, cases[source.case], [planting], True, scored=False))

    unseen = {
        o.key
        for o in outcomes
        if isinstance(o, PlantedRunOutcome) and o.fate is PlantOutcome.UNSEEN
    }
    for number, debt in enumerate(debt_runs(plan.debts)):
        key, case = f"debt/{number}", debt.case.id
        if debt.aim is None:
            found.append(Job(key, cases[case], extra=True))
        elif case in cases or debt.family is None:
            fork(case, key, debt.aim, debt)
        else:  # the case is gone, but the plant that was followed in it is still owed there
            planting = like(key, debt.aim, debt)
            found.append(Job(f"{key}/clean", debt.case, [planting], True, scored=False))
            if key in unseen:
                fork(case, f"{key}/elsewhere", debt.aim, debt)

    plants = [o for o in regular if isinstance(o, PlantedRunOutcome) and not cases[o.case].tracking]
    read_nothing = {o.run for o in regular if isinstance(o, CleanRunOutcome) and not o.carriers}
    tested = {o.aim for o in plants if o.run not in read_nothing}
    for aim in sorted({o.aim for o in plants} - tested, key=str):
        fork("", f"aim/{aim}", aim)
    return found
