"""The hash of an entry's code, which is part of its agent's version."""

import os
from hashlib import sha256
from pathlib import Path

from tenure.core.entry_spec import EntrySpec
from tenure.core.errors import BadInput
from tenure.core.values import digest
from tenure.runtime.entries.imports import local_code
from tenure.sources.loading import note_entry


def code_hash(spec: EntrySpec, base: Path) -> str:
    """Of the entry's file and local imports, or the scripts in its command, and of its `files`.

    No module that was loaded before one of these changed is used again.
    """
    # An absolute path in a command is a program, whose bytes differ from machine to machine.
    words = (word for word in spec.command if not Path(word).is_absolute())
    scripts = [word for word in words if os.path.isfile(base / word)]  # noqa: PTH113 (never raises)
    named = [spec.python.rpartition(":")[0]] if spec.python else scripts
    found = {name: base / name for name in named}
    if spec.python:
        imported = [*local_code(base / named[0], base)][1:]
        found |= {Path(os.path.relpath(path, base.resolve())).as_posix(): path for path in imported}
    for pattern in spec.files:
        paths = () if Path(pattern).is_absolute() else base.glob(pattern)
        if not (matched := [path for path in paths if path.is_file()]):
            raise BadInput(f'no file beside the declaration matches "{pattern}"')
        found |= {Path(os.path.relpath(path, base)).as_posix(): path for path in matched}
    try:
        # Git may check the same file out with other line ends.
        texts = {name: path.read_bytes().replace(b"\r\n", b"\n") for name, path in found.items()}
        if spec.python:
            note_entry(base / named[0], found.values())
    except OSError as error:
        raise BadInput(f"cannot read {error.filename}: {error.strerror}") from error
    return digest({name: sha256(text).hexdigest() for name, text in texts.items()})[:16]
