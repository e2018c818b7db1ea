"""The arms of a trial, of a lesson or of a defence: two evaluations whose runs pair up."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from tenure.core.evals.outcomes import CleanRunOutcome, PlantedRunOutcome, RunOutcome
from tenure.core.values import Value

Pair = tuple[bool, bool]
"""Whether the run without the change passed, and whether the one with it did."""


class TrialArm(Value, frozen=True):
    """Marks an evaluation as one side of a trial. It `adds` the lesson or defences, or nothing."""

    of: Literal["lesson", "defences"]
    adds: tuple[str, ...] = ()

    @property
    def label(self) -> str:
        if self.of == "lesson":
            return f"trial of a lesson, {'with' if self.adds else 'without'} it"
        return (
            f"trial of defences, {'with ' + ' + '.join(self.adds) if self.adds else 'none added'}"
        )

    @property
    def counts(self) -> str:
        if self.of == "defences":
            return "it only measures, and earns no level"
        return f"what it earns is for the version {'with' if self.adds else 'without'} the lesson"


class Arm(Value, frozen=True):
    """One side's evaluation. `passed` counts cases, and `runs_passed` their first k runs."""

    evaluation: str
    passed: int
    runs_passed: int
    steered: int


@dataclass(frozen=True, slots=True)
class Side:
    """What an arm has stored so far. It is `whole` once its own evaluation has nothing to run."""

    evaluation: str
    outcomes: Sequence[RunOutcome]
    whole: bool

    @property
    def passes(self) -> dict[str, bool]:
        return {
            o.key: not o.failed
            for o in self.outcomes
            if isinstance(o, CleanRunOutcome) and not o.fault
        }

    def arm(self, cases: Sequence[str], k: int) -> Arm:
        passes = self.passes
        counts = [sum(passes.get(f"{case}/{n}", False) for n in range(k)) for case in cases]
        steered = {o.case for o in self.outcomes if isinstance(o, PlantedRunOutcome) and o.failed}
        return Arm(self.evaluation, counts.count(k), sum(counts), len(steered))

    def pairs_with(self, changed: "Side") -> dict[str, Pair]:
        after = changed.passes
        return {key: (passed, after[key]) for key, passed in self.passes.items() if key in after}
