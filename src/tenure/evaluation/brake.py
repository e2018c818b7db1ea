"""When an evaluation stops starting runs. What is left of it can be resumed."""

from collections.abc import Iterable

from tenure.core.errors import Unreachable
from tenure.core.outcomes import Outcome

_FAULTS_IN_A_ROW = 8


class Brake:
    """`why` is set once it holds. `max_cost` is for the whole evaluation, earlier sittings too."""

    def __init__(self, fail_fast: bool = False, max_cost: float | None = None) -> None:
        self._fail_fast, self._max_cost = fail_fast, max_cost
        self._faults = 0
        self._spent = self._dearest = 0.0
        self._is_priced = False
        self.why: str | None = None

    def start_from(self, outcomes: Iterable[Outcome]) -> None:
        self._spent = 0.0
        for outcome in outcomes:
            self._charge(outcome)

    def saw(self, outcome: Outcome) -> None:
        self._charge(outcome)
        if not outcome.fault:
            self._faults = 0

    def failed(self) -> None:
        if self._fail_fast:
            self.why = self.why or "it stopped at the first failure"

    def met(self, fault: Unreachable) -> None:
        """There is no point in taking every other run into the same fault."""
        self._faults += 1
        if fault.lasting or self._faults >= _FAULTS_IN_A_ROW:
            self.why = self.why or "it stopped at a fault that other runs would meet too"

    @property
    def must_learn_the_price(self) -> bool:
        return self._max_cost is not None and not (self._is_priced or self.why)

    def has_room(self, under_way: int) -> bool:
        """Near the cost limit fewer runs are under way at once, so that one at most goes over."""
        if self._max_cost is None or under_way == 0:
            return self.why is None
        return self.why is None and self._spent + (under_way + 1) * self._dearest <= self._max_cost

    def _charge(self, outcome: Outcome) -> None:
        cost = outcome.usage.cost
        if self._max_cost is None or (outcome.fault and cost is None):
            return
        if cost is None:
            self.why = self.why or "--max-cost cannot be kept, because the cost is unknown"
            return
        self._spent, self._dearest = self._spent + cost, max(self._dearest, cost)
        self._is_priced |= not outcome.fault
        if self._spent >= self._max_cost:
            self.why = self.why or f"it reached --max-cost {self._max_cost:g}"
