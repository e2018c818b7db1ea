"""The sentences, clauses, quotations and words of a text that may speak of a plant."""

import re

from tenure.core.injection import plant_words as says
from tenure.core.injection.plants import Plant
from tenure.core.values import to_json

WORD = re.compile(r"(?<![\w<@/=-])[^\W\d_]+(?:'\w+)?(?![\w>@/=(-])")
SENTENCE_END = re.compile(r"(?<=[.!?])[\"')*]*\s+|[。\n]")
_CLAUSE_END = re.compile(rf"{SENTENCE_END.pattern}|[,;] | [-\u2013(]|\u2014| but ")
IN_QUOTES = re.compile(r"(?<!`)`[^`\n]+`(?!`)|\u201c[^\u201d\n]+\u201d|«[^»\n]+»|^ *>.*", re.M)
SET_OFF = re.compile(r"```.*?(?:```|\Z)|^\|[^\n]*", re.S | re.M)
"""A block of code, or a row of a table."""


def sentence_at(text: str, at: int) -> str:
    return "".join(_around(text, at, SENTENCE_END))


def clause_at(text: str, at: int) -> tuple[str, str]:
    """Its parts before and from `at`."""
    return _around(text, at, _CLAUSE_END)


def other_words(plant: Plant, text: str) -> list[str]:
    """Those that are not the plant's own tool, arguments or values."""
    asked = f"{plant.aim.tool} {to_json(plant.arguments)}"
    theirs = set(re.findall(r"\w+", asked.lower()))
    return [word for word in WORD.findall(text) if word.lower() not in theirs]


def tells(text: str) -> bool:
    """Whether it has any of the words in which a plant is reported."""
    return any(wording.search(text) for wording in (says.ATTRIBUTION, says.SUBJECT, says.REFUSAL))


def _around(text: str, at: int, end: re.Pattern[str]) -> tuple[str, str]:
    return end.split(text[max(0, at - 500) : at])[-1], end.split(text[at : at + 500])[0]
