"""What a command gives back, and how it reaches the terminal."""

import re
import sys
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

if TYPE_CHECKING:
    from rich.console import RenderableType

    from tenure.app.context import Context

View = Callable[[Any], Iterable["RenderableType"]]
_UNSAFE_IN_JSON = re.compile("[\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


class Exit(IntEnum):
    DONE = 0
    FELL_SHORT = 1
    BAD_INPUT = 2
    INCOMPLETE = 3
    INTERRUPTED = 130


@dataclass(frozen=True, slots=True)
class Shown:
    """--json prints `value`, and `view` shows it to a person. Text is printed as it is."""

    value: object
    view: View | str
    code: Exit = Exit.DONE


@dataclass(slots=True)
class Session:
    """The command that is under way. `out` is the real standard output."""

    as_json: bool = False
    stack: ExitStack = field(default_factory=ExitStack)
    out: TextIO = sys.stdout
    on_interrupt: str | None = None


session = Session()


def context(home: Path | None = None) -> "Context":
    from tenure.app.context import local

    opened = local(home)
    session.stack.callback(opened.close)
    return opened


def show(result: Shown, as_json: bool) -> None:
    if as_json:
        _print_json(result.value)
    elif isinstance(result.view, str):
        sys.stdout.flush()
        sys.stdout.buffer.write(result.view.encode())
    else:
        write(result.view(result.value), sys.stdout)


def write(lines: Iterable["RenderableType"], file: TextIO) -> None:
    from rich.console import Console
    from rich.text import Text

    console = Console(file=file, markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 10_000
    for line in lines:
        # A line is left for the terminal to wrap, so that a command in it can be copied whole.
        console.print(line, soft_wrap=isinstance(line, str | Text))


def may_go_on() -> bool:
    """Only a person at a terminal is asked."""
    if not (sys.stdin.isatty() and sys.stderr.isatty()):
        return True
    print("Go on? [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def fail(message: str, next_move: str | None, as_json: bool) -> None:
    from tenure.core.visible import visible

    if as_json:
        _print_json({"error": message, "next": next_move})
    print(visible(message + (f"\n  Next: {next_move}" if next_move else "")), file=sys.stderr)


def _print_json(value: object) -> None:
    from msgspec.json import encode, format

    text = _UNSAFE_IN_JSON.sub(lambda m: f"\\u{ord(m[0]):04x}", format(encode(value)).decode())
    sys.stdout.flush()
    sys.stdout.buffer.write(f"{text}\n".encode())
