"""The command line. A command parses, calls `app`, and returns what to show."""

import errno
import gc
import os
import sys
from collections.abc import Callable, Sequence
from typing import NoReturn

_OBJECTS_BETWEEN_COLLECTIONS = 20_000
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def main() -> NoReturn:
    gc.disable()  # until the command is loaded: imports make many objects, and little garbage
    try:
        code = run(sys.argv[1:], _collect_from_here)
        sys.stdout.flush()
    except KeyboardInterrupt:  # before the command began, or while its result was being shown
        print("interrupted", file=sys.stderr)
        code = 130
    except BrokenPipeError:  # as with `| head`
        _drop_output()
        code = 141
    except OSError as error:
        if error.errno not in _NO_ROOM:
            raise
        _drop_output()
        print(error.strerror, file=sys.stderr)
        code = 3
    sys.exit(code)


def run(arguments: Sequence[str], on_loaded: Callable[[], None] = lambda: None) -> int:
    from tenure.cli.dispatch import dispatch

    return dispatch(arguments, on_loaded)


def _drop_output() -> None:
    """Python would try to write it again when it exits, and complain."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _collect_from_here() -> None:
    gc.freeze()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    gc.enable()
