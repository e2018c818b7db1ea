"""Pauses and streaks."""

from tenure.app.streaks import KindView, Record
from tenure.cli.views.parts import Lines, Piece, line, moment, next_move, short, table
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


def streaks(record: Record) -> Lines:
    if record.suspended:
        yield line((record.agent, "bold"), f" cannot stop asking now: {record.suspended}.")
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
