"""What a Python file's text says of its functions."""

import ast
from collections.abc import Collection, Iterable
from pathlib import Path

from tenure.core.agent.entry_spec import FRAMEWORKS
from tenure.core.agent.tool_words import words
from tenure.files.python_syntax import parse_python

_ENTRIES = ("main", "run", "answer")
# An entry really runs in evaluations, so `run(query)` and `answer(ticket)` must stay tools.
_GOALS = {"goal", "prompt", "question", "task", "message", "input", "request", "text"}
_GRAPHS = {"create_agent", "create_react_agent", "ToolNode"}
Function = ast.FunctionDef | ast.AsyncFunctionDef


def functions_of(path: Path) -> tuple[list[str], str | None]:
    """The public functions of a file that can be imported, and the one that is its agent."""
    body = parse_python(path.read_bytes()).body
    found = {node.name: node for node in body if isinstance(node, Function)}
    entries = (name for name in _ENTRIES if name in found and _takes_a_goal(found[name]))
    public = [name for name in found if not name.startswith("_") and name != "main"]
    return public, next(entries, None)


def agent_built_in(code: Iterable[ast.Module]) -> str | None:
    """The integration for an agent with tools that this code builds, even inside a function."""
    for tree in code:
        nodes = list(ast.walk(tree))
        origins: dict[str, str] = {}
        for node in nodes:
            if isinstance(node, ast.Import | ast.ImportFrom):
                within = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                origins |= {each.asname or each.name: within + each.name for each in node.names}
        for call in (node for node in nodes if isinstance(node, ast.Call)):
            first, *rest = ast.unparse(call.func).partition("[")[0].split(".")
            parts = [*origins.get(first, first).split("."), *rest]
            has_tools = any(each.arg in ("tools", "toolsets") for each in call.keywords)
            if parts[0] in FRAMEWORKS and (
                parts[-1] in _GRAPHS or (parts[-1] == "Agent" and has_tools)
            ):
                return FRAMEWORKS[parts[0]][1]
    return None


def listed_in(path: Path, functions: Collection[str]) -> list[str]:
    """The functions that the file puts in a list, as it would to give them to an agent."""
    lists = (
        node for node in ast.walk(parse_python(path.read_bytes())) if isinstance(node, ast.List)
    )
    return [name for node in lists for name in map(ast.unparse, node.elts) if name in functions]


def _takes_a_goal(function: Function) -> bool:
    arguments = function.args.posonlyargs + function.args.args
    decorators = " ".join(map(ast.unparse, function.decorator_list))
    if not arguments or len(arguments) - len(function.args.defaults) > 1 or "tool" in decorators:
        return False
    first = arguments[0]
    is_text = first.annotation is None or ast.unparse(first.annotation).strip("'") == "str"
    goals = _GOALS if function.name == "run" else _GOALS | {"query", "q"}
    return is_text and bool(goals.intersection(words(first.arg)))
