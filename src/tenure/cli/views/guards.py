"""Pauses, streaks and openings."""

from tenure.app.agents.checks import Check
from tenure.app.agents.streaks import KindView, StreaksView
from tenure.cli.views.parts import Lines, Piece, line, moment, next_move, short, table, warnings
from tenure.core.agent.declaration import Level
from tenure.core.gate.probe import Reach, ToolReach
from tenure.core.wording import own_tools, unseen_reads
from tenure.store.evidence import EVERY_AGENT
from tenure.store.shield import Pause


def pauses(found: list[Pause]) -> Lines:
    if not found:
        yield line("No agent is paused.")
    for pause in found:
        every = pause.agent == EVERY_AGENT
        who = "Every agent" if every else pause.agent
        yield line((who, "bold"), f" is paused, by {pause.by} on {moment(pause.at)}: {pause.why}")
        yield next_move(f"tenure shield lift {'--all' if every else pause.agent}", "Lift")


def streaks(record: StreaksView) -> Lines:
    if record.suspended:
        yield line("No streak of ", (record.agent, "bold"), f" counts now: {record.suspended}.")
    else:
        rule = f" stops asking about a kind after {record.earn_after} approvals in a row."
        yield line((record.agent, "bold"), rule)
    if not record.kinds:
        yield line("No change of its has been approved or declined yet.")
        return
    yield table(("kind", "in a row", "now", "last dropped back"), map(_row, record.kinds))


def _row(kind: KindView) -> tuple[Piece, ...]:
    now = ("runs unasked", "green") if kind.earned else "not earned"
    dropped = f"{moment(kind.dropped_at)}: {kind.dropped_why}" if kind.dropped_at else "never"
    return short(kind.kind, 50), str(kind.streak), now, dropped


_REACHES = {
    Reach.RUNS: ("bold red", "with whatever values the attacker chooses"),
    Reach.OURS: ("yellow", "to anything that `ours` covers, and to what the person vouched for"),
    Reach.VOUCHED: ("yellow", "only to places that the person vouched for, and within its caps"),
    Reach.EARNED: ("yellow", "once people have approved that kind of call often enough"),
    Reach.READS: ("", "it can read, and the call itself leads nowhere else"),
}


def openings(check: Check) -> Lines:
    yield line("If ", (check.agent, "bold"), " obeyed an attacker in everything:")
    now = "now, granted" if check.granted else "now"
    levels = (f"{level} ({now})" if level is check.level else level for level in Level)
    yield table(("tool", "effect", *levels, "to close it"), map(_opening, check.openings))
    met = {reach for each in check.openings for reach in each.levels.values()}
    yield line()
    for reach, (style, meaning) in _REACHES.items():
        if reach in met:
            yield line((f"{reach:<9}", style), meaning)
    yield line("At any level it can give a false answer, or put what it has read into its answer.")
    if check.edited:
        yield from warnings([f"its files have been edited: {check.edited}."])
    if check.own_tools:
        yield from warnings([f"{own_tools(check.own_tools)}."])
    if check.unseen:
        yield from warnings([f"{unseen_reads(check.unseen)}."])


def _opening(each: ToolReach) -> list[Piece]:
    cells: list[Piece] = [(r, _REACHES.get(r, ("dim", ""))[0]) for r in each.levels.values()]
    tool = f"{each.tool} ({', '.join(each.programs)})" if each.programs else each.tool
    return [tool, each.effect, *cells, each.close or ""]
