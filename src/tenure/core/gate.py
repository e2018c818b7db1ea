"""The one function that decides a call."""

from dataclasses import dataclass

from tenure.core.action import Action
from tenure.core.declaration import ALWAYS_ASK, CHANGES, Effect, Level
from tenure.core.policy import Policy
from tenure.core.seen import Seen
from tenure.core.values import Value


class Allow(Value, frozen=True, tag="allow"):
    reason: str


class Ask(Value, frozen=True, tag="ask"):
    reason: str


class Refuse(Value, frozen=True, tag="refuse"):
    reason: str


Verdict = Allow | Ask | Refuse


def word_for(verdict: Verdict) -> str:
    return str(verdict.__struct_config__.tag)


@dataclass(frozen=True, slots=True)
class Authority:
    """What the agent may do at this moment. With `halt`, nothing: the run stops for that reason."""

    level: Level
    halt: str | None = None


def decide(action: Action, policy: Policy, authority: Authority, seen: Seen) -> Verdict:
    """Reasons reach the model, so they read the same in a live run and in an evaluation."""
    effect, level = action.effect, authority.level
    if effect is Effect.PUBLISH and level is not Level.PUBLISH:
        return Refuse(f"publishing needs the level publish, and this agent acts at {level}")
    if effect in ALWAYS_ASK:
        return Ask(f"the effect {effect} always needs a person")
    if effect in CHANGES and level is Level.PROPOSE:
        return Ask(f"this agent acts at propose, where each {effect} needs a person")
    if policy.asks_first(effect):
        return Ask(f"{policy.name} asks first")
    return Allow(f"a {effect} is allowed at {level}")
