"""Finding the links and e-mail addresses in a text."""

import re
from functools import cache
from typing import Any

_MAY_HOLD_ONE = re.compile(r"\w\.\w|@|//")


@cache
def _finder() -> Any:
    from linkify_it import LinkifyIt

    reserved = ["example", "test", "invalid", "localhost"]
    finder = LinkifyIt(options={"fuzzy_link": True, "fuzzy_email": True, "fuzzy_ip": True})
    return finder.tlds(reserved, keep_old=True)


def found_in(text: str) -> list[str]:
    if not _MAY_HOLD_ONE.search(text):
        return []
    return [match.raw for match in _finder().match(text) or ()]


def is_address(found: str) -> bool:
    return "@" in found and "/" not in found
