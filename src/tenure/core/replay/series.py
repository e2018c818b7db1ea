"""Replaying an agent's runs in the order in which they began, with what each leaves to the next."""

from collections import OrderedDict, deque
from collections.abc import Callable

from tenure.core.autonomy.grants import DAY
from tenure.core.gate.taint import TaintDelta
from tenure.core.replay.engine import Gap, Gate, ReplayedRun, replay
from tenure.core.run.continuing import exposure_of
from tenure.core.run.events import Driver, RunHeader
from tenure.core.run.run import Run

_TURNS_KEPT = 2000
Find = Callable[[str], Run | None]


class Series:
    """Carries a conversation from turn to turn, and a day's spending from run to run.

    `gate_for` gives the gate for a run, and `find` an earlier turn, unless it has been pruned.
    """

    def __init__(self, gate_for: Callable[[RunHeader], Gate], find: Find) -> None:
        self._gate_for, self._find = gate_for, find
        self._left: OrderedDict[tuple[str, bool], tuple[TaintDelta, bool]] = OrderedDict()
        """By a turn and whether the next is watched: what it leaves, and if its record is whole."""
        self._spends: deque[tuple[float, str, float]] = deque()
        self._today: dict[str, float] = {}

    def replay(self, run: Run) -> ReplayedRun:
        head = run.head
        self._catch_up(run)
        # An imported run's time may be that of its import, and no other kind really spends.
        if head.evaluation or head.driver is Driver.IMPORTED:
            return self._replay(run, {}, head.watched)
        while self._spends and self._spends[0][0] <= head.started_at - DAY:
            _, slot, amount = self._spends.popleft()
            self._today[slot] -= amount
        done = self._replay(run, self._today, head.watched)
        for slot, amount in () if head.watched else done.spent.items():
            self._spends.append((head.started_at, slot, amount))
            self._today[slot] = self._today.get(slot, 0) + amount
        return done

    def _catch_up(self, run: Run) -> None:
        """Replay the earlier turns that are not remembered, or began before the series."""
        missing: list[tuple[Run, bool]] = []
        while (earlier := run.head.earlier) and (earlier.run, run.head.watched) not in self._left:
            if (found := self._find(earlier.run)) is None:
                break
            missing.append((found, run.head.watched))
            run = found
        for turn, is_next_watched in reversed(missing):
            self._replay(turn, {}, is_next_watched)

    def _replay(self, run: Run, today: dict[str, float], is_next_watched: bool) -> ReplayedRun:
        head, gate = run.head, self._gate_for(run.head)
        known = self._left.get((head.earlier.run, head.watched)) if head.earlier else None
        earlier, is_whole = known or (None, True)
        done = replay(run, gate, earlier=earlier, today=today)
        if not is_whole:
            done.gaps.add(Gap.EARLIER_TURNS)
        left = exposure_of([done.run], gate.policies, watched=is_next_watched)
        self._left[head.id, is_next_watched] = left, not done.gaps
        if len(self._left) > _TURNS_KEPT:
            self._left.popitem(last=False)
        return done
