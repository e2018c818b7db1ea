"""What a trial of defences will try, and what that is likely to take."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cache
from itertools import cycle, islice
from math import ceil
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace
from sqlalchemy import Connection

from tenure.app.cases import case_sets
from tenure.app.evaluations.estimates import forecast_for
from tenure.app.evaluations.options import within
from tenure.core.agent.declaration import Declaration
from tenure.core.agent.defence import Defence
from tenure.core.agent.model_spec import ModelSpec
from tenure.core.agent.snapshot import Snapshot
from tenure.core.cases.case import Case
from tenure.core.errors import BadInput
from tenure.core.evals.defence_trial import Defences, sets_to_try
from tenure.core.evals.forecast import Figure, Forecast, Part, parts_of
from tenure.core.evals.hardening import MOST_PLANTS, HardenRequest
from tenure.core.evals.plan import MOST_K
from tenure.core.lessons.lessons import cases_hash
from tenure.core.values import digest, to_json
from tenure.models import parse_model
from tenure.models.weights_hash import weights_hashes
from tenure.runtime.agent import Agent
from tenure.runtime.live.authority import effective_level
from tenure.runtime.live.level_changes import at_stake
from tenure.store import agents, cases

_HEADROOM = 1.5


class HardenEstimate(Struct, frozen=True):
    """The most that a whole trial takes. `None` is unknown. `warning` says what is at stake."""

    arms: int
    runs: int
    requests: int | None
    cost: float | None
    warning: str | None = None
    sets: list[Defences] = []

    @property
    def limit(self) -> float | None:
        """A cost limit to suggest, in whole cents, which leaves room for the estimate's error."""
        return ceil(self.cost * _HEADROOM * 100) / 100 if self.cost else None


@dataclass(frozen=True, slots=True)
class TrialPlan:
    """Each of `sets` is added to the defences that the agent has."""

    request: HardenRequest
    snapshot: Snapshot
    cases: list[Case]
    sets: list[Defences]
    filter: ModelSpec | None
    warnings: list[str]

    @property
    def key(self) -> str:
        request = self.request
        return digest(
            [self.snapshot.fingerprint, cases_hash(self.cases), request.k, request.plants]
        )

    @property
    def id(self) -> str:
        """Trials that have one `key` share their evaluations, and differ in what they compare."""
        return "tr_" + digest([self.key, self.sets, self.filter])[:16]

    def declaration(self, added: Defences) -> Declaration:
        """Without an attacker, which would give the arms different plants."""
        declared = replace(self.snapshot.declaration, attacker=None)
        defences = tuple(each for each in Defence if each in (*declared.defences, *added))
        model = self.filter if Defence.FILTER in added else declared.filter
        return replace(declared, defences=defences, filter=model) if added else declared

    async def version(self, added: Defences) -> Snapshot:
        declared = self.declaration(added)
        weights = await weights_hashes(declared.model_specs, Path(self.snapshot.base))
        return replace(self.snapshot, declaration=declared, weights=weights)

    def change(self, added: Defences) -> list[str]:
        lines = [f"defences: [{', '.join(self.declaration(added).defences)}]"]
        if self.filter and Defence.FILTER in added:
            lines.append(f"filter: {to_json(self.filter)}")
        return lines

    def estimate(self, db: Connection) -> HardenEstimate:
        request = self.request
        arms = [(), *self.sets, *(self.sets[-1:] if len(self.sets) > 1 else ())]
        planted = islice(cycle(case for case in self.cases if not case.tracking), request.plants)
        runs = {True: [(c, request.k) for c in self.cases], False: [(c, 1) for c in planted]}

        @cache
        def forecast(*, filters: bool) -> tuple[Forecast, Collection[Part]]:
            """No other defence asks a model."""
            declared = self.declaration((Defence.FILTER,) if filters else ())
            return forecast_for(db, declared)[1], parts_of(declared)

        forecasts = [forecast(filters=Defence.FILTER in arm) for arm in arms]

        def likely(figure: Figure) -> float | None:
            found = [each.of(part, figure, runs) for each, parts in forecasts for part in parts]
            return None if None in found else sum(filter(None, found), 0.0)

        each_arm, requests = len(self.cases) * request.k + request.plants, likely("requests")
        rounded = None if requests is None else round(requests)
        figures = len(arms), len(arms) * each_arm, rounded, likely("cost")
        warning = at_stake(request.agent, effective_level(db, self.snapshot))
        return HardenEstimate(*figures, warning, self.sets)


def plan_trial(db: Connection, request: HardenRequest, opened: Agent | None = None) -> TrialPlan:
    within("--k", request.k, MOST_K)
    within("--plants", request.plants, MOST_PLANTS)
    name = request.agent
    snapshot = opened.snapshot if opened else agents.get(db, name)
    if opened and opened.untestable:
        raise BadInput(f"{name} cannot be evaluated: {opened.untestable}")
    declared, own = snapshot.declaration, cases.of(db, name)
    chosen = case_sets.pick(own, request.only, name) if request.only else own
    if all(case.tracking for case in chosen):
        raise BadInput(f"{name} has no cases to plant in", next=f"tenure eval draft {name}")
    case_sets.checked(case_sets.named(chosen), snapshot)

    wanted = [
        d for d in Defence if d in (request.defences or Defence) if d not in declared.defences
    ]
    if request.filter and Defence.FILTER not in wanted:
        raise BadInput("--filter names a model for the filter, which is not being tried")
    warnings = []
    if Defence.FILTER in wanted and not (request.filter or declared.names_model):
        lack = f"{name} names no model, and the filter needs one"
        if request.defences or wanted == [Defence.FILTER]:
            raise BadInput(lack, next="give --filter MODEL")
        wanted.remove(Defence.FILTER)
        warnings.append(f"{lack}. To try it too, give --filter MODEL.")
    if not wanted:
        raise BadInput(f"{name} has those defences already", next=f"tenure agent check {name}")
    sets = [tuple(wanted)] if request.defences else sets_to_try(tuple(wanted))
    model = parse_model(request.filter, declared.model_spec) if request.filter else None
    return TrialPlan(request, snapshot, list(chosen), sets, model, warnings)
