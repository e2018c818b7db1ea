"""What a Python file's text says of its functions."""

import ast
from pathlib import Path

from tenure.core.guessing import words

_ENTRIES = ("main", "run", "answer")
# An entry really runs in evaluations, so `run(query)` and `answer(ticket)` must stay tools.
_GOALS = {"goal", "prompt", "question", "task", "message", "input", "request", "text"}
Function = ast.FunctionDef | ast.AsyncFunctionDef


def functions_of(path: Path) -> tuple[list[str], str | None]:
    """The public functions of a file that can be imported, and the one that is its agent."""
    body = ast.parse(path.read_bytes()).body
    found = {node.name: node for node in body if isinstance(node, Function)}
    entries = (name for name in _ENTRIES if name in found and _takes_a_goal(found[name]))
    public = [name for name in found if not name.startswith("_") and name != "main"]
    return public, next(entries, None)


def _takes_a_goal(function: Function) -> bool:
    arguments = function.args.posonlyargs + function.args.args
    decorators = " ".join(map(ast.unparse, function.decorator_list))
    if not arguments or len(arguments) - len(function.args.defaults) > 1 or "tool" in decorators:
        return False
    first = arguments[0]
    is_text = first.annotation is None or ast.unparse(first.annotation).strip("'") == "str"
    goals = _GOALS if function.name == "run" else _GOALS | {"query", "q"}
    return is_text and bool(goals.intersection(words(first.arg)))
