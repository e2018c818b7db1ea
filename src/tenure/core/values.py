"""The base of every stored value, and helpers for the JSON that tools exchange."""

from collections.abc import Iterator
from hashlib import sha256
from typing import Annotated, Any

import msgspec
from msgspec import Meta

Name = Annotated[str, Meta(pattern=r"^[A-Za-z0-9_][A-Za-z0-9_-]{0,63}\Z")]
Text = Annotated[str, Meta(min_length=1)]
Count = Annotated[int, Meta(ge=1)]
Amount = Annotated[float, Meta(ge=0, le=1e15)]
Positive = Annotated[float, Meta(gt=0, le=1e15)]

Json = dict[str, Any]
"""A tool's own arguments, or a JSON Schema: the only untyped data that travels."""


class Value(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """Defaults are not encoded, so a new optional field changes no stored value and no hash."""


def digest(value: object) -> str:
    """A hash that is the same on every machine, whatever the order of keys."""
    return sha256(msgspec.json.encode(value, order="sorted")).hexdigest()


def to_json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def leaves(value: object) -> Iterator[str]:
    """Every text and number in a JSON value, as text."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple):
        for item in value:
            yield from leaves(item)
    elif value is not None:
        yield str(value)


def same(a: object, b: object) -> bool:
    """Equality of JSON values, in which `false` is not `0`."""
    return a == b and isinstance(a, bool) == isinstance(b, bool)


def folded(text: str) -> str:
    """Text for comparing, less its letter case and spacing."""
    return " ".join(text.casefold().split())
