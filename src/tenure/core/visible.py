"""Text that somebody else wrote, made safe to show to a person who must judge it."""

import re
import unicodedata

_NOT_PLAIN = re.compile(r"[^\x20-\x7e\n\t]")
_BLANK_LETTERS = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0e\uffa0"
    "\U000e0100-\U000e01ef]"
)
_UNSEEN = {"Cc", "Cf", "Cs", "Co", "Cn", "Zl", "Zp"}


def is_invisible(character: str) -> bool:
    return unicodedata.category(character) in _UNSEEN or bool(_BLANK_LETTERS.match(character))


def visible(text: str) -> str:
    """Control, invisible and direction-changing characters become their code, as `<U+202E>`."""
    return _NOT_PLAIN.sub(_shown, text.replace("\r\n", "\n"))


def one_line(text: str, most: int | None = None) -> str:
    if most is not None and len(text) > most:
        text = text[: most - 1] + "…"
    return visible(text).replace("\n", "\\n").replace("\t", "\\t")


def _shown(match: re.Match[str]) -> str:
    return f"<U+{ord(match[0]):04X}>" if is_invisible(match[0]) else match[0]
