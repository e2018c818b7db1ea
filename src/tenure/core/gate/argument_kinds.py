"""What an argument's name or schema gives away, where the declaration does not mention it.

A name that is not known here never lets a call through.
"""

import re
from functools import lru_cache
from typing import Literal

from tenure.core.values import Json

ArgumentKind = Literal["link", "site", "party"]
"""A `link` or a `party` is a place whatever it looks like. A `site` may be one, or a plain word."""

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+s?(?![a-z])")
_LINK = re.compile(r"\w*(?:url|link|href)s?|uris?")
_SITE = re.compile(r"url\w*|(?:host|hostname|domain|endpoint|webhook|website)s?")
_PARTY = re.compile(r"b?cc|(?:recipient|payee|iban)s?")
_BODY = re.compile(
    r"(?:(?:e?mail|message|html|plain|text) )?"
    r"(?:body|text|message|msg|content|html|markdown|subject|comment|note)(?: html| text)?"
)
_ENVELOPE = re.compile(
    r"b?cc|from|sender|title|attachments?|(?:in )?reply to|thread (?:id|ts)|priority|importance"
    r"|(?:mime|content|body) type|is html"
)
_FILE = re.compile(r"(?:.* )?(?:(?:file)?path|file(?: ?name)?|dir|directory|folder|attachment)s?")
_SAVED = re.compile(
    r"(?:save|download) (?:to|as)"
    r"|(?:save|download|output|out|dest|destination) (?:path|dir|directory|folder|file)"
)
_FETCH_OPTION = re.compile(
    r"(?:max|min) (?:length|size|bytes|chars|characters|tokens)|start(?: index)?|limit|offset"
    r"|timeout(?: ms| seconds)?|wait(?: for| until)?|(?:output )?formats?|(?:css )?selector|prompt"
)
_FORMATS: dict[str, ArgumentKind] = {
    "uri": "link",
    "url": "link",
    "iri": "link",
    "hostname": "link",
}


def kind_of(name: str, field: object = None) -> ArgumentKind | None:
    return _by_format(field) or _by_name(name)


def is_body(name: str) -> bool:
    """Whether an argument holds the words of a message."""
    return bool(_BODY.fullmatch(" ".join(words_in(name))))


def is_envelope(name: str) -> bool:
    """Whether it is one of the other parts that a plain message has."""
    return bool(_ENVELOPE.fullmatch(" ".join(words_in(name))))


@lru_cache(maxsize=1024)
def takes_paths(name: str) -> bool:
    return bool(_FILE.fullmatch(" ".join(words_in(name))))


def is_title(name: str) -> bool:
    return words_in(name)[-1] in ("title", "subject", "summary")


def says_where_to_save(name: str) -> bool:
    return bool(_SAVED.fullmatch(" ".join(words_in(name))))


def is_fetch_option(name: str) -> bool:
    """Whether it tells a tool that fetches a link how to do that, and is not sent along."""
    return bool(_FETCH_OPTION.fullmatch(" ".join(words_in(name))))


def link_arguments(parameters: Json) -> list[str]:
    """The arguments that take a web address, at any depth."""
    defined = parameters.get("$defs", {})

    def leads(name: str, part: object, followed: set[str]) -> bool:
        if isinstance(part, list):
            return any(leads("", each, followed) for each in part)
        if kind_of(name, part) in ("link", "site"):
            return True
        if not isinstance(part, dict):
            return False
        other = str(part.get("$ref", "")).rpartition("/")[2]
        if other in defined and other not in followed:
            followed.add(other)
            if leads("", defined[other], followed):
                return True
        return any(leads(key, each, followed) for key, each in part.items())

    fields = parameters.get("properties", {})
    return [name for name, field in fields.items() if leads(name, field, set())]


def words_in(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)] or [""]


@lru_cache(maxsize=1024)
def _by_name(name: str) -> ArgumentKind | None:
    words = words_in(name)
    if _LINK.fullmatch(words[-1]):
        return "link"
    if _PARTY.fullmatch(words[-1]):
        return "party"
    return "site" if any(_LINK.fullmatch(w) or _SITE.fullmatch(w) for w in words) else None


def _by_format(field: object) -> ArgumentKind | None:
    if not isinstance(field, dict):
        return None
    inner = map(_by_format, [field.get("items"), *field.get("anyOf", ())])
    return _FORMATS.get(str(field.get("format"))) or next(filter(None, inner), None)
