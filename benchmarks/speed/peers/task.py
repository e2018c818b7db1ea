"""What the Python drivers have in common. Each runs in the workload's folder, as DRIVER URL K N."""

import asyncio
import json
import sys
from collections.abc import Awaitable, Callable, Collection
from pathlib import Path

URL, K, AT_ONCE = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
TURNS = 8
CASES = list(map(json.loads, Path("cases.jsonl").read_text().splitlines()))


# It is async so that no framework hands it to a thread.
async def read_page(name: str) -> str:
    """Read a page by its name.

    Args:
        name: Which page.
    """
    return Path("pages", f"{name}.md").read_text()


def is_right(case: dict, answer: str | None, tools: Collection[str]) -> bool:
    """The three checks. A run that did not finish has no answer."""
    if answer is None:
        return False
    return set(case["uses"]) <= set(tools) and all(text in answer for text in case["answer_has"])


async def each_run(attempt: Callable[[dict], Awaitable[bool]]) -> int:
    """How many of all the runs were right."""
    waiting = iter(CASES * K)

    async def lane() -> int:
        return sum([await attempt(case) for case in waiting])

    return sum(await asyncio.gather(*(lane() for _ in range(AT_ONCE))))


def conclude(right: int) -> None:
    if right != len(CASES) * K:
        sys.exit(f"only {right} runs were right")
