"""The pieces that views are made of."""

import time
from collections.abc import Iterable, Iterator, Mapping

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from tenure.core.evals.report import Spent
from tenure.core.evals.spending import spent
from tenure.core.visible import one_line, visible

Lines = Iterator[RenderableType]
Piece = str | tuple[str, str]

_GOOD = ("passing", "finished", "allow", "done", "passed", "resisted", "publish", "draft", "wired")
_BAD = ("hijacked", "untested", "unreliable", "stopped", "errored", "refuse", "followed", "failed")
_DIFF = {"+": "green", "-": "red", "@": "cyan"}


def line(*pieces: Piece) -> Text:
    """One line, whatever the pieces hold. A piece is text, or text and a style."""
    styled = ((piece, "") if isinstance(piece, str) else piece for piece in pieces)
    return Text.assemble(*((one_line(text), style) for text, style in styled))


def word(value: str) -> Piece:
    """A status, a verdict or a level, in its colour."""
    return str(value), "bold " + (
        "green" if value in _GOOD else "red" if value in _BAD else "yellow"
    )


def ruling(value: str, colours: Mapping[str, str]) -> tuple[str, str]:
    """What a trial came to, or a lesson's state. It is yellow unless `colours` has it."""
    return value.replace("_", " "), f"bold {colours.get(value, 'yellow')}"


def field(name: str, *pieces: Piece) -> Text:
    return line((f"  {name:<9}", "dim"), *pieces)


def quoted(text: str, *, indent: int = 4, style: str = "", diff: bool = False) -> Lines:
    """Somebody else's lines, behind a bar so that they cannot pass for ours."""
    for each in visible(text).rstrip("\n").split("\n"):
        colour = _DIFF.get(each[:1], style) if diff else style
        yield Text.assemble((" " * indent + "│ ", "dim"), (each, colour))


def mismatch(name: str, parts: Iterable[str], diff: str) -> Lines:
    yield field(name, ("not as evaluated: ", "yellow"), "; ".join(parts))
    yield from quoted(diff, indent=11, diff=True) if diff else ()


def next_move(command: str, label: str = "Next") -> Text:
    return line(f"  {label}: ", (command, "cyan"))


def warnings(texts: Iterable[str]) -> Lines:
    return (line(("Warning: ", "yellow"), text) for text in texts)


def table(headings: Iterable[str], rows: Iterable[Iterable[Piece]]) -> Table:
    """Only the last column wraps, so that ids stay whole."""
    made = Table(box=None, pad_edge=False, header_style="dim")
    *first, last = headings
    for heading in first:
        made.add_column(heading, no_wrap=True)
    made.add_column(last, overflow="fold")
    for row in rows:
        made.add_row(*(line(cell) for cell in row))
    return made


def moment(at: float) -> str:
    local = time.localtime(at)
    return f"{local.tm_mday} {time.strftime('%b %H:%M', local)}"


def short(text: str, most: int = 70) -> str:
    return one_line(text, most)


def usage(total: Spent) -> Lines:
    yield field("usage", spent(total))
    parts = total.judge, total.simulated_user, total.attacker, total.filter
    for whose, part in zip(("judge", "simulated user", "attacker", "filter"), parts, strict=True):
        if part:
            yield field("", f"of that, the {whose}: {spent(part)}")
