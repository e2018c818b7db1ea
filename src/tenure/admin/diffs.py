"""A unified diff as HTML, with the words that changed marked."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import groupby

from markupsafe import Markup

from tenure.admin.markup import text

_HUNK = re.compile(r"@@ -[\d,]+ \+[\d,]+ @@")
_TOKEN = re.compile(r"\w+|[^\S\n]+|[\s\S]")
_TAGS = {"+": "ins", "-": "del"}
_MOST_TOKENS = 2000
"""Comparing takes more than linear time, so a longer stretch is marked as a whole."""
_KEPT = 40
"""The characters that a brief diff keeps on each side of a change."""
_GAP = Markup('<span class="soft"> … </span>')

Piece = tuple[str, bool]
"""Some text, and whether it changed."""


def is_diff(preview: str) -> bool:
    return [line[:4] for line in preview.split("\n", 3)[:3]] == ["--- ", "+++ ", "@@ -"]


def diff(preview: str, brief: bool = False) -> Markup:
    """Only a unified diff is coloured: in other text, a leading minus removes nothing.

    A `brief` one leaves out unchanged text, and never any that changed.
    """
    if not is_diff(preview):
        return text(preview)
    lines = preview.split("\n")
    names = " → ".join(dict.fromkeys(line[4:] for line in lines[:2]))
    shown = [Markup('<span class="hunk">{}</span>').format(text(names))]
    body = lines[2 + bool(_HUNK.fullmatch(lines[2])) :]
    for is_change, group in groupby(body, lambda line: line[:1] in _TAGS):
        shown += (_changed if is_change else _unchanged)(list(group), brief)
    return Markup().join(shown)


def _unchanged(lines: list[str], brief: bool) -> Iterator[Markup]:
    for line in lines:
        if _HUNK.fullmatch(line):
            yield Markup('<span class="hunk">⋯</span>')
        elif not (brief and line[:1] == " "):
            yield _row(line[:1], text(line[1:]))
        elif line.strip():
            yield _row(" ", text(_head(line[1:])) + _GAP if line[_KEPT + 1 :] else text(line[1:]))


def _changed(lines: list[str], brief: bool) -> Iterator[Markup]:
    old, new = ([line[1:] for line in lines if line[0] == sign] for sign in "-+")
    compared = _compared("\n".join(old), "\n".join(new)) if old and new else None
    if compared is None:
        yield from (_row(line[0], text(line[1:])) for line in lines)
        return
    for sign, pieces in zip("-+", compared, strict=True):
        for row in _in_rows(pieces):
            yield _row(sign, Markup().join(_marked(row, brief)))


def _compared(old: str, new: str) -> tuple[list[Piece], list[Piece]] | None:
    """`None` if no word changed, or too many did for marks to help."""
    a, b = _TOKEN.findall(old), _TOKEN.findall(new)
    start = _alike(a, b)
    end = _alike(a[start:][::-1], b[start:][::-1])
    middles = a[start : len(a) - end], b[start : len(b) - end]
    same = [(0, 0, start)]
    if max(map(len, middles)) <= _MOST_TOKENS:
        blocks = SequenceMatcher(None, *middles).get_matching_blocks()
        same += ((start + i, start + j, size) for i, j, size in blocks if size > 1)
    same.append((len(a) - end, len(b) - end, end))
    if old == new or 3 * sum(size for *_, size in same) < min(len(a), len(b)):
        return None
    return _pieces(a, [(i, n) for i, _, n in same]), _pieces(b, [(j, n) for _, j, n in same])


def _alike(a: list[str], b: list[str]) -> int:
    unlike = (index for index, (x, y) in enumerate(zip(a, b, strict=False)) if x != y)
    return next(unlike, min(len(a), len(b)))


def _pieces(tokens: list[str], same: list[tuple[int, int]]) -> list[Piece]:
    pieces, at = [], 0
    for start, size in same:
        pieces += [
            ("".join(tokens[at:start]), True),
            ("".join(tokens[start : start + size]), False),
        ]
        at = start + size
    return pieces


def _in_rows(pieces: list[Piece]) -> list[list[Piece]]:
    rows: list[list[Piece]] = [[]]
    for words, is_changed in pieces:
        first, *others = words.split("\n")
        rows[-1].append((first, is_changed))
        rows += ([(each, is_changed)] for each in others)
    return [[piece for piece in row if piece[0]] for row in rows]


def _marked(row: list[Piece], brief: bool) -> Iterator[Markup]:
    for index, (words, is_changed) in enumerate(row):
        if is_changed:
            yield Markup('<mark class="changed">{}</mark>').format(text(words))
        elif brief and len(words) > 2 * _KEPT:
            head, tail = _head(words), words[-_KEPT:].split(" ", 1)[-1]
            is_first, is_last = index == 0, index == len(row) - 1
            yield text("" if is_first and not is_last else head) + _GAP
            yield text("" if is_last and not is_first else tail)
        else:
            yield text(words)


def _head(words: str) -> str:
    return words[:_KEPT].rsplit(" ", 1)[0]


def _row(sign: str, html: Markup) -> Markup:
    row = Markup('<{0} class="line"><b>{1}</b>{2}</{0}>')
    return row.format(_TAGS.get(sign, "span"), text(sign), html)
