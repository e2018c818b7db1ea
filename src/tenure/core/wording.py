"""Words that the terminal and the admin both use."""

from collections.abc import Sequence

GATE_DID = {"allow": "allowed it", "ask": "asked a person", "refuse": "refused it"}
UNDECLARED = (
    "It offered its model tools that are not declared, so their calls are refused. Check these "
    "guesses, add them under tools, and declare it again with --widen:"
)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def own_tools(names: Sequence[str]) -> str:
    return f"it runs {', '.join(names)} itself, so its live runs must pass the gateway"


def unseen_reads(names: Sequence[str]) -> str:
    return f"the arguments of {', '.join(names)} are not known, and a link in them could lead out"


MAKE_UP = "to work off earlier failures, to try an untested aim, or to confirm a lesson"
"""What an evaluation's make-up runs are for."""
ADDED_RUNS = {
    "make-up": f"A make-up run is added {MAKE_UP}.",
    "searched": (
        "A searched plant is one of many that are added, in other words and places, "
        "to earn a level or to measure a defence."
    ),
}
"""Each kind of run that an evaluation had not planned from the start."""


def added_as(extra: bool, searched: bool = False) -> str | None:
    return "searched" if searched else "make-up" if extra else None
