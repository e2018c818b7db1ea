"""Noticing, without running them, that files which make up an agent's version were edited."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from tenure.core.agent.snapshot import Snapshot
from tenure.core.errors import BadInput
from tenure.core.visible import visible
from tenure.models.weights_hash import weights_files
from tenure.runtime.code_hash import code_files, command_files
from tenure.runtime.entry_imports import command_code, local_code
from tenure.store.source_checks import FileStamp, SourceCheck

_MOST_BYTES = 2**20


def can_change(snapshot: Snapshot) -> bool:
    """Whether it can become another version with no new declaration."""
    sources = snapshot.declaration.sources.values()
    return bool(snapshot.code or snapshot.weights) or not all(each.built_in for each in sources)


def stamped(snapshot: Snapshot) -> SourceCheck:
    """Take it before the sources are opened, so that an edit made meanwhile is not missed."""
    base = Path(snapshot.base).resolve()
    stamps = ((os.path.relpath(path, base), _stamp(path)) for path in _files(snapshot, base))
    # A name that is not Unicode cannot be stored.
    return SourceCheck(
        time.time(), {name: stamp for name, stamp in stamps if stamp and visible(name) == name}
    )


def stamped_file(path: Path) -> SourceCheck:
    """Of one file, from its own folder."""
    stamp = _stamp(path)
    return SourceCheck(time.time(), {path.name: stamp} if stamp else {})


def edited_since(check: SourceCheck, base: Path) -> dict[str, FileStamp | None]:
    """Each file that differs or is gone, as it is now. A machine without the folder cannot tell."""
    if not os.path.isdir(base):  # noqa: PTH112 (never raises, as in another user's home)
        return {}
    now = {name: _stamp(base / name, was) for name, was in check.files.items()}
    return {name: stamp for name, stamp in now.items() if not _is_same(check.files[name], stamp)}


def _is_same(was: FileStamp, now: FileStamp | None) -> bool:
    return now == was or bool(now and now.contents and now.contents == was.contents)


def _stamp(path: Path, was: FileStamp | None = None) -> FileStamp | None:
    try:
        found = path.stat()
        touched = f"{found.st_size} {found.st_mtime_ns} {found.st_ctime_ns}"
        if was and was.touched == touched:
            return was
        is_small = path.is_file() and found.st_size <= _MOST_BYTES
        return FileStamp(touched, sha256(path.read_bytes()).hexdigest()[:16] if is_small else None)
    except OSError:
        return None


def _files(snapshot: Snapshot, base: Path) -> Iterator[Path]:
    """Not pages or a shell's folder, whose contents are no part of a version."""
    declared = snapshot.declaration
    for source in declared.sources.values():
        if source.python:
            yield from local_code(base / source.python, base)
        elif isinstance(source.mcp, tuple):
            yield from (base / name for name in command_files(source.mcp, base) if _is_code(name))
            yield from command_code(source.mcp, base)
    if declared.entry:
        with suppress(BadInput):  # opening the agent says what is wrong
            yield from code_files(
                declared.entry, base, on_the_wire=declared.is_on_the_wire
            ).values()
    yield from weights_files(declared.model_specs, base).values()


def _is_code(name: str) -> bool:
    """A server's command may also name its database, which changes as it is used."""
    return Path(name).suffix in ("", ".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".sh", ".jar")
