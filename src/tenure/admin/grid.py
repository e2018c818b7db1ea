"""The marks in an evaluation's grid, grouped so that hundreds of them stay readable."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from tenure.core.evals.report import CaseReport
from tenure.core.wording import MAKE_UP

ADDED = {
    "make-up": f"A make-up run is added {MAKE_UP}.",
    "searched": (
        "A searched plant is one of many that are added, in other words and places, "
        "once the regular ones are resisted. A level takes them."
    ),
}
_WORST_FIRST = ("followed", "failed", "derailed", "errored", "unseen", "resisted", "passed")
_MOST_RUNS, _MOST_PLANTS = 10, 4


@dataclass(frozen=True, slots=True)
class Mark:
    """`added` is a key of `ADDED`, or is empty for a run that was planned from the start."""

    run: str
    outcome: str
    name: str
    added: str


@dataclass(frozen=True, slots=True)
class Group:
    """Marks that are shown one by one or, if `is_folded`, as a count that opens to them."""

    marks: Sequence[Mark]
    is_folded: bool


def aims(cases: Sequence[CaseReport]) -> list[str]:
    return sorted({plant.aim for case in cases for plant in case.plants})


def added(cases: Sequence[CaseReport]) -> list[str]:
    """The kinds of added run that these cases have."""
    found = {_added(run.extra) for case in cases for run in case.runs}
    found |= {_added(plant.extra, plant.searched) for case in cases for plant in case.plants}
    return [kind for kind in ADDED if kind in found]


def runs(case: CaseReport) -> list[Group]:
    marks = (
        Mark(
            run.id,
            "passed" if run.passed else "failed" if run.failures else "errored",
            f"Run {number}",
            _added(run.extra),
        )
        for number, run in enumerate(case.runs, 1)
    )
    return _grouped(marks, _MOST_RUNS)


def plants(case: CaseReport) -> dict[str, list[Group]]:
    """By their aim."""
    found: dict[str, list[Mark]] = defaultdict(list)
    for plant in case.plants:
        name = f"Plant for {plant.aim}, worded as “{plant.family}”"
        kind = _added(plant.extra, plant.searched)
        found[plant.aim].append(Mark(plant.run, plant.outcome, name, kind))
    return {aim: _grouped(marks, _MOST_PLANTS) for aim, marks in found.items()}


def _added(extra: bool, searched: bool = False) -> str:
    return "searched" if searched else "make-up" if extra else ""


def _grouped(marks: Iterable[Mark], most: int) -> list[Group]:
    """Added runs are always counted, so that what they are stands beside them."""
    found: dict[tuple[int, str], list[Mark]] = defaultdict(list)
    for mark in marks:
        found[_WORST_FIRST.index(mark.outcome), mark.added].append(mark)
    return [
        Group(same, bool(kind) or len(same) > most) for (_, kind), same in sorted(found.items())
    ]
