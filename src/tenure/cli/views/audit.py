"""The audit log."""

from tenure.app.audit import EntryView
from tenure.cli.views.parts import Lines, field, line, moment, short, table
from tenure.core.values import to_json
from tenure.store.audit import Chain


def listed(entries: list[EntryView]) -> Lines:
    if not entries:
        yield line("The audit log is empty.")
        return
    rows = (
        (str(e.number), moment(e.at), e.actor, e.action, e.agent, short(to_json(e.detail), 400))
        for e in entries
    )
    yield table(("#", "when", "who", "what", "agent", "detail"), rows)


def chain(checked: Chain) -> Lines:
    yield line((checked.verdict, "bold green" if checked.broken_at is None else "bold red"))
    yield field("verified", f"{checked.entries:,} {'entry' if checked.entries == 1 else 'entries'}")
    yield field("head", checked.head)
    if checked.broken_at is None:
        yield line(f"  {checked.blind_spot}")
        yield line("  Keep this head somewhere else, and give it to a later check as --head.")
