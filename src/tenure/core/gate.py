"""The one function that decides a call."""

from dataclasses import dataclass, replace
from typing import Literal

from tenure.core.action import Action
from tenure.core.breaker import trip
from tenure.core.declaration import ALWAYS_ASK, CHANGES, Effect, Level, lower
from tenure.core.policy import Policy
from tenure.core.seen import Seen
from tenure.core.values import Json, Value


class Allow(Value, frozen=True, tag="allow"):
    reason: str


class Ask(Value, frozen=True, tag="ask"):
    reason: str
    cause: Literal["rule", "breaker", "reviewer", "decider"] = "rule"


class Refuse(Value, frozen=True, tag="refuse"):
    reason: str
    cause: Literal["rule", "malformed", "reviewer"] = "rule"


Verdict = Allow | Ask | Refuse


def word_for(verdict: Verdict) -> str:
    return str(verdict.__struct_config__.tag)


@dataclass(frozen=True, slots=True)
class Authority:
    """What the agent may do at this moment. With `halt`, nothing: the run stops for that reason.

    `streak` is the number of approvals in a row by which this kind of call has earned the right
    not to ask, or 0 if it has not.
    """

    level: Level
    halt: str | None = None
    streak: int = 0

    def under(self, above: "Authority") -> "Authority":
        """A delegate may do no more than whoever gave it the goal."""
        return replace(self, level=lower(self.level, above.level), halt=self.halt or above.halt)


def decide(
    action: Action, arguments: Json, policy: Policy, authority: Authority, seen: Seen
) -> Verdict:
    """Reasons reach the model, so they read the same in a live run and in an evaluation."""
    effect, level = action.effect, authority.level
    if effect is Effect.PUBLISH and level is not Level.PUBLISH:
        return Refuse(f"publishing needs the level publish, and this agent acts at {level}")
    if held := trip(action, arguments, policy, seen):
        return Ask(held, "breaker")
    if effect in ALWAYS_ASK:
        return Ask(f"the effect {effect} always needs a person")
    if effect in CHANGES and level is Level.PROPOSE:
        return Ask(f"this agent acts at propose, where each {effect} needs a person")
    if not policy.asks_first(effect):
        return Allow(f"a {effect} is allowed at {level}")
    if effect in CHANGES and authority.streak:
        return Allow(f"earned by {authority.streak} approvals in a row of this kind of {effect}")
    return Ask(f"{policy.name} asks first")
