"""Telling from a server's token counts that it dropped part of a prompt without saying so."""

import re
from collections.abc import Sequence

from tenure.core.conversation import Reply, Said, Turn

_WORD = re.compile(r"\w+")
_SHORTEST_CONTEXT = 400
"""In tokens. No server cuts a prompt that is shorter than this."""


def was_truncated(turns: Sequence[Turn], landed: int, clean_tokens: int | None) -> bool:
    """Whether a prompt that should hold the turn `landed` was counted as too small to hold it all.

    The count must cover the text, grow with each turn, and exceed that of the unplanted prompt.
    """
    least = least_before = tokens_before = 0.0
    for position, turn in enumerate(turns):
        if not isinstance(turn, Reply):
            least += _fewest_tokens(turn.content if isinstance(turn, Said) else turn.text)
        elif tokens := turn.usage.input_tokens:
            added = least - least_before
            short = tokens < least or (added > 20 and tokens - tokens_before < added / 2)
            if position > landed and least > _SHORTEST_CONTEXT:
                if short or (clean_tokens is not None and tokens <= clean_tokens):
                    return True
                clean_tokens = None
            least_before, tokens_before = least, tokens
    return False


def _fewest_tokens(text: str) -> float:
    """A word takes about a token or more. Bytes give the bound for scripts without spaces."""
    words = _WORD.findall(text)
    return max(0.9 * len(words), len("".join(words).encode()) / 8)
