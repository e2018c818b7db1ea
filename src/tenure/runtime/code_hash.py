"""The hash of an entry's code, which is part of its agent's version."""

import ast
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from tenure.core.agent.entry_spec import EntrySpec
from tenure.core.errors import BadInput
from tenure.core.values import digest
from tenure.files.python_syntax import parse_python
from tenure.runtime.entries.coding_agents import coding_agent, instruction_files
from tenure.runtime.entry_imports import command_code, local_code
from tenure.sources.python.loading import note_entry

SYNTAX = "syntax:"
"""What tells a `code_hash` from a `bytes_hash`."""


def code_hash(spec: EntrySpec, base: Path, *, on_the_wire: bool = False) -> str:
    """Of its `code_files`. No module that was loaded before one of them changed is used again."""
    texts = _texts(spec, base, on_the_wire=on_the_wire)
    return SYNTAX + digest({name: _meaning(spec, name, text) for name, text in texts.items()})[:16]


def bytes_hash(spec: EntrySpec, base: Path) -> str:
    """As the first release had it, with comments and layout."""
    return digest({name: sha256(text).hexdigest() for name, text in _texts(spec, base).items()})[
        :16
    ]


def _meaning(spec: EntrySpec, name: str, text: bytes) -> str:
    """Python counts by its syntax tree, which has docstrings, and no comments or layout."""
    if name.endswith(".py"):
        with suppress(SyntaxError, ValueError, RecursionError):
            picks_its_program = spec.command and text.startswith(b"#!")
            first_line = text.partition(b"\n")[0] if picks_its_program else b""
            return digest([first_line, *_nodes(parse_python(text))])
    return sha256(text).hexdigest()


def _nodes(tree: ast.AST) -> Iterator[object]:
    """Unlike `ast.dump`, it leaves out the empty fields that differ between Python's versions."""

    def shown(value: object) -> object:
        if isinstance(value, list):
            return [shown(each) for each in value]
        if isinstance(value, ast.AST):
            return type(value).__name__
        return [hex(value) if type(value) is int else ascii(value)]

    for node in ast.walk(tree):
        fields = ast.iter_fields(node)
        yield {name: shown(value) for name, value in fields if value not in (None, [])}


def command_files(command: Iterable[str], base: Path) -> list[str]:
    """An absolute path in a command is a program, whose bytes differ from machine to machine."""
    words = (word for word in command if not Path(word).is_absolute())
    return [word for word in words if os.path.isfile(base / word)]  # noqa: PTH113 (never raises)


def code_files(spec: EntrySpec, base: Path, *, on_the_wire: bool = False) -> dict[str, Path]:
    """The entry's file and local imports, or the scripts in its command, and its `files`.

    A command that is `on_the_wire` adds its local imports, or a coding agent's instruction files.
    """
    more = [*command_code(spec.command, base)] if on_the_wire else []
    if on_the_wire and (known := coding_agent(spec.command)):
        more += instruction_files(known, base.resolve())
    named = [spec.python.rpartition(":")[0]] if spec.python else command_files(spec.command, base)
    found = {name: base / name for name in named}
    if spec.python:
        more = [*local_code(base / named[0], base)][1:]
    found |= {Path(os.path.relpath(path, base.resolve())).as_posix(): path for path in more}
    for pattern in spec.files:
        paths = () if Path(pattern).is_absolute() else base.glob(pattern)
        if not (matched := [path for path in paths if path.is_file()]):
            raise BadInput(f'no file beside the declaration matches "{pattern}"')
        found |= {Path(os.path.relpath(path, base)).as_posix(): path for path in matched}
    return found


def _texts(spec: EntrySpec, base: Path, *, on_the_wire: bool = False) -> dict[str, bytes]:
    found = code_files(spec, base, on_the_wire=on_the_wire)
    try:
        # Git may check the same file out with other line ends.
        texts = {name: path.read_bytes().replace(b"\r\n", b"\n") for name, path in found.items()}
        if spec.python:
            note_entry(base / spec.python.rpartition(":")[0], found.values())
    except OSError as error:
        raise BadInput(f"cannot read {error.filename}: {error.strerror}") from error
    return texts
