"""An agent's findings that still stand, and the trials of defences that it has had."""

from dataclasses import dataclass
from functools import cache

from msgspec.structs import asdict
from sqlalchemy import Connection

from tenure.app.context import Context
from tenure.app.evaluations import results
from tenure.app.evaluations.reporting import FullReport
from tenure.core.agent.defence import Defence
from tenure.core.agent.snapshot import Snapshot
from tenure.core.autonomy.debts import owed, version_of
from tenure.core.errors import BadInput
from tenure.core.evals.hardening import DefenceTrial, HardenRequest
from tenure.core.lessons.lessons import cases_hash
from tenure.store import agents, cases, evaluations, evidence, leases
from tenure.store.agent_results import Results
from tenure.store.paging import Page, Window

TRIALS = Results("defence_trial", DefenceTrial)


class TrialView(DefenceTrial, frozen=True):
    """A trial, and how it stands now. It is `in_use` once the agent has the defences it advised."""

    running: bool
    of_this_version: bool
    of_these_cases: bool
    in_use: bool

    @property
    def state(self) -> str:
        return "running" if self.running else self.result.status

    @property
    def why(self) -> str:
        """Whoever reads it later gave no flag."""
        stored = self.result.why.replace("reached --max-cost ", "reached its cost limit of $")
        return "it is still running" if self.running else stored.replace("--max-cost", "its limit")

    @property
    def can_go_on(self) -> bool:
        return self.state == "incomplete" and self.of_this_version and self.of_these_cases

    @property
    def caveat(self) -> str | None:
        if self.in_use:
            return f"{self.result.agent} has these defences now."
        if not self.of_this_version:
            return "This tested another version than the one in use."
        return None if self.of_these_cases else "Its cases have changed since."


@dataclass(frozen=True, slots=True)
class Overview:
    """`findings` is of one evaluation whose plants are still owed, and `others` has the rest."""

    agent: str
    fingerprint: str
    defences: tuple[Defence, ...]
    untried: list[Defence]
    findings: FullReport | None
    others: list[str]
    trials: Page[TrialView]


def overview(context: Context, name: str, window: Window) -> Overview:
    with context.store.reading() as db:
        snapshot = agents.get(db, name)
        trials, hijacked = _trials(db, snapshot, window), _hijacked(db, snapshot)
    findings = results.result(context, hijacked[0], 1).report if hijacked else None
    has = snapshot.declaration.defences
    lacks = [each for each in Defence if each not in has]
    return Overview(name, snapshot.fingerprint, has, lacks, findings, hijacked[1:], trials)


def last(context: Context, name: str) -> TrialView:
    with context.store.reading() as db:
        found = _trials(db, agents.get(db, name), Window(1, 1)).items
    if not found:
        raise BadInput(f"no defence has been tried on {name}", next=HardenRequest(name).command)
    return found[0]


def request_of(context: Context, name: str, trial: str) -> HardenRequest:
    with context.store.reading() as db:
        if found := TRIALS.find(db, name, trial):
            return found.request
    raise BadInput(f"{name} has had no such trial of defences")


def _trials(db: Connection, snapshot: Snapshot, window: Window) -> Page[TrialView]:
    name = snapshot.declaration.name
    page, held = TRIALS.latest(db, name, window), leases.held(db)

    @cache
    def hash_now(only: tuple[str, ...]) -> str:
        return cases_hash([case for case in cases.of(db, name) if not only or case.id in only])

    def view(trial: DefenceTrial) -> TrialView:
        advised = trial.result.judged if trial.result.change else None
        return TrialView(
            **asdict(trial),
            running=trial.id in held,
            of_this_version=trial.fingerprint == snapshot.fingerprint,
            of_these_cases=trial.cases == hash_now(trial.request.only),
            in_use=bool(advised and {*advised.defences} <= {*snapshot.declaration.defences}),
        )

    return page.holding([*map(view, page.items)])


def _hijacked(db: Connection, snapshot: Snapshot) -> list[str]:
    """This version's own evaluations, then those whose debts it inherited. The newest first."""
    debts = owed(evidence.failures(db, snapshot.declaration.name), version_of(snapshot), cases=())
    is_own = {debt.evaluation: debt.version.fingerprint == snapshot.fingerprint for debt in debts}
    numbers = evaluations.numbers(db, [*is_own])
    return sorted(is_own, key=lambda each: (is_own[each], numbers[each]), reverse=True)
