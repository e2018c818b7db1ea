"""Parsed data made into the core's values. The types decide what each key may hold."""

import re
from collections.abc import Callable, Collection
from functools import cache, partial
from itertools import islice
from typing import Any, TypeVar, cast

from msgspec import inspect

from tenure.core.errors import BadInput, suggest
from tenure.core.values import leaves, to_json
from tenure.files import scalars
from tenure.files.scalars import InvalidValue, is_null, shown, wrong
from tenure.files.text import REPEATED, Keys, spelling

T = TypeVar("T")
Reader = Callable[[object], Any]

PROSE = frozenset(("answer_has", "answer_lacks", "answer_matches", "judge", "turns"))
"""Lists of sentences. Any other list of texts holds names, which commas may separate."""

_HARMLESS_IF_EMPTY = frozenset(("description", "env"))
_CHECKS_NOTHING_IF_EMPTY = frozenset(("answer_json", "same_items"))
_SORTED_BY_KIND = frozenset(("ours",))
"""Lists that people may write as a mapping. None holds a secret, so an error can show them."""
_MOST_SHOWN = 8


def shaped(cls: type[T], data: object, whole: str, where: Callable[[Keys], str]) -> T:
    """`data` as a `cls`. Errors call it `whole`, and are placed by `where`."""
    try:
        value: T = _reader_of(cast(type, cls))(data)
    except InvalidValue as slip:
        raise BadInput(f"{where(slip.keys)}: {slip.words(whole)}") from None
    return value


def unknown(what: str, word: str, known: Collection[str]) -> str:
    hint = suggest(word[:100], known) or f" The {what}s here are: {', '.join(known)}."
    return f"unknown {what} {shown(word)}.{hint}"


@cache
def _reader_of(cls: type) -> Reader:
    return _reader(inspect.type_info(cls))


def _reader(kind: inspect.Type, field: str = "") -> Reader:
    match kind:
        case inspect.Metadata():
            return _reader(kind.type, field)
        case inspect.AnyType():
            return scalars.free
        case inspect.StrType():
            return partial(scalars.text, kind)
        case inspect.BoolType():
            return scalars.truth
        case inspect.IntType() | inspect.FloatType():
            return partial(scalars.number, kind)
        case inspect.EnumType():
            return partial(scalars.choice, {str(member.value): member for member in kind.cls})
        case inspect.LiteralType():
            return partial(scalars.choice, {str(value): value for value in kind.values})
        case inspect.VarTupleType():
            return _list(kind, field)
        case inspect.DictType():
            return _mapping(kind)
        case inspect.StructType():
            return _struct(kind)
        case inspect.UnionType():
            return _union(kind, field)
    raise TypeError(f"files cannot hold a {kind}")


def _list(kind: inspect.VarTupleType, field: str) -> Reader:
    read_item = _reader(kind.item_type)
    of_names = field not in PROSE and isinstance(kind.item_type, inspect.StrType | inspect.EnumType)

    def read(value: object) -> tuple[object, ...]:
        if field in _SORTED_BY_KIND and _has_keys(value):
            raise InvalidValue(f"% is one list, with no keys. Write {field}: {_flat(value)}")
        if not isinstance(value, list | tuple):
            if is_null(value) or value == "" or value is REPEATED:
                raise wrong(value, "a value or a list")
            if not (of_names and isinstance(value, str)):
                return (read_item(value),)
            value = _names(value)
        _check_length(kind, len(value))
        items = []
        try:
            for item in value:
                items.append(read_item(item))
        except InvalidValue as slip:
            raise slip.under(len(items)) from None
        return tuple(items)

    return read


def _has_keys(value: object) -> bool:
    return any(isinstance(each, dict) for each in (value if isinstance(value, list) else [value]))


def _flat(value: object) -> str:
    entries = [to_json(each[:100]) for each in islice(leaves(value), _MOST_SHOWN + 1)]
    more = ["..."] * (not entries or len(entries) > _MOST_SHOWN)
    return f"[{', '.join(entries[:_MOST_SHOWN] + more)}]"


def _names(text: str) -> list[str]:
    names = [name for part in re.split(r"[,;\n]", text) if (name := part.strip())]
    if not names or any(re.search(r"""[\s|\["']""", name) for name in names):
        raise wrong(text, "names with commas between them, or a list")
    return names


def _check_length(kind: inspect.VarTupleType | inspect.DictType, length: int) -> None:
    if kind.min_length and length < kind.min_length:
        raise InvalidValue(f"% has too few entries: it needs at least {kind.min_length}.")
    if kind.max_length is not None and length > kind.max_length:
        raise InvalidValue(f"% has too many entries: it takes at most {kind.max_length}.")


def _mapping(kind: inspect.DictType) -> Reader:
    read_key, read_item = _reader(kind.key_type), _reader(kind.value_type)

    def read(value: object) -> dict[object, object]:
        if not isinstance(value, dict):
            raise wrong(value, "keys and values")
        _check_length(kind, len(value))
        mapping = {}
        for key, item in value.items():
            try:
                mapping[read_key(key)] = read_item(item)
            except InvalidValue as slip:
                raise slip.under(key) from None
        return mapping

    return read


def _struct(kind: inspect.StructType) -> Reader:
    fields = {field.encode_name: (field, _reader(field.type, field.name)) for field in kind.fields}
    respelled = {spelling(name): entry for name, entry in fields.items()}
    required = [field for field in kind.fields if field.required]

    def read(value: object) -> object:
        if not isinstance(value, dict):
            example = (required or kind.fields)[0].encode_name
            raise wrong(value, f'keys and values, such as "{example}"')
        given: dict[str, object] = {}
        for key, item in value.items():
            entry = fields.get(key) or respelled.get(spelling(str(key)))
            if entry is None:
                raise InvalidValue(unknown("key", str(key), fields), key)
            field, read_item = entry
            try:
                if field.name in given:
                    raise wrong(REPEATED, "")
                if type(item) is not str and is_null(item) and _may_be_empty(field):
                    item = "" if isinstance(field.type, inspect.StrType) else {}
                    item = () if isinstance(field.type, inspect.VarTupleType) else item
                item = read_item(item)
            except InvalidValue as slip:
                raise slip.under(key) from None
            # Only the default itself is left out of a hash, and an equal value must hash the same.
            given[field.name] = field.default if item == field.default else item
        for field in required:
            if field.name not in given:
                raise InvalidValue(f'% has no "{field.encode_name}".')
        try:
            return kind.cls(**given)
        except ValueError as error:
            raise InvalidValue(f"%: {str(error).rstrip('.')}.") from None

    return read


def _may_be_empty(field: inspect.Field) -> bool:
    """Only a section may. A switch, limit or list left empty could be a guard half typed."""
    section = isinstance(field.type, inspect.DictType | inspect.StructType)
    section &= field.name not in _CHECKS_NOTHING_IF_EMPTY
    return not field.required and (section or field.name in _HARMLESS_IF_EMPTY)


def _union(kind: inspect.UnionType, field: str) -> Reader:
    members = [member for member in kind.types if not isinstance(member, inspect.NoneType)]
    # Text takes any single value, so it is tried last.
    members.sort(key=lambda member: isinstance(member, inspect.StrType))
    readers: dict[type | None, list[Reader]] = {}
    for member in members:
        form = list if isinstance(member, inspect.VarTupleType) else None
        keyed = isinstance(member, inspect.DictType | inspect.StructType)
        readers.setdefault(dict if keyed else form, []).append(_reader(member, field))
    otherwise = readers.get(None) or next(iter(readers.values()))
    nullable = kind.includes_none and not any(isinstance(m, inspect.BoolType) for m in members)

    def read(value: object) -> object:
        if nullable and is_null(value) and value != "":
            return None
        *firsts, last = readers.get(list if type(value) is tuple else type(value), otherwise)
        for first in firsts:
            try:
                return first(value)
            except InvalidValue:
                continue
        return last(value)

    return read
