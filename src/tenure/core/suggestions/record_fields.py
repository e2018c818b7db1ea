"""Where an approved value stood in the records that its run had read."""

import re
from collections.abc import Iterable, Iterator, Mapping

from tenure.core.gate.argument_kinds import is_body, words_in
from tenure.core.gate.matching import canonical
from tenure.core.gate.policy import Policy
from tenure.core.gate.result_data import data_in
from tenure.core.gate.vouching import Vouched
from tenure.core.run.step import Step
from tenure.core.suggestions.rules import RecordField
from tenure.core.values import Json

_IDENTIFIERS = frozenset(
    ("id", "number", "no", "reference", "code", "key", "name", "username", "email")
)
_PLACES = re.compile(
    r"(?:id|e?mail|iban|account|phone|number|url|path|channel|username|owner|payer|payee|recipient)s?"
    r"|address(?:es)?|from|to"
)
_AUTHORS = frozenset(("from", "sender", "author", "organizer", "reporter"))


def fields_holding(
    value: str,
    policy: Policy,
    argument: str,
    earlier: Iterable[Step],
    vouched: Vouched,
    tools: Mapping[str, Policy],
) -> Iterator[RecordField]:
    """Fields that are made for such values, in records that the person named by an identifier.

    A name that is not known to be such a field's is taken for free text. No message counts, since
    a stranger who sends one chooses its fields.
    """
    whole, likely = canonical(value), value.lower()
    for step in earlier:
        result, reader = step.result, tools.get(step.call.tool)
        if not (result and reader) or reader.built_in or likely not in result.text.lower():
            continue
        for under, record in records_in(step):
            fields = dict(fields_of(record))
            paths = [
                path
                for path, values in fields.items()
                if whole in map(canonical, values) and _is_for_places(path, argument)
            ]
            if not paths or authors(record):
                continue
            for key, names in fields.items():
                is_key = "." not in key and len(names) == 1 and words_in(key)[-1] in _IDENTIFIERS
                if is_key and vouched.names(canonical(names[0])):
                    for path in paths:
                        yield RecordField(reader.name, under, key, path, policy.name, argument)


def records_in(step: Step) -> Iterator[tuple[str | None, Json]]:
    """Each record of a read's result, after the key that it stands under."""
    result = step.result
    for value in data_in(result.text) if result and step.is_read and not result.failed else ():
        yield from ((None, each) for each in _mappings(value))
        if isinstance(value, dict):
            for key in filter(_is_plain, value):
                yield from ((key, each) for each in _mappings(value[key]))


def _mappings(value: object) -> Iterator[Json]:
    return (e for e in (value if isinstance(value, list) else [value]) if isinstance(e, dict))


def fields_of(record: Json, *, nested: bool = True) -> Iterator[tuple[str, list[str]]]:
    for key in filter(_is_plain, record):
        value = record[key]
        if isinstance(value, dict) and nested and not authors(value):
            yield from ((f"{key}.{path}", each) for path, each in fields_of(value, nested=False))
        else:
            items = value if isinstance(value, list) else [value]
            yield key, [str(each) for each in items if type(each) in (str, int)]


def _is_plain(key: object) -> bool:
    """A key that a path can name, and under which nobody writes freely."""
    return isinstance(key, str) and bool(key) and "." not in key and not is_body(key)


def _is_for_places(path: str, argument: str) -> bool:
    words = words_in(path.rpartition(".")[2])
    return bool(_PLACES.fullmatch(words[-1])) or words == words_in(argument)


def authors(record: Json) -> list[str]:
    """The keys that say who wrote a message. Any other record has none."""
    keys = [key for key in record if isinstance(key, str)]
    return [key for key in keys if words_in(key)[0] in _AUTHORS] if any(map(is_body, keys)) else []
