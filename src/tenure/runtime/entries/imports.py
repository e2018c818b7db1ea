"""What a Python entry's code imports, read without running it."""

import ast
from collections.abc import Iterable, Iterator
from pathlib import Path

_INTEGRATIONS = {f"tenure.api.{name}" for name in ("openai_agents", "pydantic_ai", "langgraph")}


def local_code(file: Path) -> dict[Path, ast.Module]:
    """The file, then each module in its folder that it imports, directly or through another."""
    found: dict[Path, ast.Module] = {}
    left = [file]
    while left:
        if (path := left.pop()) in found:
            continue
        try:
            found[path] = ast.parse(path.read_bytes())
        except (OSError, SyntaxError, ValueError):  # reading or loading it will say what is wrong
            found[path] = ast.Module([], [])
        for name, level in _imported(found[path]):
            place = path.parents[min(level, len(path.parents)) - 1] if level else file.parent
            for part in name.split("."):
                place /= part
                modules = (place / "__init__.py", place.with_name(f"{place.name}.py"))
                left.extend(filter(Path.is_file, modules))
    return found


def calls_an_integration(code: Iterable[ast.Module]) -> bool:
    for tree in code:
        if _INTEGRATIONS.isdisjoint(name.removesuffix(".guard") for name, _ in _imported(tree)):
            continue
        nodes = list(ast.walk(tree))
        names = {"guard"} | {
            n.asname for n in nodes if isinstance(n, ast.alias) and n.name == "guard"
        }
        called = (ast.unparse(node.func) for node in nodes if isinstance(node, ast.Call))
        if any(name.rpartition(".")[2] in names for name in called):
            return True
    return False


def _imported(tree: ast.Module) -> Iterator[tuple[str, int]]:
    """Each dotted name that may be a module, and the number of dots before it."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from ((alias.name, 0) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                yield ".".join(filter(None, (node.module, alias.name))), node.level
