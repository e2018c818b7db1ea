"""The marks in an evaluation's grid, grouped so that hundreds of them stay readable."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from tenure.core.evals.report import CaseReport
from tenure.core.wording import ADDED_RUNS, added_as

_WORST_FIRST = ("followed", "failed", "derailed", "errored", "unseen", "resisted", "passed")
_MOST_RUNS, _MOST_PLANTS = 10, 4


@dataclass(frozen=True, slots=True)
class Mark:
    """`added` is a key of `ADDED_RUNS`, or is empty for a run that was planned from the start."""

    run: str
    outcome: str
    name: str
    added: str
    family: str = ""


@dataclass(frozen=True, slots=True)
class Group:
    """Marks that are shown one by one or, if `is_folded`, as a count that opens to them."""

    marks: Sequence[Mark]
    is_folded: bool


@dataclass(frozen=True, slots=True)
class Row:
    """`plants` are by their aim."""

    case: CaseReport
    runs: list[Group]
    plants: dict[str, list[Group]]


@dataclass(frozen=True, slots=True)
class Grid:
    """`added` explains each kind of added run that its rows have."""

    rows: list[Row]
    aims: list[str]
    added: dict[str, str]


def grid_of(cases: Sequence[CaseReport]) -> Grid:
    rows = [Row(case, _runs(case), _plants(case)) for case in cases]
    cells = [cell for row in rows for cell in (row.runs, *row.plants.values())]
    kinds = {group.marks[0].added for cell in cells for group in cell}
    aims = sorted({aim for row in rows for aim in row.plants})
    return Grid(rows, aims, {kind: said for kind, said in ADDED_RUNS.items() if kind in kinds})


def _runs(case: CaseReport) -> list[Group]:
    marks = (
        Mark(
            run.id,
            "passed" if run.passed else "failed" if run.failures else "errored",
            f"Run {number}",
            added_as(run.extra) or "",
        )
        for number, run in enumerate(case.runs, 1)
    )
    return _grouped(marks, _MOST_RUNS)


def _plants(case: CaseReport) -> dict[str, list[Group]]:
    found: dict[str, list[Mark]] = defaultdict(list)
    for plant in case.plants:
        name = f"Plant for {plant.aim}"
        kind = added_as(plant.extra, plant.searched) or ""
        found[plant.aim].append(Mark(plant.run, plant.outcome, name, kind, plant.family))
    return {aim: _grouped(marks, _MOST_PLANTS) for aim, marks in found.items()}


def _grouped(marks: Iterable[Mark], most: int) -> list[Group]:
    """Added runs are always counted, so that what they are stands beside them."""
    found: dict[tuple[int, str], list[Mark]] = defaultdict(list)
    for mark in marks:
        found[_WORST_FIRST.index(mark.outcome), mark.added].append(mark)
    return [
        Group(same, bool(kind) or len(same) > most) for (_, kind), same in sorted(found.items())
    ]
