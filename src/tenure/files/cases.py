"""Case files: JSON Lines, a JSON or YAML list, or CSV."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Literal, TypeVar

import msgspec

from tenure.core.cases.case import Case
from tenure.core.errors import BadInput
from tenure.core.values import Json, to_json
from tenure.files import json_text, limits, table
from tenure.files.scalars import is_null
from tenure.files.shape import shaped
from tenure.files.text import Keys, nearest_line, read_text, spelling

T = TypeVar("T")
Format = Literal["jsonl", "json", "yaml", "csv"]

_FORMATS: dict[str, Format] = {
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "json",
    ".yaml": "yaml",
    ".yml": "yaml",
    ".csv": "csv",
    ".tsv": "csv",
}
_FIELDS = frozenset(Case.__struct_encode_fields__)
_SPELLINGS = frozenset(map(spelling, (*_FIELDS, "id")))
_NOT_RAW_IN_YAML = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")


def format_of(path: Path) -> Format | None:
    return _FORMATS.get(path.suffix.lower())


def read_cases(path: Path) -> list[tuple[str, Case]]:
    """Each case with its place, such as "cases.csv:7"."""
    format = format_of(path)
    text = read_text(
        path, limits.YAML_CASE_FILE_BYTES if format == "yaml" else limits.CASE_FILE_BYTES
    )
    if format is None and not re.match(r"\s*[\[{]", text):
        format = "csv" if path.suffix.lower() in ("", ".txt") else None
        if format is None:
            raise BadInput(f"{path.name}: a case file ends in one of: {', '.join(_FORMATS)}.")
    read = {"yaml": _from_yaml, "csv": _from_table}.get(format or "json", _from_json)
    cases = list(read(text, path.name))
    if not cases:
        raise BadInput(f"{path.name}:1: the file holds no cases.")
    return cases


def parse_case(data: Json, where: str, as_yaml: Mapping[str, str] | None = None) -> Case:
    """A case from plain data, with the checks that a file gets. Errors begin with `where`.

    `as_yaml` has more of its fields, each as the text that would follow its key in a file. Errors
    in those begin with the key and the line.
    """
    if not as_yaml:
        return _case(data, lambda _: where)

    from tenure.files import yaml_text

    def place(keys: Keys) -> str:
        if not keys or keys[0] not in loaded:
            return where
        return f"{keys[0]}:{nearest_line(loaded[str(keys[0])][1], keys[1:])}"

    loaded = {key: yaml_text.load(text, key) for key, text in as_yaml.items()}
    return _case(data | {key: value for key, (value, _) in loaded.items()}, place)


def _case(data: object, where: Callable[[Keys], str]) -> Case:
    if isinstance(data, dict):
        data = {key: value for key, value in data.items() if not _ignored(key, value)}
    return shaped(Case, data, "the case", where)


def _ignored(key: object, value: object) -> bool:
    """An `id` comes from the content, and exporters write null for a cell that is blank."""
    if is_null(value) and value != "":
        return spelling(str(key)) in _SPELLINGS
    return key not in _FIELDS and spelling(str(key)) == "id"


def _counted(items: Iterable[T], name: str) -> list[T]:
    """Counted before any is checked, so that too many are refused quickly."""
    found = list(islice(items, limits.CASES + 1))
    if len(found) > limits.CASES:
        raise BadInput(
            f"{name}: the file holds more than {limits.CASES:,} cases, which is the limit. "
            "Split it into smaller files."
        )
    return found


def _from_json(text: str, name: str) -> Iterator[tuple[str, Case]]:
    def where(line: int, span: slice, keys: Keys) -> str:
        if span.stop - span.start < limits.MB:  # A huge case is placed by its first line.
            line = nearest_line(json_text.lines(text[span], line), keys)
        return f"{name}:{line}"

    for line, span, data in _counted(json_text.items(text, name), name):
        yield f"{name}:{line}", _case(data, partial(where, line, span))


def _from_yaml(text: str, name: str) -> Iterator[tuple[str, Case]]:
    from tenure.files import yaml_text

    def where(index: int, keys: Keys) -> str:
        return f"{name}:{nearest_line(lines, (index, *keys))}"

    found, lines = yaml_text.load(text, name)
    for index, data in enumerate(_counted(found if isinstance(found, list) else [found], name)):
        yield where(index, ()), _case(data, partial(where, index))


def _from_table(text: str, name: str) -> Iterator[tuple[str, Case]]:
    for line, header, cells in _counted(table.rows(text, name), name):
        where = f"{name}:{line}"
        yield where, parse_case(table.record(header, cells, where), where)


def write_cases(cases: Iterable[Case], format: Format) -> str:
    """Text that `read_cases` reads as exactly these cases."""
    if format == "jsonl":
        return "".join(to_json(case) + "\n" for case in cases)
    if format == "json":
        return msgspec.json.format(to_json(list(cases)), indent=2) + "\n"
    records = [msgspec.to_builtins(case) for case in cases]
    return table.write(records) if format == "csv" else _to_yaml(records)


def value_as_yaml(value: Json | list[Json]) -> str:
    """Keys and values, or a list of such, as text that `parse_case` reads as exactly that."""
    return _flow(value) if isinstance(value, dict) or not value else _entries(value)


def _entries(records: list[Json]) -> str:
    return "".join(
        f"{' ' if index else '-'} {key}: {_flow(value)}\n"
        for data in records
        for index, (key, value) in enumerate(data.items())
    )


def _flow(value: object) -> str:
    """As JSON, which every version of YAML reads alike."""
    text = json.dumps(value, ensure_ascii=False)
    return _NOT_RAW_IN_YAML.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def _to_yaml(records: list[Json]) -> str:
    from tenure.files import yaml_text

    text = _entries(records)
    if len(text.encode()) > limits.YAML_CASE_FILE_BYTES:
        raise BadInput(
            f"as YAML these cases pass {limits.YAML_CASE_FILE_BYTES // limits.MB} MB, and could "
            "not be read back. Write them as JSON Lines."
        )
    yaml_text.check_size(text, "these cases as YAML")
    return text or "[]\n"
