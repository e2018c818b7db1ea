"""The command line. A command parses, calls `app`, and returns what to show."""

import gc
import os
import sys
from collections.abc import Callable, Sequence
from typing import NoReturn

_OBJECTS_BETWEEN_COLLECTIONS = 20_000


def main() -> NoReturn:
    gc.disable()  # until the command is loaded: imports make many objects, and little garbage
    try:
        code = run(sys.argv[1:], _collect_from_here)
        sys.stdout.flush()
    except BrokenPipeError:  # as with `| head`; Python would complain again when it exits
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        code = 141
    sys.exit(code)


def run(arguments: Sequence[str], on_loaded: Callable[[], None] = lambda: None) -> int:
    from tenure.cli.dispatch import dispatch

    return dispatch(arguments, on_loaded)


def _collect_from_here() -> None:
    gc.freeze()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    gc.enable()
