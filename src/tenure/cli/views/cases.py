"""Cases."""

from pathlib import Path

from msgspec import to_builtins

from tenure.app.cases.case_sets import Added
from tenure.app.cases.listing import CaseList
from tenure.cli.views.parts import Lines, line, next_move, short, warnings
from tenure.core.cases.case import Case
from tenure.core.cases.coverage import Coverage
from tenure.core.values import to_json
from tenure.core.wording import counted

_MOST_WARNINGS = 10


def added(result: Added) -> Lines:
    if len(result.ids) > 1:
        already = f"; it had {result.present} already" if result.present else ""
        yield line(f"Added {counted(result.added, 'case')} to {result.agent}{already}.")
    elif result.added:
        yield line(f"Added {result.id} to {result.agent}.")
    else:
        yield line(f"{result.agent} has this case already, as {result.id}.")
    yield from warnings(result.warnings[:_MOST_WARNINGS])
    if (more := len(result.warnings) - _MOST_WARNINGS) > 0:
        yield line(f"There are {more:,} more warnings, which --json lists.")
    yield next_move(f"tenure eval run {result.agent}")


def listed(found: CaseList) -> Lines:
    cases, gaps = found.cases, found.coverage
    if not cases:
        yield line(f"{gaps.agent} has no cases.")
    for each in cases:
        case = each.case
        yield line((case.id, "bold"), f"  {case.goal}")
        expected = (
            name if value is True else f"{name} {short(to_json(value), 200)}"
            for name, value in to_builtins(case).items()
            if name != "goal"
        )
        yield line((f"  {', '.join(expected) or 'no expectations'}", "dim"))
        if each.broken:
            yield line(("  broken: ", "red"), each.broken)
    if cases:
        yield line(found.what_counts)
    if found.what_is_broken:
        yield line((found.what_is_broken, "red"))
    yield from coverage(gaps)
    if not cases:
        yield next_move(f'tenure eval add {gaps.agent} --goal "..." --finishes --uses TOOL', "Or")


def coverage(gaps: Coverage) -> Lines:
    for words, tools in gaps.gaps:
        yield line((f"{words}: ", "yellow"), ", ".join(tools))
    if gaps.gaps:
        yield next_move(f"tenure eval draft {gaps.agent}")
    else:
        yield line("The cases cover every tool.")


def removed(case: Case) -> Lines:
    yield line(f"Removed {case.id}: {short(case.goal)}")


def exported(count: int, file: Path) -> Lines:
    yield line(f"Wrote {counted(count, 'case')} to {file}.")
