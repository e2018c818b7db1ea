"""Two evaluations side by side."""

from tenure.app.evaluations.comparisons import SWAPPED, Comparison
from tenure.cli.views.parts import Lines, Piece, field, line, moment, next_move, short, table, word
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
        yield field(name, "; ".join(filter(None, (trend.told, trend.chance))))
    every = found.ranked
    if notable := [case for case in every if case.is_notable]:
        yield line()
        yield table(("case", "runs passed", "plants resisted", "goal"), map(_row, notable))
        if rest := len(every) - len(notable):
            yield line(f"{counted(rest, 'other case')} not listed.")
        for side in (notable[0].plants.after, notable[0].runs.after):
            if side.fell_short:
                yield next_move(f"tenure runs show {side.run}")
                break


def _row(case: CaseComparison) -> tuple[Piece, ...]:
    goal = f"({case.note}) {case.goal}" if case.note else case.goal
    return case.id, _cell(case.runs), _cell(case.plants), short(goal, 50)


def _cell(each: Difference) -> Piece:
    if not (each.before.of or each.after.of):
        return each.after.told, "dim"
    counts = f"{each.before.told} → {each.after.told}"
    if not each.moved:
        return counts, "bold red" if each.newly_fails else "dim"
    if each.could_be_chance:
        return f"{counts} could be chance"
    return f"{counts} {each.change}", "bold green" if each.change == "better" else "bold red"
