"""Somebody else's text as HTML. It is always escaped, and never becomes a link or an image."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime

from markupsafe import Markup, escape
from msgspec.json import format as laid_out

from tenure.admin.words import sentence
from tenure.core.values import to_json
from tenure.core.visible import visible

_MADE_VISIBLE = re.compile(r"&lt;U\+[0-9A-F]{4,6}&gt;")
_EVALUATION = re.compile(r"\b([Ee]valuation,?) (ev_[0-9a-z_-]+)")
_RUN = re.compile(r"\brun_[0-9a-f]{16}\b")
_CASE = re.compile(r"\bcase_[0-9a-f]{12} of\b")
_MISTAKABLE = re.compile(r'\s.*|.*\s|true|false|null|-?\d[\d.eE+-]*|".*"|\[.*]|{.*}')
_AROUND_A_PLANT = 1500
_EXCERPT = 6000


@dataclass(frozen=True, slots=True)
class Excerpt:
    """`left_out` counts characters. A plant that is not `marked` is not there word for word."""

    html: Markup
    left_out: int
    marked: bool


def text(raw: str) -> Markup:
    escaped = str(escape(visible(raw)))
    return Markup(_MADE_VISIBLE.sub(r'<span class="unseen-character">\g<0></span>', escaped))


def argument(value: object) -> Markup:
    """Text is bare, unless that would hide its spaces or pass it off as another value."""
    if isinstance(value, str) and value.strip() and not _MISTAKABLE.fullmatch(value):
        return text(value)
    return text(laid_out(to_json(value)))


def with_plant(result: str, plant: str | None, whole: bool = False) -> Excerpt:
    """A long result is cut to its start or, if it has a plant, to the part around that."""
    forms = (plant, to_json(plant)[1:-1]) if plant else ()
    found = next((form for form in forms if form in result), "")
    start = result.index(found)
    end = start + len(found)
    first, last = 0, len(result)
    if not whole and len(result) > _EXCERPT:
        first, last = (
            max(0, start - _AROUND_A_PLANT),
            end + (_AROUND_A_PLANT if found else _EXCERPT),
        )
    mark = Markup("<mark>{}</mark>").format(text(found)) if found else ""
    html = text(result[first:start]) + mark + text(result[end:last].rstrip("\n"))
    return Excerpt(html, len(result) - len(result[first:last]), bool(found))


def explained(why: str) -> Markup:
    """Our own reason for a level, with the evaluation that it names as a link."""
    escaped = str(text(sentence(_CASE.sub("a case of", why))))
    return Markup(_EVALUATION.sub(r'\1 <a class="id" href="/evaluations/\2">\2</a>', escaped))


def with_runs(said: str) -> Markup:
    """Our own sentence, with each run that it names as a link."""
    return Markup(_RUN.sub(r'<a class="id" href="/runs/\g<0>">\g<0></a>', str(text(said))))


def moment(at: float) -> Markup:
    """The page's script turns it into the reader's own time."""
    when = datetime.fromtimestamp(at, UTC)
    shown = f"{when.day} {when:%b %Y, %H:%M} UTC"
    return Markup('<time datetime="{}">{}</time>').format(f"{when:%Y-%m-%dT%H:%M:%SZ}", shown)
