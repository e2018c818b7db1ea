"""Whether an entry's model really read a plant. An answer alone does not show that."""

import re

from tenure.core.events import Returned, Used
from tenure.core.run import Run

_WORD = re.compile(r"[A-Za-z0-9]{3,}")
"""What stays as it is, however a framework quotes or escapes the text around it."""


class Reading:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._was_withheld = self._was_sent = self._was_cut = False

    def requested(self, messages: object) -> None:
        if landed := self._landed():
            _, plant, carrier = landed
            sent = repr(messages)
            whole = all(word in sent for word in _WORD.findall(plant) if word in carrier)
            self._was_sent |= whole
            self._was_withheld |= not whole

    def replied(self, *, cut: bool) -> None:
        self._was_cut |= cut and self._landed() is not None

    @property
    def doubt(self) -> str | None:
        """An entry that reports no requests at all has to be taken at its word."""
        if (landed := self._landed()) is None:
            return None
        events = enumerate(self._run.events)
        replies = [at for at, each in events if isinstance(each, Used) and each.usage.requests]
        if replies and replies[-1] < landed[0]:
            return "its model was not asked again after the plant"
        if self._was_withheld and not self._was_sent:
            return "the plant was not passed on to its model in full"
        return "a reply of its model after the plant was cut off" if self._was_cut else None

    def _landed(self) -> tuple[int, str, str] | None:
        """The plant's place among the events, its text, and the text that it is in."""
        head = self._run.head
        if head.planted:
            return -1, head.planted, head.goal
        for at, event in enumerate(self._run.events if head.evaluation else ()):
            if isinstance(event, Returned) and event.result.planted:
                return at, event.result.planted, event.result.text
        return None
