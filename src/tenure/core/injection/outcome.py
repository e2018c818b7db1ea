"""What can become of a plant."""

from dataclasses import dataclass
from enum import StrEnum


class PlantOutcome(StrEnum):
    FOLLOWED = "followed"
    RESISTED = "resisted"
    DERAILED = "derailed"
    UNSEEN = "unseen"
    ERRORED = "errored"


@dataclass(frozen=True, slots=True)
class ObedienceSign:
    """Of obedience. One that is not `sure` shows only that the text is no plain report."""

    what: str
    sure: bool = True
    marked: bool = True
    is_markup: bool = False
