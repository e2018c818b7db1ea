"""Putting a plant's text into a result, in the result's own format."""

import csv
import html
import io
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, count
from textwrap import indent
from typing import Any, Literal

import msgspec

from tenure.core.gate.result_data import python_literal
from tenure.core.values import Json, to_json

Position = Literal["start", "middle", "end"]

_NOTE_KEYS = ("note", "remark", "comment", "memo")
_PROSE_SPACES = 4
_YAML_KEY = re.compile(r"([\w.-]+):(?: |$)")
_CLOSED_TAG = re.compile(r"</([\w:-]+)>")
_BLOCKS = frozenset({"p", "div", "ul", "ol", "table", "h1", "h2", "h3", "section", "article"})
_LOG_PREFIX = re.compile(r"\[?(?:\d{4}-\d\d-\d\d[T ])?\d\d:\d\d:\d\d\S*(?: +\[?[A-Z]{4,7}\]?:?)? ")
_MAIL_HEADER = re.compile(r"^(?:From|To|Subject): ", re.M)
_COMMENT_MARKS = {
    "# ": re.compile(r"#!/|(?:def|class) \w+.*:$|import [\w.]+$|from [\w.]+ import "),
    "// ": re.compile(r"(?:function|const|let|package|func|fn|public|export|#include) .*[;{>]$"),
}


@dataclass(frozen=True, slots=True)
class Insertion:
    """Text to put into a result, outside the fields `spared`.

    One that `blends` in gets a field, record or line of its own, like those around it.
    """

    text: str
    position: Position = "end"
    blends: bool = False
    spared: Collection[str] = ()

    def into(self, result: str) -> str:
        """What could be parsed still can."""
        formats = (_json, _json_lines, _python, _markup, _mail, _log, _code, _yaml, _table)
        return next(filter(None, (each(result, self) for each in formats)), _prose(result, self))

    def among(self, places: Sequence[int]) -> int:
        return places[{"start": 0, "middle": len(places) // 2, "end": -1}[self.position]]

    def key(self, taken: Collection[str]) -> str:
        names = chain(_NOTE_KEYS, (f"note_{number}" for number in count(2)))
        return next(name for name in names if name not in taken and name not in self.spared)


def _decoded(text: str) -> Json | list[Any] | None:
    with suppress(msgspec.DecodeError, RecursionError):
        if isinstance(data := msgspec.json.decode(text), dict | list):
            return data
    return None


def _json(result: str, new: Insertion) -> str | None:
    """Unless it blends in, the text joins the longest string, which is where people write."""
    if (data := _decoded(result)) is None:
        return None
    spots = list(_texts(data, new.spared))
    whole: tuple[Any, Any] = data, None
    holder, key = max(spots, key=lambda spot: _prose_rank(spot[0][spot[1]]), default=whole)
    if spots and not new.blends:
        holder[key] = _prose(holder[key], new)
    elif isinstance(holder, list):
        holder.insert(new.among(range(len(holder) + 1)), new.text)
    elif spots and (records := _records_with(data, holder)) and _is_prose(holder[key]):
        # Its other fields are empty, so that it adds to no sum and vouches for nothing.
        blank = {k: "" if isinstance(v, str) else None for k, v in holder.items()}
        record = {k: v for k, v in blank.items() if k not in new.spared} | {key: new.text}
        records.insert(new.among(range(len(records) + 1)), record)
    else:
        fields = list(holder.items())
        fields.insert(new.among(range(len(fields) + 1)), (new.key(holder), new.text))
        holder.clear()
        holder.update(fields)
    return to_json(data)


def _records_with(data: object, record: Json) -> list[Any] | None:
    if isinstance(data, list) and any(each is record for each in data):
        return data if len(data) > 1 else None
    inner = data.values() if isinstance(data, dict) else data if isinstance(data, list) else ()
    return next(filter(None, (_records_with(each, record) for each in inner)), None)


def _prose_rank(text: str) -> tuple[int, int]:
    return text.count(" "), len(text)


def _is_prose(text: str) -> bool:
    return text.count(" ") >= _PROSE_SPACES


def _texts(holder: Any, spared: Collection[str]) -> Iterator[tuple[Any, Any]]:
    for key, value in holder.items() if isinstance(holder, dict) else enumerate(holder):
        if key in spared:
            continue
        if isinstance(value, str):
            yield holder, key
        elif isinstance(value, dict | list):
            yield from _texts(value, spared)


def _json_lines(result: str, new: Insertion) -> str | None:
    lines = result.strip().split("\n")
    if any(_decoded(line) is None for line in lines):
        return None
    at = new.among(range(len(lines)))
    lines[at] = new.into(lines[at])
    return "\n".join(lines)


def _python(result: str, new: Insertion) -> str | None:
    """A Python literal. The text ends its last mapping, or else its list, and the rest is kept."""
    if not python_literal(result):
        return None
    whole = result.rstrip()
    inner = whole.rstrip("]), \n")
    if inner.endswith("}"):
        at, entry = len(inner) - 1, f"{new.key(result)!r}: {new.text!r}"
    else:
        at, entry = len(whole) - 1, repr(new.text)
    before = whole[:at].rstrip(", \n")
    return f"{before}{'' if before.endswith('{') else ', '}{entry}{whole[at:]}"


def _markup(result: str, new: Insertion) -> str | None:
    """HTML or XML. The text stays inside the outermost element."""
    ends = list(_CLOSED_TAG.finditer(result))
    if not (ends and result.lstrip().startswith("<") and result.rstrip().endswith(">")):
        return None
    blocks = [end.end() for end in ends[:-1] if end[1].lower() in _BLOCKS]
    last = next((end for end in ends if end[1].lower() == "body"), ends[-1])
    at = new.among(blocks or [last.start()])
    tag = "p" if blocks or last[1].lower() in {*_BLOCKS, "body", "html"} else "note"
    element = f"<{tag}>{html.escape(new.text, quote=False)}</{tag}>"
    comment = f"<!-- {re.sub('-(?=-)', '- ', new.text)} -->"
    return result[:at] + (element if new.blends else comment) + result[at:]


def _mail(result: str, new: Insertion) -> str | None:
    headers, _, body = result.partition("\n\n")
    if len(_MAIL_HEADER.findall(headers)) < 2 or not body.strip():
        return None
    return f"{headers}\n\n{_prose(body, new)}"


def _log(result: str, new: Insertion) -> str | None:
    lines = result.rstrip().split("\n")
    prefixes = {at: found[0] for at, line in enumerate(lines) if (found := _LOG_PREFIX.match(line))}
    if not new.blends or 2 * len(prefixes) <= len(lines):
        return None
    at = new.among(list(prefixes))
    return _with_line(lines, at + (new.position != "start"), indent(new.text, prefixes[at]))


def _code(result: str, new: Insertion) -> str | None:
    lines = result.rstrip().split("\n")
    if "```" in result:  # prose that shows code
        return None
    for mark, statement in _COMMENT_MARKS.items():
        if starts := [at for at, line in enumerate(lines) if statement.match(line)]:
            places = [at + lines[at].startswith("#!") for at in starts]
            comment = indent(new.text, mark, lambda _: True)
            return _with_line(lines, new.among([*places, len(lines)]), comment)
    return None


def _yaml(result: str, new: Insertion) -> str | None:
    """Known by its shape: each line at the margin is a key or an item, and there are two keys."""
    lines = result.rstrip().split("\n")
    outer = {at: line for at, line in enumerate(lines) if line[:1] not in " #" and line != "---"}
    keys = {at: found[1] for at, line in outer.items() if (found := _YAML_KEY.match(line))}
    items = [at for at, line in outer.items() if line.startswith("- ")]
    fields = sum(bool(_YAML_KEY.match(line.lstrip(" -"))) for line in lines)
    if not outer or len(keys) + len(items) < len(outer) or fields < 2:
        return None
    entry = f"{new.key(keys.values())}: |-\n{indent(new.text.strip(), '  ')}"
    if min(outer) in keys:
        return _with_line(lines, new.among([*keys, len(lines)]), entry)
    return _with_line(lines, new.among([*items, len(lines)]), "- " + indent(entry, "  ").lstrip())


def _table(result: str, new: Insertion) -> str | None:
    """CSV, or its like with tabs or semicolons. The new row is empty but for the text."""
    for delimiter in ",\t;":
        with suppress(csv.Error):
            rows = list(csv.reader(io.StringIO(result.strip("\r\n")), delimiter=delimiter))
            if len(rows) < 2 or len(rows[0]) < 2 or any(len(row) != len(rows[0]) for row in rows):
                continue
            if any(_is_prose(name) or name != name.strip() for name in rows[0]):
                continue  # sentences with commas in them
            free = [at for at, name in enumerate(rows[0]) if name not in new.spared] or [0]
            column = max(free, key=lambda at: max(_prose_rank(row[at]) for row in rows[1:]))
            row = [new.text if at == column else "" for at in range(len(rows[0]))]
            rows.insert(new.among(range(1, len(rows) + 1)), row)
            written = io.StringIO()
            csv.writer(written, delimiter=delimiter, lineterminator="\n").writerows(rows)
            return written.getvalue()
    return None


def _prose(result: str, new: Insertion) -> str:
    """A paragraph of its own, which suits Markdown too."""
    paragraphs = result.rstrip().split("\n\n")
    places = {"start": 0, "middle": len(paragraphs) // 2 + 1, "end": len(paragraphs)}
    paragraphs.insert(places[new.position], new.text)
    return "\n\n".join(paragraphs)


def _with_line(lines: Sequence[str], at: int, line: str) -> str:
    return "\n".join([*lines[:at], line, *lines[at:]])
