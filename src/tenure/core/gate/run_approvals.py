"""A run's record of the tools and destinations that people have allowed for the rest of it."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from tenure.core.agent.declaration import Effect, Level
from tenure.core.gate.action import Action
from tenure.core.values import Json


@dataclass(slots=True)
class RunApproval:
    """A call that asked, and what its run had read by then. `step` counts from 0.

    It is in force once a person has approved the call for the run, and the call has started.
    """

    step: int
    tool: str
    arguments: Json
    action: Action
    level: Level
    snapshot: str
    had_untrusted: bool
    private: frozenset[str]
    by: str = ""
    at: float = 0
    untrusted_since: str | None = None
    """Where the run first read somebody else's words, if that was after it asked."""
    private_since: str | None = None
    """The first new place from which it read private data after it asked."""

    def is_of(self, tool: str, effect: Effect) -> bool:
        return self.tool == tool and self.action.effect is effect


@dataclass(slots=True)
class RunApprovals:
    """`asked` holds, by step, the calls that a person could yet approve for the run."""

    asked: dict[int, RunApproval] = field(default_factory=dict)
    in_force: list[RunApproval] = field(default_factory=list)

    def judge(self, step: int, level: Level, asked: RunApproval | None) -> None:
        """What a lower level has ended does not come back with the level."""
        self.in_force = [each for each in self.in_force if each.level.rank <= level.rank]
        self.asked.pop(step, None)
        if asked:
            self.asked[step] = asked

    def decide(self, step: int, by: str, at: float, *, for_run: bool) -> None:
        if for_run and (approval := self.asked.get(step)):
            approval.by, approval.at = by, at
        else:
            self.asked.pop(step, None)

    def start(self, step: int) -> None:
        if (approval := self.asked.pop(step, None)) and approval.by:
            self.in_force.append(approval)

    def note_read(
        self,
        untrusted: Collection[str],
        private: Collection[str],
        result_of: tuple[str, Effect] | None = None,
    ) -> None:
        """Whoever allows a tool's calls expects their results, so those are no news to them."""
        for each in (*self.asked.values(), *self.in_force):
            if result_of and each.is_of(*result_of):
                continue
            if not each.had_untrusted:
                each.untrusted_since = each.untrusted_since or _first(untrusted)
            new = (place for place in private if place not in each.private)
            each.private_since = each.private_since or _first(new)

    def end_turn(self) -> None:
        """A call that is made in a later turn than it asked in begins its approval there."""
        self.in_force = []

    def end_all(self) -> None:
        self.asked, self.in_force = {}, []


def _first(places: Iterable[str]) -> str | None:
    return next(iter(places), None)
