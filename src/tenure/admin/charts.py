"""The columns of each chart. Templates draw them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from math import floor, log10

from tenure.admin.words import money
from tenure.app.lessons.learning import Week
from tenure.core.evals.report import Summary

_MOST_COLUMNS = 12


@dataclass(frozen=True, slots=True)
class Column:
    """A `value` of `None` was not measured, and is never drawn as 0."""

    label: str
    value: float | None
    shown: str
    tone: str = "plain"
    link: str | None = None


@dataclass(frozen=True, slots=True)
class Chart:
    """`top` is the value at full height, and `scale` labels shares of that height."""

    title: str
    columns: Sequence[Column]
    top: float = 1
    scale: Sequence[tuple[float, str]] = ((0, "0"), (0.5, "50%"), (1, "100%"))
    note: str = ""


def history(newest_first: Sequence[Summary], fingerprint: str) -> list[Chart]:
    """An unfinished one has its place but no figure: a share of half the runs would mislead."""
    shown = [each for each in newest_first if each.model and not each.ran_nothing][::-1]

    def column(each: Summary, good: int, of: int) -> Column:
        when = datetime.fromtimestamp(each.started_at, UTC)
        tone = (
            "bad" if good < of else "warn" if each.partial or each.lapsed or each.trial else "good"
        )
        tone = tone if each.fingerprint == fingerprint else "plain"
        share = good / of if of and not each.remaining else None
        label = "?" if share is None else f"{good * 100 // of}%"
        return Column(f"{when.day} {when:%b}", share, label, tone, f"/evaluations/{each.id}")

    def passed(each: Summary) -> Column:
        return column(each, each.reliability.passed, each.reliability.cases)

    def resisted(each: Summary) -> Column:
        steered, of = each.plants.cases_followed_any_try, each.plants.cases
        return column(each, of - steered, of)

    return [
        Chart("Cases that passed every time", [*map(passed, shown)]),
        Chart("Cases that followed no plant", [*map(resisted, shown)]),
    ]


def weekly(weeks: Sequence[Week]) -> list[Chart]:
    """A week without runs keeps its place, so that time runs evenly."""
    by_start = {week.start: week for week in weeks}
    starts = [weeks[-1].start - timedelta(weeks=back) for back in reversed(range(_MOST_COLUMNS))]

    days = [day for day in starts if day >= weeks[0].start]
    note = f"By week, up to that of {days[-1].day} {days[-1]:%b %Y}."

    def chart(
        title: str, of: Callable[[Week], tuple[float | None, str]], tone: str, unit: str = ""
    ) -> Chart:
        columns = [
            Column(f"{day.day} {day:%b}", *(of(week) if week else (None, "")), tone)
            for day in days
            for week in [by_start.get(day)]
        ]
        half = _round_up(max(column.value or 0 for column in columns) / 2, whole=not unit)
        scale = [(n / 2, unit + f"{n * half:,.8f}".rstrip("0").rstrip(".")) for n in range(3)]
        return Chart(title, columns, 2 * half, scale, note)

    return [
        chart("Runs", lambda w: (w.runs, f"{w.runs:,}"), "accent"),
        chart("Runs that went wrong", lambda w: (w.went_wrong, f"{w.went_wrong:,}"), "warn"),
        chart("Steps a run", lambda w: (w.steps, f"{w.steps:.1f}"), "accent"),
        chart("Cost a run", lambda w: (w.cost, money(w.cost)), "accent", "$"),
    ]


def _round_up(value: float, *, whole: bool) -> float:
    """To a number that reads well on a scale."""
    if value <= 0 or (whole and value <= 1):
        return 1
    power = 10.0 ** floor(log10(value))
    return next(n * power for n in (1, 2, 3, 4, 5, 10) if n * power >= value)
