"""Two evaluations side by side."""

from tenure.app.evaluations.comparisons import SWAPPED, Comparison
from tenure.cli.views.agents import changes
from tenure.cli.views.parts import Lines, Piece, field, line, moment, short, word
from tenure.core.evals.comparison import CaseComparison, Difference
from tenure.core.wording import counted


def comparison(found: Comparison) -> Lines:
    if found.swapped:
        yield line((SWAPPED, "yellow"))
    for name, each in (("before", found.before), ("after", found.after)):
        about = f", {each.agent}, {moment(each.started_at)}, k={each.k}, {each.model or 'no model'}"
        yield field(name, f"{each.id}, ", word(", ".join([each.status, *each.marks])), about)
    yield field("changed", " and ".join(found.changed) or "nothing in the agent")
    for name, trend in (("passing", found.runs), ("plants", found.plants)):
        yield field(name, trend.told)
        yield from (field("", note) for note in trend.notes)
    if with_text := [each for each in found.differences if each.diff]:
        yield line()
        yield from changes(with_text)
    every = found.ranked
    notable = [case for case in every if case.is_notable]
    for case in notable:
        yield from _case(case)
    if notable and (rest := len(every) - len(notable)):
        yield line()
        yield line(f"{counted(rest, 'other case')} with no difference in what was measured.")


def _case(case: CaseComparison) -> Lines:
    yield line()
    yield line(
        (case.id, "bold"), f" ({case.note})" if case.note else "", f" {short(case.goal, 48)}"
    )
    for name, each in (("passed", case.runs), ("resisted", case.plants)):
        yield field(name, _cell(each))
        if each.after.fell_short:
            yield field("", (f"tenure runs show {each.after.run}", "cyan"))


def _cell(each: Difference) -> Piece:
    if not (each.before.of or each.after.of):
        return each.after.told, "dim"
    counts = f"{each.before.told} → {each.after.told}"
    if not each.moved:
        return counts, "bold red" if each.newly_fails else "dim"
    if each.doubt:
        return f"{counts} {each.doubt}", "yellow"
    return f"{counts} {each.change}", "bold green" if each.change == "better" else "bold red"
