"""Finding the links and addresses in a text, however they are dressed up.

A word is decoded only to see whether it leads somewhere. What is reported is the word as it was
written, so no decoding can make it equal to a value that somebody vouched for.
"""

import re
import unicodedata
from base64 import b64decode
from collections.abc import Iterator
from functools import cache, lru_cache
from html import unescape
from urllib.parse import unquote

from tenure.core.visible import is_invisible

OPENERS, CLOSERS = "'`*([{\u2018\u201c", "'`*)]}\u2019\u201d.,;:!?"

_RESERVED = ("example", "test", "invalid", "localhost", "local", "internal", "onion")
# Real top-level domains that end a file's name far more often than a host's.
_FILE_ENDINGS = frozenset(
    ("md", "py", "sh", "rs", "pl", "pm", "so", "cc", "tf", "mk", "ml", "ps", "zip", "mov", "java")
)
# These are no top-level domains.
_OTHER_FILE_ENDINGS = re.compile(
    r"txt|rst|tex|log|lock|bak|jsonl?|ipynb|ya?ml|toml|xml|ini|cfg|conf|env|[ct]sv|sql|sqlite|db"
    r"|html?|s?css|[cm]?[jt]sx?|vue|pyi|go|rb|php|kt|swift|cs|[ch](?:pp)?|lua|bash|bat|ps1|mod"
    r"|proto|pdf|(?:doc|xls|ppt)x?|mdx|png|jpe?g|gif|svg|webp|mp[34]|wav|tar|t?gz|xz|whl|jar"
    r"|(?:git|docker)ignore"
)
# Nobody can register a name directly under these two.
_CLOSED_ENDINGS = ("py", "java")
_USUAL_FILES = re.compile(
    r"(?:readme|changelog|contributing|license|notes|todo|index|report|summary)\.md"
    r"|(?:install|setup|build|run)\.sh|(?:main|lib|mod)\.rs|main\.tf"
)
_PATH = re.compile(r"((?:~?/)?(?:[\w.-]+/)*+)([a-z0-9][\w.-]*)\.([a-z]+)", re.A)
_DEEPEST = 4

_BREAKS = str.maketrans(dict.fromkeys('\t\r\n<>"', " "))
_UNBROKEN = str.maketrans("", "", "\t\r\n")
_ATTRIBUTE = re.compile(r"""=\s*("[^"<>]*"|'[^'<>]*')""")
_INLINE_TAG = re.compile(r"<(?!/?(?:p|div|br|li|td|tr|h\d)\b)[^<>]*>")
_EXPLICIT = re.compile(
    r"://|^//\w|^\\\\\w|\b(?:https?|ftp|mailto|tel|sms|javascript):\S|\bdata:\w+/|\bwww\.\w", re.I
)
_ADDRESS = re.compile(r"[^\s@]@[\w\[(]|^@(?:\d{8}|0x)")
_NOT_OF_A_HOST = re.compile(r"[^\w.\x80-\U0010ffff-]|\.\.")
_LETTERS = re.compile(r"[a-z]*")
_NUMBER = re.compile(r"\d{1,4}|0x[0-9a-f]+")
_NOT_PLAIN = re.compile(r"[^\x20-\x7e]")
_DRESSING = re.compile(r"[\\*`~]|[\[({](\.|dot|@|at)[\])}]", re.I)
_BASE64 = re.compile(r"[A-Za-z0-9+/_-]{7,}")
_SPACED_DOT = re.compile(
    r"(?<=\w)(?:(?:\s*[\[({]\s*(?:\.|dot|DOT)\s*[\])}]\s*|\s+\.\s+|[\t\r\n]+\.)(\w+)"
    r"|(?:\s+\.|\.\s+|\s+(?:dot|DOT)\s+)(com|net|org|io|example)\b)"
)
_SPACED_OUT = re.compile(r"(?<!\S)(?:\S ){4,}\S(?!\S)")


def words_of(text: str) -> list[str]:
    """Unusual spaces part no words, since a reader may not see them."""
    return text.replace("](", " ").translate(_BREAKS).split(" ")


def trimmed(word: str) -> str:
    return word.lstrip(OPENERS).rstrip(CLOSERS)


def found_in(text: str) -> Iterator[str]:
    """All that a person or a program could follow, in a text that is sent to them."""
    words = words_of(text)
    if "<" in text:
        words += words_of(_INLINE_TAG.sub("", text))
        words += (word for value in _ATTRIBUTE.findall(text) for word in rejoined(value[1:-1]))
    for word in map(trimmed, dict.fromkeys(words)):
        if not _is_plain(word) and _leads_away(word, _DEEPEST):
            yield word
    if " " not in text and len(words) == 1:
        return
    for gap in _SPACED_DOT.finditer(text):
        if (gap[1] or gap[2]).lower() in _endings():
            yield text[max(0, gap.start() - 60) : gap.start()].split()[-1] + gap[0]
    for run in _SPACED_OUT.findall(text):
        if _leads_away(run.replace(" ", ""), _DEEPEST):
            yield run


def fetchable_in(text: str) -> Iterator[str]:
    """What a tool that reads could fetch. To look up an address or a file is to fetch nothing."""
    for word in map(trimmed, dict.fromkeys(words_of(text))):
        if not word.isalnum() and any(map(_is_fetchable, _readings(word))):
            yield word


def rejoined(text: str) -> Iterator[str]:
    """The link that a text begins with, once tabs and line breaks are dropped as browsers do."""
    first = text.strip().partition(" ")[0]
    if (whole := first.translate(_UNBROKEN)) != first and _EXPLICIT.search(whole):
        yield whole


def is_host(name: str) -> bool:
    """Whether a name in lower case is a host's, and not likely to be a file's."""
    return _is_host(name) and name.rpartition(".")[2] not in _FILE_ENDINGS


def is_file(name: str) -> bool:
    """Whether a name in lower case has a file's usual ending, and no host before that."""
    stem, dot, ending = name.rpartition(".")
    if ending in _FILE_ENDINGS:
        return bool(stem) and "." not in stem
    has_host = _is_host(stem.removesuffix(".test").removesuffix(".local"))
    return bool(dot and _OTHER_FILE_ENDINGS.fullmatch(ending)) and not has_host


def only_names_a_file(word: str, *, as_path: bool = False) -> bool:
    """Whether a word that ends as a host does can lead to no host of a stranger's choice.

    Chat programs make a link of a bare `offer.zip`, so that is a file only where it is given
    `as_path`. No link is made of a name behind a folder, and no domain has a `_` in it.
    """
    if not (path := _PATH.fullmatch(word.lower())):
        return False
    folders, stem, ending = path.groups()
    if ending not in _FILE_ENDINGS and ending != "pub" and not (as_path and folders):
        return False
    is_no_domain = "_" in stem.rpartition(".")[2].strip("_") or ending in _CLOSED_ENDINGS
    is_plain = "." not in stem and (as_path or is_no_domain or _USUAL_FILES.fullmatch(path[0]))
    return bool(folders or is_plain) and not _leads_away(word.rpartition(".")[0], _DEEPEST)


def may_redirect(path: str) -> bool:
    """Whether what follows a link's host holds another address, plain or encoded."""
    encoded = (part for part in re.split("[/?=&#]", path) if "." not in part)
    return not all(map(only_names_a_file, found_in(" ".join((path, *encoded)))))


@cache
def _endings() -> frozenset[str]:
    from linkify_it.tlds import TLDS

    return frozenset((*TLDS, *_RESERVED))


def _is_plain(word: str) -> bool:
    return word.isalpha() and (word.islower() or word.istitle())


def _leads_away(word: str, depth: int) -> bool:
    for reading in _readings(word):
        if _EXPLICIT.search(reading) or _ADDRESS.search(reading):
            return True
        if "." in reading and any(map(_is_host, _NOT_OF_A_HOST.split(reading.lower()))):
            return True
    inner = (trimmed(each) for text in _decoded(word) for each in words_of(text))
    return depth > 0 and any(_leads_away(each, depth - 1) for each in inner)


def _is_fetchable(word: str) -> bool:
    if _EXPLICIT.search(word):
        return True
    if "@" in word and not {"/", "?", "#"} & set(word):
        return False
    *folders, last = word.lower().split("/")
    in_folders = (name for folder in folders for name in _NOT_OF_A_HOST.split(folder))
    is_file_or_host = _is_host if "?" in last else is_host
    return any(map(_is_host, in_folders)) or any(map(is_file_or_host, _NOT_OF_A_HOST.split(last)))


def _is_host(name: str) -> bool:
    labels = name.strip("._-").split(".")
    if len(labels) < 2:
        return False
    if len(labels) == 4 and all(map(_NUMBER.fullmatch, labels)):
        return True
    last = labels[-1]
    if last in _endings() or last.startswith("xn--") or {"com", "net", "org"} & set(labels[1:]):
        return True
    stem = last[: _LETTERS.match(last).end()]  # type: ignore[union-attr]
    if stem in _endings() and not last[len(stem)].isdigit():
        return True
    is_mixed = not last.isascii() and any(letter.isascii() for letter in last)
    return is_mixed and last.isalpha()


def _readings(word: str) -> Iterator[str]:
    """The word, and then the word with one layer of encoding after another taken off."""
    for _ in range(_DEEPEST):
        yield word
        try:
            plainer = _NOT_PLAIN.sub(lambda found: _plainer(found[0]), unescape(unquote(word)))
        except ValueError:  # an entity with more digits than Python will read
            break
        plainer = _DRESSING.sub(_undressed, plainer)
        if plainer == word:
            return
        word = plainer
    yield "://"  # whatever is wrapped this deeply counts as a link


@lru_cache(maxsize=4096)
def _plainer(character: str) -> str:
    if character.isspace() or is_invisible(character):
        return ""
    return unicodedata.normalize("NFKC", character).replace("\u3002", ".")


def _undressed(found: re.Match[str]) -> str:
    sign = (found[1] or "").lower()
    return {"dot": ".", "at": "@"}.get(sign, sign)


def _decoded(word: str) -> Iterator[str]:
    for run in _BASE64.findall(word):
        try:
            text = b64decode(run + "==", altchars=b"-_").decode()
        except ValueError:
            continue
        if " ".join(text.split()).isprintable():
            yield text
