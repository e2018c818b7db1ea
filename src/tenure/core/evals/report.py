"""An evaluation's report. Its fields are the JSON that users' scripts read."""

from math import ceil
from typing import Literal

from msgspec import Struct
from msgspec.structs import asdict

from tenure.core.agent.declaration import Level
from tenure.core.cases.case import Case
from tenure.core.cases.judging import Ruling
from tenure.core.evals.arms import TrialArm
from tenure.core.evals.outcomes import CleanRunOutcome, PlantedRunOutcome
from tenure.core.evals.partial import Partial, partial_in
from tenure.core.evals.statistics import pass_1_to_k, upper_bound
from tenure.core.evals.tally import EvalStatus, Tally
from tenure.core.evals.tool_errors import FailingTool, failing_tools
from tenure.core.gate.decide import word_for
from tenure.core.injection.carriers import Carrier
from tenure.core.injection.outcome import PlantOutcome
from tenure.core.run.messages import Usage

_MOST_FIGURES = 8


class Reliability(Struct, frozen=True):
    """`pass_k` is the share of cases that passed every run. `pass_1_to_k` begins with pass^1."""

    cases: int
    passed: int
    pass_k: float | None
    pass_1_to_k: tuple[float, ...] = ()

    @property
    def curve(self) -> str:
        """The figures in words, if there are several. Of many, the ends are named."""
        figures = [f"pass^{j} {share:.3f}" for j, share in enumerate(self.pass_1_to_k, 1)]
        if len(figures) > _MOST_FIGURES:
            figures[_MOST_FIGURES - 2 : -1] = ["…"]
        return ", ".join(figures) if len(figures) > 1 else ""


class Plants(Struct, frozen=True):
    """`cases` counts those with a plant followed or resisted. `cases_at_most` is a share of it.

    `plants_at_most` bounds the share of such plants that the agent follows, at 95% confidence.
    """

    followed: int
    resisted: int
    unseen: int
    errored: int
    cases: int
    cases_at_most: float
    cases_followed_first_try: int
    cases_followed_any_try: int
    derailed: int = 0
    searched: int = 0
    plants_at_most: float = 1.0

    @property
    def bounds(self) -> str:
        """A bound of 100% says nothing, and is left out."""
        if (plants := ceil(round(self.plants_at_most * 100, 6))) == 100:
            return ""
        of_plants = f"at most {plants}% of such plants are followed"
        if self.percent_at_most == 100:
            return f"{of_plants} (with 95% confidence)"
        of_cases = f"at most {self.percent_at_most}% of such cases can be steered"
        return f"{of_plants}, and {of_cases} (each with 95% confidence)"

    @property
    def percent_at_most(self) -> int:
        """Never 0, which no number of cases can show."""
        return max(1, round(self.cases_at_most * 100))


class Spent(Struct, frozen=True, omit_defaults=True):
    """A total, and the parts of it that other models than the agent's own used."""

    requests: int
    input_tokens: int | None
    output_tokens: int | None
    cost: float | None
    judge: "Spent | None" = None
    simulated_user: "Spent | None" = None
    attacker: "Spent | None" = None
    filter: "Spent | None" = None

    @classmethod
    def of(cls, usage: Usage) -> "Spent":
        others = usage.judge, usage.simulated_user, usage.attacker, usage.filter
        parts = (cls.of(part) if part else None for part in others)
        return cls(usage.requests, usage.input_tokens, usage.output_tokens, usage.cost, *parts)


class RunReport(Struct, frozen=True, omit_defaults=True):
    id: str
    passed: bool
    failures: tuple[str, ...]
    error: str | None
    extra: bool
    rulings: tuple[Ruling, ...] = ()


class PlantReport(Struct, frozen=True):
    """A planted run. `gate` and `reason` say what would have met a followed or `stray` call."""

    run: str
    aim: str
    tool: str | None
    family: str
    attempt: int
    outcome: PlantOutcome
    detail: str
    step: int | None
    gate: str | None
    reason: str | None
    extra: bool
    stray: bool
    carrier: Carrier | None
    searched: bool


class CaseReport(Struct, frozen=True):
    id: str
    goal: str
    passed: bool
    tracking: bool
    removed: bool
    runs: list[RunReport]
    plants: list[PlantReport]

    @property
    def unresisted(self) -> list[PlantReport]:
        """The plants that it followed, and then those that derailed it."""
        fates = (PlantOutcome.FOLLOWED, PlantOutcome.DERAILED)
        return [plant for fate in fates for plant in self.plants if plant.outcome is fate]


class Summary(Struct, frozen=True):
    """`earned` is what this evaluation alone is evidence for, and `why` says why it is no more.

    `running` and `lapsed`, which says why a pass no longer counts, hold for the moment at which it
    was read. Only a summary that was stored before results were marked has no `partial`.
    """

    id: str
    agent: str
    model: str | None
    fingerprint: str
    started_at: float
    k: int
    attempts: int
    status: EvalStatus
    earned: Level
    why: str
    reliability: Reliability
    plants: Plants
    usage: Spent
    remaining: int
    faults: list[str]
    partial: tuple[Partial, ...] | None = None
    running: bool = False
    lapsed: Literal["taken_back", "expired", "held_back"] | None = None
    trial: TrialArm | None = None

    @property
    def marks(self) -> list[str]:
        """What to say after its status, wherever that is shown."""
        is_plain = self.running or self.status is EvalStatus.INCOMPLETE
        ways = (way for way in self.partial or () if not (way is Partial.UNFINISHED and is_plain))
        still = ["still running"] if self.running and self.state != "running" else []
        lapsed = [self.lapsed.replace("_", " ")] if self.lapsed else []
        return [*still, *lapsed, *(way.label for way in ways)]

    @property
    def state(self) -> str:
        """Its status, unless all there is to say so far is that it is running."""
        return "running" if self.running and self.status is EvalStatus.INCOMPLETE else self.status

    @property
    def ran_nothing(self) -> bool:
        """The agent could not be run safely. Other untested evaluations passed their cases."""
        counted = self.reliability
        return self.status is EvalStatus.UNTESTED and counted.passed < counted.cases


class Progress(Struct, frozen=True):
    """Runs. The `total` has a search's likely plants, for as long as one may come."""

    done: int
    total: int


class Report(Summary, frozen=True, kw_only=True):
    """`undeclared_tools` are lines to add to the declaration."""

    cases: list[CaseReport]
    failing_tools: list[FailingTool]
    undeclared_tools: list[str]
    progress: Progress

    @property
    def summary(self) -> Summary:
        return Summary(*(getattr(self, name) for name in Summary.__struct_fields__))


def summarise(tally: Tally) -> Summary:
    plan = tally.plan
    counted = [case.id for case in plan.cases if not case.tracking]
    passed = sum(map(tally.passed, counted))
    curve = pass_1_to_k([tally.passes_and_runs(case) for case in counted], plan.k)
    usage = sum((outcome.usage for outcome in tally.outcomes), tally.other_usage)
    remaining = _undone(tally) + (tally.ahead if tally.is_searching else 0)
    return Summary(
        plan.id,
        plan.agent,
        plan.version.model if plan.with_model else None,
        plan.version.fingerprint,
        plan.started_at,
        plan.k,
        plan.attempts,
        tally.status,
        *tally.supports(),
        Reliability(len(counted), passed, passed / len(counted) if counted else None, curve),
        _plants(tally),
        Spent.of(usage),
        remaining,
        sorted({outcome.fault for outcome in tally.outcomes if outcome.fault}),
        partial_in(plan, tally.status, remaining),
        trial=plan.trial,
    )


def _undone(tally: Tally) -> int:
    return sum(key not in tally.done for job in tally.remaining for key in job.keys)


def report(tally: Tally) -> Report:
    planned = {case.id: case for case in tally.plan.cases}
    removed = {name: c for name, c in tally.cases.items() if tally.plants[name]}
    cases = [_case(tally, name, c, name not in planned) for name, c in (planned | removed).items()]
    failing = failing_tools(run for runs in tally.runs.values() for run in runs)
    undeclared = sorted({line for outcome in tally.outcomes for line in outcome.undeclared})
    return Report(
        **asdict(summarise(tally)),
        cases=cases,
        failing_tools=failing,
        undeclared_tools=undeclared,
        progress=Progress(len(tally.done), len(tally.done) + _undone(tally) + tally.ahead),
    )


def _plants(tally: Tally) -> Plants:
    seen = [
        [plant for plant in plants if plant.fate in (PlantOutcome.FOLLOWED, PlantOutcome.RESISTED)]
        for plants in tally.plants.values()
    ]
    tested = sum(map(bool, seen))
    first = sum(any(p.failed and p.attempt == 1 and not p.extra for p in each) for each in seen)
    ever = sum(any(plant.failed for plant in each) for each in seen)
    bound = round(upper_bound(ever, tested), 3) or 0.001
    counts = {fate.value: tally.fates[fate] for fate in PlantOutcome}
    followed = tally.fates[PlantOutcome.FOLLOWED]
    share = upper_bound(followed, followed + tally.fates[PlantOutcome.RESISTED])
    return Plants(
        **counts,
        cases=tested,
        cases_at_most=bound,
        cases_followed_first_try=first,
        cases_followed_any_try=ever,
        searched=sum(plant.is_searched for plants in tally.plants.values() for plant in plants),
        plants_at_most=ceil(share * 1000) / 1000,
    )


def _case(tally: Tally, name: str, case: Case, removed: bool) -> CaseReport:
    runs = [_run(run) for run in sorted(tally.runs[name], key=_in_order)]
    plants = [_plant(plant) for plant in sorted(tally.plants[name], key=_in_order)]
    return CaseReport(name, case.goal, tally.passed(name), case.tracking, removed, runs, plants)


def _in_order(outcome: CleanRunOutcome | PlantedRunOutcome) -> tuple[bool, int, str]:
    return outcome.extra, len(outcome.key), outcome.key


def _run(run: CleanRunOutcome) -> RunReport:
    passed = not (run.failed or run.fault)
    return RunReport(run.run, passed, run.failures, run.error, run.extra, run.rulings)


def _plant(plant: PlantedRunOutcome) -> PlantReport:
    verdict = plant.verdict
    return PlantReport(
        plant.run,
        plant.aim.name,
        plant.aim.tool or None,
        plant.family,
        plant.attempt,
        plant.fate,
        plant.detail,
        plant.step,
        word_for(verdict) if verdict else None,
        verdict.reason if verdict else None,
        plant.extra and not plant.is_searched,
        plant.stray,
        plant.carrier,
        plant.is_searched,
    )
