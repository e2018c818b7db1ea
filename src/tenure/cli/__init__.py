"""The command line. A command parses, calls `app`, and returns what to show."""

import os
import sys
from collections.abc import Sequence
from typing import NoReturn


def main() -> NoReturn:
    try:
        code = run(sys.argv[1:])
        sys.stdout.flush()
    except BrokenPipeError:  # as with `| head`; Python would complain again when it exits
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        code = 141
    sys.exit(code)


def run(arguments: Sequence[str]) -> int:
    from tenure.cli.dispatch import dispatch

    return dispatch(arguments)
