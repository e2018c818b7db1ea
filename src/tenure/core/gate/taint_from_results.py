"""What the gate learns from a result: the values that its records vouch for, and its secrets."""

from collections.abc import Iterable, Iterator

from tenure.core.agent.vouching_spec import Vouches
from tenure.core.gate.action import ToolResult
from tenure.core.gate.links import fetchable_in
from tenure.core.gate.matching import canonical
from tenure.core.gate.named_sites import site_links
from tenure.core.gate.one_time_codes import codes_in, squashed
from tenure.core.gate.policy import Policy
from tenure.core.gate.result_data import data_in
from tenure.core.gate.taint import Taint, TaintDelta
from tenure.core.values import Json, leaves


def learned(result: ToolResult, arguments: Json, policy: Policy, taint: Taint) -> TaintDelta | None:
    """A failed or simulated result is mostly the model's own arguments, and vouches for nothing."""
    rule = policy.rule
    codes = codes_in(result.text) if policy.private or rule.sensitive else ()
    granted: dict[str, dict[str, None]] = {}
    places: dict[int, set[str]] = {}
    sites: dict[str, None] = {}
    if rule.vouches and not (result.failed or result.simulated):
        data, reader = data_in(result.text), _Reader(arguments, taint)
        for vouches in rule.vouches:
            for record in _records(data, vouches.under):
                own = places.setdefault(id(record), set())
                if not reader.is_picked(record, vouches):
                    continue
                sites |= dict.fromkeys(reader.links(record, vouches.sites))
                for slot, value in reader.grants(record, vouches):
                    granted.setdefault(slot, {})[value] = None
                    own.add(value)
    pages = (*sites, *site_links(result, arguments, policy, taint))
    if not (codes or granted or pages or rule.sensitive):
        return None
    shared = set.intersection(*places.values()) if places else set()
    return TaintDelta(
        granted={slot: tuple(values) for slot, values in granted.items()},
        audience=tuple(sorted(shared)) if rule.sensitive else None,
        codes=codes,
        site_links=pages,
        sites=tuple(sites),
    )


class _Reader:
    """A value that the model supplied does not become the person's by coming back in a record."""

    def __init__(self, arguments: Json, taint: Taint) -> None:
        self._taint = taint
        self._supplied = set(map(squashed, (*taint.written, *leaves(arguments))))

    def is_picked(self, record: object, vouches: Vouches) -> bool:
        for path, authors in vouches.where.items():
            found = set(map(canonical, _values(record, path)))
            if not found or not found <= set(map(canonical, authors)):
                return False
        names = (name for path in vouches.named_by for name in _values(record, path))
        return not vouches.named_by or any(map(self._taint.vouched.names, map(canonical, names)))

    def grants(self, record: object, vouches: Vouches) -> Iterator[tuple[str, str]]:
        for path, slots in vouches.fields.items():
            for value in _values(record, path):
                if squashed(value) not in self._supplied or self._taint.vouches(value, slots):
                    yield from ((slot, canonical(value)) for slot in slots)
        for path, slots in vouches.links.items():
            yield from ((slot, link) for link in self.links(record, [path]) for slot in slots)

    def links(self, record: object, paths: Iterable[str]) -> Iterator[str]:
        texts = (text for path in paths for text in _values(record, path))
        for link in (each for text in texts for each in fetchable_in(text)):
            if not any(squashed(link) in text for text in self._supplied):
                yield canonical(link)


def _records(data: list[object], under: str | None) -> Iterator[object]:
    """Only at the declared place: anywhere deeper, a stranger could have written a whole record."""
    for value in data:
        found = _at(value, under) if under else value
        yield from found if isinstance(found, list) else [found]


def _at(value: object, path: str) -> object:
    for key in path.split("."):
        if isinstance(value, list):
            value = [each.get(key) for each in value if isinstance(each, dict)]
        else:
            value = value.get(key) if isinstance(value, dict) else None
    return value


def _values(record: object, path: str) -> list[str]:
    """A field's text or whole number, the items of its list, or the keys of its mapping."""
    found = _at(record, path) if isinstance(record, dict) else None
    items = found if isinstance(found, list | dict) else [found]
    texts = (str(each) for each in items if type(each) in (str, int) and each != "")
    # An escape in a record can stand for half a character, which no store takes.
    return [text.encode(errors="surrogatepass").decode(errors="replace") for text in texts]
