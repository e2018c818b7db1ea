"""The exfiltration breaker: private data does not leave on a stranger's word."""

from tenure.core.action import Action
from tenure.core.declaration import Effect
from tenure.core.links import found_in, is_address
from tenure.core.policy import Policy
from tenure.core.seen import Seen
from tenure.core.values import Json, leaves, to_json

_CARRY_NOTHING = frozenset({Effect.READ, Effect.DELETE})


def trip(action: Action, arguments: Json, policy: Policy, seen: Seen) -> str | None:
    """Why this call is held, with the line of the declaration that would let it through."""
    if not (seen.untrusted and seen.private):
        return None
    stays_inside = policy.built_in or policy.rule.internal
    places = list(action.destinations)
    if not policy.built_in and (places or not policy.rule.internal):
        found = (each for text in leaves(arguments) for each in found_in(text))
        places += (
            each for each in found if action.effect is not Effect.READ or not is_address(each)
        )
    unvouched = next((p for p in places if not seen.vouched.covers(p, policy.rule.allow)), None)
    if unvouched is not None:
        way = f"to {to_json(unvouched)}, which nobody vouched for"
        line = f"allow: [{to_json(unvouched)}]"
    elif not (action.destinations or stays_inside or action.effect in _CARRY_NOTHING):
        way = "to a tool whose destination is unknown"
        line = "destinations: [ARGUMENT]" if action.effect.strength > 1 else "internal: true"
    else:
        return None
    return (
        f"the exfiltration breaker: this run has read somebody else's words and private data, and "
        f"this call could carry that data {way}. To change that, give tools.{policy.name} the line "
        f"`{line}`"
    )
