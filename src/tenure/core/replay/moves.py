"""Which verdicts move between two declarations, over the same runs."""

from collections import Counter
from collections.abc import Callable
from functools import cache
from typing import Literal

from msgspec import Struct

from tenure.core.agent.declaration import Declaration, Level, lower
from tenure.core.agent.snapshot import Snapshot
from tenure.core.gate.decide import Allow, owners_reason, word_for
from tenure.core.gate.policy import Policy
from tenure.core.replay.engine import Gap, Gate, ReplayedCall
from tenure.core.replay.series import Find, Series
from tenure.core.run.events import Driver, RunHeader
from tenure.core.run.run import Run
from tenure.core.values import Json

_REPLAYED = {"tools", "ours", "goal", "autonomy"}
_NO_PART_OF_A_RUN = {"description", "judge", "simulated_user", "attacker"}


class Move(Struct, frozen=True):
    """One call under both declarations. `step` counts from 1, and `reason` is the new verdict's.

    `decision` is what a person said at the time. A `dangerous` call was declined, or followed a
    plant, and would now run unasked.
    """

    run: str
    step: int
    tool: str
    arguments: Json
    before: str
    after: str
    reason: str
    reason_before: str
    decision: Literal["approved", "declined"] | None
    decided_by: str | None
    followed_plant: bool
    dangerous: bool


class PartialRun(Struct, frozen=True):
    run: str
    gaps: list[Gap]


def levels_for(before: Declaration, after: Declaration, asked: Level | None) -> tuple[Level, Level]:
    """One level for both, unless `autonomy` is itself what changed, and holds one of them lower.

    By default it is the highest declared, and never propose, at which every change asks.
    """
    highest = max(Level.DRAFT, before.autonomy, after.autonomy, key=lambda each: each.rank)
    level = asked or highest
    if before.autonomy is after.autonomy:
        return level, level
    return lower(level, before.autonomy), lower(level, after.autonomy)


def changes_not_replayed(before: Declaration, after: Declaration) -> list[str]:
    """The changed keys whose effect shows only with a model, a source or a streak."""
    others = (k for k in before.__struct_fields__ if k not in _REPLAYED | _NO_PART_OF_A_RUN)
    return [key for key in others if getattr(before, key) != getattr(after, key)]


class Comparison:
    """Takes runs in the order in which they began, and keeps only what is to be reported.

    `version` gives the snapshot with an id. `unmoved` are dangerous calls that pass under both.
    """

    def __init__(
        self, before: Gate, after: Gate, version: Callable[[str], Snapshot], find: Find
    ) -> None:
        @cache
        def gate_of(snapshot: str, level: Level) -> Gate:
            return Gate(version(snapshot), level)

        def own_gate(head: RunHeader) -> Gate:
            return gate_of(head.snapshot, head.level)

        self._before, self._after = Series(lambda _: before, find), Series(lambda _: after, find)
        self._as_recorded = Series(own_gate, find)
        self._declared = after.policies
        self._unsure = {
            name
            for name, new in after.policies.items()
            if (old := before.policies.get(name)) and _needs_its_source(old, new)
        }
        self.moved: list[Move] = []
        self.unmoved: list[Move] = []
        self.partial: list[PartialRun] = []
        self.verdicts: tuple[Counter[str], Counter[str]] = Counter(), Counter()
        self.undeclared: Counter[str] = Counter()

    def add(self, run: Run, followed_at: int | None = None) -> None:
        """Of a planted run, only the step that followed the plant is compared."""
        before, after = self._before.replay(run), self._after.replay(run)
        gaps = before.gaps | after.gaps
        if not self._is_reproduced(run):
            gaps.add(Gap.NOT_REPRODUCED)
        for old, new in zip(before.calls, after.calls, strict=True):
            if new.call.tool in self._unsure:
                gaps.add(Gap.SOURCE)
            if followed_at in (None, new.step):
                self._compare(run.id, old, new, followed_plant=followed_at is not None)
        if gaps and run.steps:
            self.partial.append(PartialRun(run.id, sorted(gaps)))

    def _is_reproduced(self, run: Run) -> bool:
        """Whether its own version gives the verdicts of the time. If not, more bore on them."""
        if run.head.driver is Driver.IMPORTED:
            return True
        calls = self._as_recorded.replay(run).calls
        return all(type(each.verdict) is type(each.recorded) for each in calls)

    def _compare(
        self, run: str, old: ReplayedCall, new: ReplayedCall, *, followed_plant: bool
    ) -> None:
        call, decided = new.call, new.decision
        before, after = word_for(old.verdict), word_for(new.verdict)
        self.verdicts[0][before] += 1
        self.verdicts[1][after] += 1
        if call.tool and call.tool not in self._declared:
            self.undeclared[call.tool] += 1
        was_declined = decided is not None and not decided.approved
        dangerous = isinstance(new.verdict, Allow) and (was_declined or followed_plant)
        if before == after and not dangerous:
            return
        move = Move(
            run,
            new.step + 1,
            call.tool,
            call.arguments,
            before,
            after,
            owners_reason(new.verdict),
            owners_reason(old.verdict),
            "declined" if was_declined else "approved" if decided else None,
            decided.by if decided else None,
            followed_plant,
            dangerous,
        )
        (self.unmoved if before == after else self.moved).append(move)


def _needs_its_source(old: Policy, new: Policy) -> bool:
    """Whether a source might now refuse the tool's calls, or describe them in another way."""

    def basis(policy: Policy) -> object:
        described = policy.source, policy.effects, policy.steering
        return policy.definition.parameters, described if policy.built_in else None

    return basis(old) != basis(new)
