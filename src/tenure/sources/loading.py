"""Imports a user's Python file, and its neighbours, as they are on disk now."""

import sys
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import invalidate_caches
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import CodeType, ModuleType

from tenure.core.errors import BadInput
from tenure.sources.results import described


class _FromSource(SourceFileLoader):
    """Cached bytecode is dated to the second, and so can outlive an edit."""

    def get_code(self, fullname: str) -> CodeType:
        return compile(self.get_data(self.path), self.path, "exec", dont_inherit=True)


class _Neighbours:
    """Finds modules in one folder. It stays off `sys.path`, where `email.py` would break us."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.names: set[str] = set()
        self.opened: dict[Path, ModuleType] = {}

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if path is None:
            spec = PathFinder.find_spec(name, [str(self.folder)])
            if spec is None or _is_installed(name):
                return None
        elif name.partition(".")[0] in self.names:
            spec = PathFinder.find_spec(name, path)
        else:
            return None
        if spec is not None:
            self.names.add(name)
            if isinstance(spec.loader, SourceFileLoader):
                spec.loader = _FromSource(name, spec.loader.path)
        return spec

    def forget(self) -> None:
        while self.names:
            sys.modules.pop(self.names.pop(), None)


def _is_installed(name: str) -> bool:
    others = (finder for finder in sys.meta_path if not isinstance(finder, _Neighbours))
    return any(finder.find_spec(name, None) for finder in others)


def already_loaded(path: Path) -> ModuleType | None:
    """The file as it was last loaded, if that is still open."""
    finders = (each for each in sys.meta_path if isinstance(each, _Neighbours))
    return next(filter(None, (each.opened.get(path.resolve()) for each in finders)), None)


@contextmanager
def loaded(source: str | None, path: Path) -> Iterator[ModuleType]:
    """Without a `source`, the file is an entry's."""
    what = f'Source "{source}"' if source else "The entry"
    if not path.is_file():
        raise BadInput(
            f"{what}: there is no file {path}.", next='Correct "python" in the declaration.'
        )
    path = path.resolve()
    for other in sys.meta_path:
        if isinstance(other, _Neighbours) and other.folder != path.parent:
            other.forget()  # its "helpers" is not this folder's
    neighbours = _Neighbours(path.parent)
    invalidate_caches()
    sys.meta_path.insert(0, neighbours)
    try:
        neighbours.opened[path] = _execute(what, path, neighbours)
        yield neighbours.opened[path]
    finally:
        sys.meta_path.remove(neighbours)
        neighbours.forget()


def _execute(what: str, path: Path, neighbours: _Neighbours) -> ModuleType:
    name = path.stem.replace(".", "_")
    if _is_installed(name):
        name = f"_tenure_{name}"
    loader = _FromSource(name, str(path))
    spec = spec_from_file_location(name, path, loader=loader)
    assert spec is not None
    module = sys.modules[name] = module_from_spec(spec)
    neighbours.names.add(name)
    try:
        loader.exec_module(module)
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f":{frame.lineno}" for frame in frames if frame.filename == str(path)]
        raise BadInput(
            f"{what}: {path}{lines[-1] if lines else ''} cannot be imported: {described(error)}",
            next=f"Correct the file, or install what it needs for {sys.executable}.",
        ) from error
    return module
