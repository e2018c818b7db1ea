"""From arguments to an exit code."""

import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack, redirect_stdout

from cyclopts import CycloptsError

from tenure.cli import shown
from tenure.cli.commands import app
from tenure.cli.shown import Exit, Shown
from tenure.core.errors import BadInput, TenureError


def dispatch(arguments: Sequence[str], on_loaded: Callable[[], None]) -> int:
    end = arguments.index("--") if "--" in arguments else len(arguments)
    as_json = "--json" in arguments[:end]
    tokens = [each for each in arguments[:end] if each != "--json"] + list(arguments[end:])
    try:
        result = _call(tokens, as_json, on_loaded)
    except TenureError as error:
        shown.fail(str(error), error.next, as_json)
        return Exit.BAD_INPUT if isinstance(error, BadInput) else Exit.INCOMPLETE
    except KeyboardInterrupt:
        shown.fail("interrupted. What was done so far is kept", shown.session.on_interrupt, as_json)
        return Exit.INTERRUPTED
    if result is None:
        return Exit.DONE
    shown.show(result, as_json)
    return result.code


def _call(tokens: list[str], as_json: bool, on_loaded: Callable[[], None]) -> Shown | None:
    try:
        " ".join(tokens).encode()
        command, bound, _ = app.parse_args(tokens, print_error=False, exit_on_error=False)
    except UnicodeEncodeError:
        raise BadInput("an argument is not valid UTF-8") from None
    except CycloptsError as error:
        asking = " ".join(["tenure", *(error.command_chain or ()), "--help"])
        raise BadInput(str(error), next=asking) from None
    on_loaded()
    with ExitStack() as stack:
        shown.session = shown.Session(as_json, stack, sys.stdout)
        if command.__module__.startswith("tenure."):
            # Whatever a user's own tool prints must not end up in our output.
            stack.enter_context(redirect_stdout(sys.stderr))
        result = command(*bound.args, **bound.kwargs)
    return result if isinstance(result, Shown) else None
