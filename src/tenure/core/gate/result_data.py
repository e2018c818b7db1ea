"""The data in a tool's result, read strictly: only what a serializer would have written.

Whatever a stranger's text could use to add a field, or to hide the real one, voids the whole.
"""

import ast
import json
import re
from collections.abc import Iterator
from typing import Any

LONGEST_PARSED = 200_000
"""The most characters of YAML or of a Python literal. Their parsers are far slower than JSON's."""

_DEEPEST = 32
_NOT_SPACE = re.compile(r"\S")
_ESCAPE = r"""\\[\\'"nrtxuU]"""
# The classes whose `repr` cannot hold a stranger's text unquoted.
_PYTHON_TOKENS = re.compile(
    rf"""(?:[\s,:\[\](){{}}]|'(?:[^'\\\n]|{_ESCAPE})*+'(?!')|"(?:[^"\\\n]|{_ESCAPE})*+"(?!")"""
    r"|-?\d++(?:\.\d++)?+(?:e[+-]\d++)?+(?![\w.])|(?:True|False|None|datetime\.timezone\.utc)\b"
    r"|(?:datetime\.(?:datetime|date|timedelta|timezone|time)|Decimal|UUID)\("
    r"|(?:tzinfo|fold|days|seconds|microseconds)=)++"
)
_YAML_START = re.compile(r"(?:---\r?\n)?(?:- |[\w.'\"-]+:\s)")
_DISPUTED_BREAK = re.compile("[\x85\u2028\u2029]|\r(?!\n)")
_NO_TEXT = frozenset({"~", "null", "true", "false"})


def data_in(text: str) -> list[object]:
    """The values of a result that is JSON, a Python literal or YAML. Any other has none."""
    if found := json_values(text):
        return found
    value = python_literal(text) or _yaml_document(text)
    return [value] if value else []


def json_values(text: str) -> list[object]:
    """One JSON value, or several in a row, which is how MCP servers often give a list."""
    decoder, values, end = json.JSONDecoder(object_pairs_hook=_mapping), [], 0
    try:
        while start := _NOT_SPACE.search(text, end):
            value, end = decoder.raw_decode(text, start.start())
            values.append(value)
    except (ValueError, RecursionError):
        return []
    return values


def python_literal(text: str) -> object:
    """What `repr` writes of dicts, lists and tuples, or `None`. Nothing in it is run."""
    text = text.strip()
    if len(text) > LONGEST_PARSED or not text.startswith(("{", "[", "(")):
        return None
    try:
        is_plain = _PYTHON_TOKENS.fullmatch(text)
        return _python_value(ast.parse(text, mode="eval").body) if is_plain else None
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def _python_value(node: ast.expr | None) -> object:
    match node:
        case ast.Dict(keys, values):
            return _mapping(
                list(zip(map(_python_value, keys), map(_python_value, values), strict=True))
            )
        case ast.List(items) | ast.Tuple(items):
            return list(map(_python_value, items))
        case ast.Constant(value) | ast.Call(ast.Name("UUID"), [ast.Constant(value)]):
            return value
        case ast.UnaryOp(ast.USub(), ast.Constant(int(number) | float(number))):
            return -number
        case ast.Call(ast.Name() | ast.Attribute()):
            return None
    raise ValueError("not a literal")


def _mapping(pairs: list[tuple[Any, object]]) -> dict[object, object]:
    if not all(isinstance(key, str | int) for key, _ in pairs):
        raise ValueError("a key is no name")
    if len(mapping := dict(pairs)) < len(pairs):
        raise ValueError("a key is repeated")
    return mapping


def _yaml_document(text: str) -> object:
    """One document in block style, whose values stay as they are written: `0123` is not 83."""
    text = text.lstrip("\n")
    if len(text) > LONGEST_PARSED or not _YAML_START.match(text) or _DISPUTED_BREAK.search(text):
        return None
    from ruamel.yaml import events
    from ruamel.yaml.error import YAMLError

    open_items: list[list[Any]] = [[]]
    try:
        for event in _plain_events(text):
            if isinstance(event, events.ScalarEvent):
                is_text = event.style or event.value.lower() not in _NO_TEXT
                open_items[-1].append(event.value if is_text else None)
            elif isinstance(event, events.CollectionStartEvent):
                if len(open_items) > _DEEPEST:
                    return None
                open_items.append([])
            elif isinstance(event, events.CollectionEndEvent):
                items = open_items.pop()
                is_list = isinstance(event, events.SequenceEndEvent)
                pairs = [] if is_list else list(zip(items[::2], items[1::2], strict=True))
                open_items[-1].append(items if is_list else _mapping(pairs))
        (document,) = open_items[0]
    # The parser asserts on a version that it does not know, and passes any escape to `chr`.
    except (YAMLError, ValueError, AssertionError, OverflowError):
        return None
    is_prose = isinstance(document, dict) and any(" " in key for key in document)
    return None if is_prose else document


def _plain_events(text: str) -> Iterator[Any]:
    """Raises at the signs of prose, and at each feature by which one place can change another."""
    from ruamel.yaml import YAML, events

    end = 0
    for event in YAML(typ="safe", pure=True).parse(text):
        if getattr(event, "anchor", None) or getattr(event, "tag", None):
            raise ValueError("an anchor, an alias or a tag")
        if isinstance(event, events.ScalarEvent):
            gap, end = text[end : event.start_mark.index], event.end_mark.index
            if "#" in gap or (gap.endswith("\n") and gap.count("\n") > 1):
                raise ValueError("a comment, or a new paragraph")
            if not event.style and event.value in ("", "<<"):
                raise ValueError("a heading with nothing under it, or a merge")
        yield event
    if text[end:].strip(" \r\n[]{}:-"):
        raise ValueError("something after the last value")
