"""Which values come from the person, and not from something that the agent read."""

from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import cached_property

from tenure.core.links import found_in
from tenure.core.values import folded


class Vouched:
    """`words` are the person's own, and `values` are what they vouched for by name."""

    def __init__(self, words: str, values: Iterable[str]) -> None:
        self._words, self._given = words, tuple(values)

    @cached_property
    def _values(self) -> set[str]:
        tokens = (token.strip("\"'.,;:!?()[]{}<>") for token in self._words.split())
        return {folded(value) for value in (*tokens, *found_in(self._words), *self._given)}

    def covers(self, value: str, allow: Iterable[str]) -> bool:
        whole = folded(value)
        return whole in self._values or any(fnmatchcase(whole, folded(each)) for each in allow)
