"""What a Python entry's code imports, read without running it."""

import ast
import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path

from tenure.core.agent.entry_spec import FRAMEWORKS
from tenure.files.python_syntax import parse_python
from tenure.sources.python.loading import import_roots

_INTEGRATIONS = {f"tenure.api.{name}" for _, name in FRAMEWORKS.values()}


def local_code(file: Path, base: Path | None = None) -> dict[Path, ast.Module]:
    """The file, then each local module that importing it may run, directly or through another.

    Only the files decide, and not `sys.path`, so every machine finds the same ones.
    """
    file, roots = file.resolve(), import_roots(file, base)
    found: dict[Path, ast.Module] = {}
    packages = (folder / "__init__.py" for folder in file.parents if folder.parent in roots)
    left = [*filter(Path.is_file, packages), file]
    while left:
        if (path := left.pop()) in found:
            continue
        try:
            found[path] = parse_python(path.read_bytes())
        except (OSError, SyntaxError, ValueError):  # reading or loading it will say what is wrong
            found[path] = ast.Module([], [])
        for name, level in _imported(found[path]):
            for root in [path.parents[min(level, len(path.parents)) - 1]] if level else roots:
                left.extend(filter(Path.is_file, _modules(root, name)))
    return found


def command_code(command: Sequence[str], base: Path) -> Iterator[Path]:
    """The scripts, `-m` modules and `module:app` in a command, with their local imports."""
    files = [base / word for word in command if word.endswith(".py") and not Path(word).anchor]
    names = [f"{word}.__main__" for option, word in pairwise(command) if option == "-m"]
    names += [word.partition(":")[0] for word in command if ":" in word]
    for name in (name for name in names if all(map(str.isidentifier, name.split(".")))):
        files += [*_modules(base, name), *_modules(base / "src", name)]
    for file in filter(os.path.isfile, files):
        yield from local_code(file, base)


def _modules(place: Path, name: str) -> Iterator[Path]:
    for part in name.split("."):
        yield from (place / part / "__init__.py", place / f"{part}.py")
        place /= part


def imported_names(code: Iterable[ast.Module]) -> set[str]:
    return {name for tree in code for name, level in _imported(tree) if not level}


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
