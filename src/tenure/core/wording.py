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
