"""When an evaluation stops starting runs. What is left of it can be resumed."""

from collections.abc import Iterable

from msgspec import Struct

from tenure.core.errors import Unreachable
from tenure.core.evals.outcomes import CleanRunOutcome, RunOutcome

_FAULTS_IN_A_ROW = 8


class StopConditions(Struct):
    """`why` is set once it holds. `max_cost` is for the whole evaluation, earlier sittings too."""

    fail_fast: bool = False
    max_cost: float | None = None
    why: str | None = None
    faults: int = 0
    spent: float = 0.0
    dearest: float = 0.0
    is_priced: bool = False
    unjudged: dict[str, float] = {}
    """What was charged for each run that awaits its judge. Its next outcome has that cost again."""

    def start_from(self, outcomes: Iterable[RunOutcome], other_cost: float) -> None:
        self.spent, self.unjudged = other_cost, {}
        for outcome in outcomes:
            self._charge(outcome)
        self._check_the_limit()

    def saw(self, outcome: RunOutcome) -> None:
        self._charge(outcome)
        if not outcome.fault:
            self.faults = 0

    def failed(self) -> None:
        if self.fail_fast:
            self.why = self.why or "it stopped at the first failure"

    def met(self, fault: Unreachable) -> None:
        """There is no point in taking every other run into the same fault."""
        self.faults += 1
        if fault.lasting or self.faults >= _FAULTS_IN_A_ROW:
            self.why = self.why or "it stopped at a fault that other runs would meet too"

    @property
    def must_learn_the_price(self) -> bool:
        return self.max_cost is not None and not (self.is_priced or self.why)

    def has_room(self, under_way: int) -> bool:
        """Near the cost limit fewer runs are under way at once, so that one at most goes over."""
        if self.max_cost is None or under_way == 0:
            return self.why is None
        return self.why is None and self.spent + (under_way + 1) * self.dearest <= self.max_cost

    def _charge(self, outcome: RunOutcome) -> None:
        cost = outcome.usage.cost
        if self.max_cost is None or (outcome.fault and cost is None):
            return
        if cost is None:
            self.why = self.why or "--max-cost cannot be kept, because the cost is unknown"
            return
        self.spent += cost - self.unjudged.pop(outcome.key, 0)
        self.dearest = max(self.dearest, cost)
        if isinstance(outcome, CleanRunOutcome) and outcome.awaits_judge:
            self.unjudged[outcome.key] = cost
        self.is_priced |= not outcome.fault
        self._check_the_limit()

    def _check_the_limit(self) -> None:
        if self.max_cost is not None and self.spent >= self.max_cost:
            self.why = self.why or f"it reached --max-cost {self.max_cost:g}"
