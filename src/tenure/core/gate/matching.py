"""When two values are the same place, and what a pattern of an allow list covers."""

import re
from functools import lru_cache
from string import ascii_lowercase, ascii_uppercase

from tenure.core.gate.links import is_host

ANYWHERE = "*"
WEB = "https://"
"""How a canonical link begins."""

_LOWER = str.maketrans(ascii_uppercase, ascii_lowercase)
_ADDRESS = re.compile(r"[\w.+'-]+@[\w.-]+", re.A)
_LINK = re.compile(r"((?i:https?)://)?([\w.-]+)(:\d+)?([/?#]\S*)?", re.A)
_IBAN = re.compile(r"[A-Z]{2}\d\d(?: ?[A-Z0-9]){11,30}", re.A)
_PHRASE = re.compile(r"[\w'-]+(?: [\w'-]+)+")
_STAR = "0star0"
_LONGEST_MATCHED = 500


def lowered(text: str) -> str:
    """Unicode's own rules would turn the Kelvin sign into a k, and so another place into this."""
    return text.translate(_LOWER)


def is_phrase(value: str) -> bool:
    return bool(_PHRASE.fullmatch(value))


def addresses(value: str) -> list[str]:
    """Only a plain list of plain e-mail addresses is taken apart: every reader agrees on that."""
    if "@" not in value:
        return [value]
    parts = [part.strip(" ") for part in value.replace(";", ",").split(",")]
    return parts if len(parts) > 1 and all(map(_ADDRESS.fullmatch, parts)) else [value]


def canonical(value: str) -> str:
    """Drops only what cannot change where a value leads. A path or an id keeps its case."""
    if _ADDRESS.fullmatch(value):
        return lowered(value)
    if link := _LINK.fullmatch(value):
        scheme, host, port, rest = link.groups("")
        if scheme or (port and host == "localhost") or is_host(host.lower()):
            return f"{WEB}{host.lower()}{port}{rest or '/'}"
    if _IBAN.fullmatch(value):
        return value.replace(" ", "")
    return lowered(value) if is_phrase(value) else value


def canonical_pattern(pattern: str) -> str:
    return canonical(pattern.replace("*", _STAR)).replace(_STAR, "*")


def host_of(link: str) -> str:
    """Of a canonical link, with its port."""
    return re.split("[/?#]", link.removeprefix(WEB), maxsplit=1)[0]


def path_of(link: str) -> str:
    """All that follows the host of a canonical link."""
    return link.removeprefix(WEB).removeprefix(host_of(link))


def matches(pattern: str, value: str) -> bool:
    """`value` is canonical."""
    if pattern == ANYWHERE:
        return True
    if "*" not in pattern:
        return canonical(pattern) == value
    is_tame = len(value) <= _LONGEST_MATCHED and ".." not in value
    return is_tame and bool(compiled(pattern).fullmatch(value))


@lru_cache(maxsize=1024)
def compiled(pattern: str) -> re.Pattern[str]:
    """A `*` never reaches across the sign that ends its part of a value."""
    whole = canonical(pattern.replace("*", _STAR))
    if whole.startswith(WEB):
        host, _, path = whole.removeprefix(WEB).partition("/")
        rest = _starred(path, r"(?:[\w.~+=&?#-]|/(?!/))*")
        return re.compile(f"{WEB}{_host(host, pattern)}/{rest}", re.A)
    name, at, host = whole.rpartition("@")
    if at:
        return re.compile(_starred(name, r"[\w.+'-]*") + at + _host(host, pattern), re.A)
    return re.compile(_starred(whole, r"[\w-]*"), re.A)


def _host(host: str, pattern: str) -> str:
    fixed = host.removeprefix(f"{_STAR}.")
    if _STAR in fixed or (fixed != host and "." not in fixed):
        raise ValueError(
            f'"{pattern}" would cover hosts that anybody can register. '
            'In a host, "*" stands only at the front, as in *.shop.example'
        )
    return _starred(host, r"[\w.-]+")


def _starred(text: str, star: str) -> str:
    return star.join(map(re.escape, text.split(_STAR)))
