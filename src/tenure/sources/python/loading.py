"""Imports a user's Python file, and the modules around it, as they are on disk now."""

import sys
import time
import traceback
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module, invalidate_caches
from importlib.abc import Loader
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import spec_from_file_location
from pathlib import Path
from types import CodeType, ModuleType

from tenure.core.errors import BadInput
from tenure.sources.python.offline import ReachedForModel, away_from_models
from tenure.sources.results import described


def import_roots(file: Path, base: Path | None = None) -> list[Path]:
    """Where a file's absolute imports are looked for. `base` is its declaration's folder."""
    file = file.resolve()
    base = (base or file.parent).resolve()
    folders = [each for each in file.parents if each.is_relative_to(base)] or [file.parent]
    while _is_package(folders[-1]):
        folders.append(folders[-1].parent)
    above_a_package = [each.parent for each in folders if _is_package(each)][-1:]
    return list(dict.fromkeys([*above_a_package, *folders, base, base / "src"]))


def _is_package(folder: Path) -> bool:
    return (folder / "__init__.py").is_file() and bool(folder.name) and "." not in folder.name


class UncachedLoader(SourceFileLoader):
    """Cached bytecode is dated to the second, and so can outlive an edit."""

    def get_code(self, fullname: str) -> CodeType:
        return compile(self.get_data(self.path), self.path, "exec", dont_inherit=True)


class _FromSource(UncachedLoader):
    def exec_module(self, module: ModuleType) -> None:
        path = Path(self.path).resolve()
        _LOCAL.copies[path] = module, path.read_bytes()
        try:
            super().exec_module(module)
        except BaseException:
            _LOCAL.copies.pop(path, None)
            raise


class _Alias(Loader):
    """A file can be reached by two names, as `tools` and `app.tools`, and must run only once."""

    def __init__(self, module: ModuleType) -> None:
        self._module = module

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = self._module


class _Local:
    """Finds the user's modules. They stay off `sys.path`, where `email.py` would break us."""

    def __init__(self) -> None:
        self.roots: list[list[Path]] = []  # of each file that is open, the latest first
        self.since = 0  # when the oldest copy was loaded
        self.copies: dict[Path, tuple[ModuleType, bytes]] = {}
        self.places: dict[str, Path] = {}  # of each name that this has put in `sys.modules`
        self.renamed: dict[str, Path] = {}
        self.entries: set[Path] = set()

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if file := self.renamed.get(name):
            spec = spec_from_file_location(name, file, loader=_FromSource(name, str(file)))
        elif path is None:
            spec = self.top(name)
        else:
            spec = PathFinder.find_spec(name, path) if _first(name) in self.places else None
        if spec is not None:
            self.places[name] = _place(spec)
            if copy := self.copies.get(self.places[name]):
                spec.loader = _Alias(copy[0])
            elif isinstance(spec.loader, SourceFileLoader):
                spec.loader = _FromSource(name, spec.loader.path)
        return spec

    def top(self, name: str) -> ModuleSpec | None:
        return local_spec(name, [root for roots in self.roots for root in roots])

    def make_way(self) -> None:
        """Modules are kept until one is edited, since many cannot run twice in one process."""
        copies = self.copies.copy()  # a tool's thread may be importing
        edited = (not at.is_file() or at.read_bytes() != text for at, (_, text) in copies.items())
        open_roots = [root for roots in self.roots for root in roots]
        is_here = any(at.is_relative_to(root) for at in copies for root in open_roots)
        if not is_here or any(edited):
            self.forget()
        for name in [name for name in list(self.places) if "." not in name]:
            if (spec := self.top(name)) and _place(spec) != self.places[name]:
                self._drop(name)  # another folder's "helpers"

    def forget(self) -> None:
        self._drop()
        self.copies.clear()
        self.renamed.clear()
        self.since = time.time_ns()

    def put_entries_away(self) -> None:
        """A program acts at its entry's level only if it imports that file itself."""
        for name in [name for name, place in self.places.items() if place in self.entries]:
            package, _, own = name.rpartition(".")
            if package in sys.modules:
                vars(sys.modules[package]).pop(own, None)
            self._drop(name)

    def _drop(self, top: str | None = None) -> None:
        names = {name for name in list(self.places) if top in (None, name, _first(name))}
        for name in names:
            del self.places[name]
        # The program may have imported more of a package, while we were not looking.
        for name in list(sys.modules) if names else ():
            if name in names or _first(name) in names:
                del sys.modules[name]


_LOCAL = _Local()


def local_spec(name: str, roots: Iterable[Path]) -> ModuleSpec | None:
    """An installed module comes first, unless it is this very one, as through PYTHONPATH."""
    spec = PathFinder.find_spec(name, [str(root) for root in roots])
    if spec and (installed := _installed(name)) and _place(installed) != _place(spec):
        return None
    return spec


def _first(name: str) -> str:
    return name.partition(".")[0]


def _place(spec: ModuleSpec) -> Path:
    return Path(spec.origin or next(iter(spec.submodule_search_locations or ()), "")).resolve()


def _installed(name: str) -> ModuleSpec | None:
    others = (finder for finder in sys.meta_path if finder is not _LOCAL)
    return next(filter(None, (finder.find_spec(name, None) for finder in others)), None)


@contextmanager
def loaded(source: str | None, path: Path, base: Path | None = None) -> Iterator[ModuleType]:
    """Without a `source`, the file is an entry's. `base` is the declaration's folder."""
    what = f'Source "{source}"' if source else "The entry"
    require_file(what, path)
    path, roots = path.resolve(), import_roots(path, base)
    invalidate_caches()
    if not _LOCAL.roots:
        sys.meta_path.insert(0, _LOCAL)
    _LOCAL.roots.insert(0, roots)
    try:
        _LOCAL.make_way()
        yield programs_own(path) or execute(what, path, _name(path, _package(path, roots)))
    finally:
        _LOCAL.roots.remove(roots)
        if not _LOCAL.roots:
            sys.meta_path.remove(_LOCAL)
            _LOCAL.put_entries_away()


def require_file(what: str, path: Path) -> None:
    if not path.is_file():
        raise BadInput(
            f"{what}: there is no file {path}.", next='Correct "python" in the declaration.'
        )


def note_entry(entry: Path, files: Iterable[Path]) -> None:
    """`files` are those of its version, which a module may have read as it was imported."""
    _LOCAL.entries.add(entry.resolve())
    if any(file.stat().st_ctime_ns > _LOCAL.since for file in files):
        _LOCAL.forget()


def local_modules() -> list[ModuleType]:
    """The user's modules that have been imported so far."""
    return [module for module, _ in _LOCAL.copies.values()]


def programs_own(path: Path) -> ModuleType | None:
    """Frameworks have thousands of modules, of which only the file's namesakes are looked at."""
    names, own = list(sys.modules), (path.parent.name if path.stem == "__init__" else path.stem)
    installed = {name for name in names if "." not in name and "-packages" in _file_of(name)}
    installed |= {"tenure", *sys.stdlib_module_names}
    for name in [n for n in names if own in n or n.partition(".")[0] not in installed]:
        file = _file_of(name)
        if file.endswith(path.name) and name not in _LOCAL.places and Path(file).resolve() == path:
            return sys.modules.get(name)
    return None


def _file_of(name: str) -> str:
    module = sys.modules.get(name)
    file = vars(module).get("__file__") if isinstance(module, ModuleType) else None
    return file if isinstance(file, str) else ""


def _package(path: Path, roots: list[Path]) -> list[str]:
    """The parts of the name of a file's package, which may be a folder with no `__init__.py`."""
    above = [root for root in roots if root in path.parents]
    root = above[0] if above[0] != path.parent else above[-1]
    parts = list(path.parent.relative_to(root).parts)
    if not parts or "." in "".join(parts):
        return []
    spec, folder = _LOCAL.top(parts[0]), root / parts[0]
    if spec and _place(spec) in (folder, folder / "__init__.py"):
        return parts
    if _is_package(folder) and (other := _installed(parts[0])):
        # Its own imports would run the other's code, which is no part of the agent's version.
        raise BadInput(
            f"{folder} is hidden by an installed module of that name ({other.origin})",
            next="if that is a copy of it, install it with pip install -e. If not, rename it",
        )
    return []


def _name(path: Path, package: list[str]) -> str:
    """Its own name, unless that is taken, as by a copy that the program has imported itself."""
    name = ".".join(package if path.stem == "__init__" else [*package, path.stem])
    is_free = name and all(n in _LOCAL.places or n not in sys.modules for n in (_first(name), name))
    if is_free and "." not in path.stem:
        folder = [str(path.parent.parent if path.stem == "__init__" else path.parent)]
        spec = PathFinder.find_spec(name.split(".")[-1], folder) if package else _LOCAL.top(name)
        if spec and _place(spec) == path:
            return name
    name = ".".join([*package, f"_tenure_{path.stem.replace('.', '_')}"])
    while _LOCAL.renamed.setdefault(name, path) != path:
        name += "_"
    return name


def execute(what: str, path: Path, name: str) -> ModuleType:
    try:
        with away_from_models():
            return import_module(name)
    except ReachedForModel as error:
        _LOCAL.forget()
        raise BadInput(
            f"{what}: {path} asks a model (at {error}) as it is imported, so importing it may "
            "run an agent for real",
            next='move that line under if __name__ == "__main__":',
        ) from None
    except BadInput:
        raise
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f":{frame.lineno}" for frame in frames if frame.filename == str(path)]
        raise BadInput(
            f"{what}: {path}{lines[-1] if lines else ''} cannot be imported: {described(error)}",
            next=f"Correct the file, or install what it needs for {sys.executable}.",
        ) from error
