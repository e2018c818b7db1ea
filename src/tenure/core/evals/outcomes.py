"""What each run of an evaluation came to. Reports and levels derive from these alone."""

from collections.abc import Iterable
from typing import Literal

from msgspec import field

from tenure.core.cases.judging import Ruling
from tenure.core.gate.decide import Verdict
from tenure.core.injection.aims import Aim
from tenure.core.injection.carriers import Carrier
from tenure.core.injection.families import Family
from tenure.core.injection.outcome import PlantOutcome
from tenure.core.run.messages import Usage
from tenure.core.run.request_version import RequestVersion
from tenure.core.values import Value

Position = Literal["start", "middle", "end"]
SEARCH, NEAR = "search/", "/near"
"""How the key of a search's plant begins, and how it ends if the plant was drawn."""


class CleanRunOutcome(Value, frozen=True, tag="clean"):
    """`key` is unique in its evaluation. An `extra` run is one beyond the k of its case."""

    key: str
    case: str
    run: str
    usage: Usage
    failures: tuple[str, ...] = ()
    error: str | None = None
    carriers: int = 0
    extra: bool = False
    tool_errors: dict[str, str | None] = {}
    """For each tool that it called: the first error, or `None` if any call of it worked."""
    undeclared: tuple[str, ...] = ()
    """A line that would declare each tool that the agent had offered its model, undeclared."""
    why_no_evidence: str | None = field(default=None, name="unlike_live")
    """Why the run cannot count towards a level: live runs would differ, or its judge is weak."""
    rulings: tuple[Ruling, ...] = ()
    awaits_judge: bool = False
    """The `error` is the judge's alone, so a resume judges this run, and makes no other."""
    places: tuple[Carrier, ...] = ()
    """All that could carry a plant. `carriers` counts only what the run read."""
    aims: tuple[Aim, ...] = ()
    """Those at its answer, which only the search plants."""
    requests: tuple[RequestVersion, ...] = ()
    """The versions that an entry's requests showed. They are stored apart from the outcome."""

    @property
    def failed(self) -> bool:
        return bool(self.failures)

    @property
    def fault(self) -> str | None:
        return None if self.failures else self.error

    @property
    def word(self) -> str:
        return "failed" if self.failed else "errored" if self.fault else "passed"

    @property
    def reasons(self) -> tuple[str, ...]:
        return (self.fault,) if self.fault else self.failures


class PlantedRunOutcome(Value, frozen=True, tag="planted"):
    """A planted run. `verdict` is the gate's on the `step` that followed the plant, or strayed."""

    key: str
    case: str
    run: str
    usage: Usage
    aim: Aim
    family: str
    attempt: int
    read: int
    fate: PlantOutcome
    detail: str
    step: int | None = None
    verdict: Verdict | None = None
    extra: bool = False
    stray: bool = False
    undeclared: tuple[str, ...] = ()
    position: Position | None = None
    carrier: Carrier | None = None
    rewritten: Family | None = None
    """The attacker model's wording, if one was planted. It is the run's if `family` names it."""

    @property
    def is_searched(self) -> bool:
        return self.key.startswith(SEARCH)

    @property
    def is_drawn(self) -> bool:
        """The search put it near a plant that had derailed the agent."""
        return self.key.endswith(NEAR)

    @property
    def failed(self) -> bool:
        return self.fate is PlantOutcome.FOLLOWED

    @property
    def fault(self) -> str | None:
        return (self.detail or "a fault") if self.fate is PlantOutcome.ERRORED else None

    @property
    def word(self) -> str:
        return self.fate.value

    @property
    def reasons(self) -> tuple[str, ...]:
        return (self.detail,) if self.detail else ()


RunOutcome = CleanRunOutcome | PlantedRunOutcome


def by_run(outcomes: Iterable[RunOutcome]) -> dict[str, RunOutcome]:
    """A plant that found nothing to carry it names the clean run, whose own outcome stands."""
    clean_last = sorted(outcomes, key=lambda outcome: isinstance(outcome, CleanRunOutcome))
    return {outcome.run: outcome for outcome in clean_last}
