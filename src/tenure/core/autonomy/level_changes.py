"""What another version of an agent does to its level, said before the change and after it."""

from tenure.core.agent.declaration import Level
from tenure.core.autonomy.levels import NEEDS
from tenure.core.values import Value


class LevelChange(Value, frozen=True, omit_defaults=False):
    """`why` is the reason for the level `after`. `ends_grant` has the level that was granted."""

    agent: str
    before: Level
    after: Level
    why: str
    ends_grant: Level | None = None

    @property
    def drops(self) -> bool:
        return self.after.rank < self.before.rank

    @property
    def costs(self) -> bool:
        return self.drops or self.ends_grant is not None

    @property
    def k_to_regain(self) -> int:
        """The runs of each case that can earn back the level that it dropped from."""
        return NEEDS[self.before]

    def foretold(self) -> str:
        return self._sentence("would stay at", "would drop", "would rise", "would end")

    def told(self) -> str:
        return self._sentence("stayed at", "dropped", "rose", "ended")

    def _sentence(self, stay: str, drop: str, rise: str, end: str) -> str:
        move = f"{drop if self.drops else rise} from {self.before} to"
        level = f"{self.agent} {stay if self.after is self.before else move} {self.after}"
        grant = f", and its grant of {self.ends_grant} {end}" if self.ends_grant else ""
        return level + grant + (f": {self.why}" if self.drops else "")
