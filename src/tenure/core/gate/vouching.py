"""Which values come from the person, and not from something that the agent read."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property

from tenure.core.gate.links import CLOSERS, OPENERS, trimmed, words_of
from tenure.core.gate.matching import WEB, canonical, is_phrase, lowered

_FEWEST_DIGITS = 8
"""A shorter number in a goal is as likely a day or a sum as the id that it happens to equal."""

_GROUPED = re.compile(
    r"\b[A-Z]{2}\d\d(?: [A-Z0-9]{4}){2,7}(?: [A-Z0-9]{1,3})?\b|(?<![\w+])\+?\d+(?: \d+)+\b"
)
_POSSESSIVE = re.compile("['\u2019]s$")
_WITH_A_BLANK = re.compile(
    r"""(?<!\w)["'\u2018\u201c]([\w :-]{0,80})\{\w+\}([\w :-]{0,80})["'\u2019\u201d]"""
)
_FILLING = r"[\w'-]{1,30}(?: [\w'&-]{1,30}){0,5}"
_EDGES = ' "<>'
_PUNCTUATION = re.compile(
    "[\u00a0\u202f\u3000\u2013\u2014\u2026«»\u201e、。「」\uff01\uff08\uff09\uff0c\uff1a\uff1b\uff1f]"
)


class Vouched:
    """`words` are the person's own, and `values` are what they vouched for by name.

    `ours` is the end user's own. The person has named none of it, so `covers` leaves it out.
    """

    def __init__(self, words: str, values: Iterable[str], ours: Iterable[str] = ()) -> None:
        self._words, self._values, self.ours = words, tuple(values), tuple(ours)

    def adding(self, words: str) -> "Vouched":
        """With more that the person has said."""
        return Vouched(f"{self._words}\n{words}", self._values, self.ours)

    def covers(self, value: str) -> bool:
        """`value` is canonical. It must be whole words of the person's, never part of one."""
        if value in self._given:
            return True
        if not any(map(str.isalpha, value)):
            return sum(map(str.isdigit, value)) >= _FEWEST_DIGITS and value in self._tokens
        if " " not in value:
            return value in self._tokens
        return _stands_in(self._lower_line if is_phrase(value) else self._line, value)

    def was_given(self, value: str) -> bool:
        """Whether the person vouched for this canonical value by name, and not in passing."""
        return value in self._given

    def names(self, value: str) -> bool:
        """People do not keep to a title's capitals: "my rent" names the record "Rent"."""
        return self.covers(value) or (value.isalpha() and lowered(value) in self._tokens)

    def fills_a_blank(self, value: str) -> bool:
        """Whether it is a wording in quotes, such as "Call {name}", with a few plain words."""
        return any(
            re.fullmatch(re.escape(before) + _FILLING + re.escape(after), value)
            for before, after in _WITH_A_BLANK.findall(self._line)
            if any(map(str.isalpha, before + after))
        )

    @cached_property
    def links(self) -> list[str]:
        """The web addresses among the person's words. An e-mail address names no site."""
        return sorted(token for token in self._tokens if token.startswith(WEB))

    @cached_property
    def _given(self) -> set[str]:
        return set(map(canonical, self._values))

    @cached_property
    def _tokens(self) -> set[str]:
        return set(map(canonical, {*_tokens(self._words), *_GROUPED.findall(self._words)}))

    @cached_property
    def _line(self) -> str:
        return " ".join(self._words.split())

    @cached_property
    def _lower_line(self) -> str:
        return lowered(self._line)


def _tokens(text: str) -> Iterator[str]:
    for word in {*words_of(text), *words_of(_PUNCTUATION.sub(" ", text))}:
        for part in [word] if "/" in word else re.split("[,;]", word):
            yield trimmed(part)
            yield _POSSESSIVE.sub("", trimmed(part))


def _stands_in(line: str, phrase: str) -> bool:
    start = -1
    while (start := line.find(phrase, start + 1)) >= 0:
        end = start + len(phrase)
        before = line[max(0, start - 8) : start].rstrip(OPENERS)
        after = line[end : end + 8].lstrip(CLOSERS)
        if before[-1:] in _EDGES and after[:1] in _EDGES:
            return True
    return False
