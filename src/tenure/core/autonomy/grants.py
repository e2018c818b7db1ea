"""A level that a person gives to one version of one agent, and how long that holds."""

from tenure.core.agent.declaration import Level
from tenure.core.values import Value

MOST_DAYS = 30
DAY = 24 * 3600
CLOCKS_DIFFER = 300
"""The seconds by which the clocks of a team's machines may differ."""
NEW_VERSION = "the agent has a new version"


class Grant(Value, frozen=True):
    """A person's acceptance of a risk. `seen_at` is the latest time at which it was found to hold.

    Whatever ends a grant deletes it, so nothing that happens later can bring it back.
    """

    agent: str
    fingerprint: str
    level: Level
    by: str
    why: str
    granted_at: float
    expires_at: float
    seen_at: float

    def why_over(self, now: float) -> str | None:
        """After a clock has gone back, nobody knows how much of its time is left."""
        if now >= self.expires_at:
            return "it expired"
        if now < self.seen_at - CLOCKS_DIFFER:
            return "a clock went back, or was wrong"
        return None


class EndedGrant(Value, frozen=True):
    """A grant that no longer holds. `why` says what ended it."""

    grant: Grant
    at: float
    why: str
