"""The exfiltration breaker: private data does not leave on a stranger's word."""

from collections.abc import Sequence
from typing import NamedTuple

from tenure.core.gate.action import Action
from tenure.core.gate.destinations import all_quoted, leads_anywhere, quoted, unvouched_places
from tenure.core.gate.ours import Ours
from tenure.core.gate.ours_patterns import entry_for
from tenure.core.gate.policy import Policy
from tenure.core.gate.taint import Taint
from tenure.core.values import Json

NAME = "the exfiltration breaker"


class Held(NamedTuple):
    """Why a call is held. `advice` has the line of the declaration that would let it through."""

    reason: str
    advice: str
    unvouched: tuple[str, ...]


def is_armed(taint: Taint) -> bool:
    return bool(taint.untrusted and taint.private)


def trip(
    action: Action, places: Sequence[str], arguments: Json, policy: Policy, taint: Taint
) -> Held | None:
    if not is_armed(taint):
        return None
    general = ""
    if unvouched := unvouched_places(places, arguments, action.effect, policy, taint):
        way = f"to {all_quoted(unvouched)}, which nobody vouched for"
        line = f"allow: [{', '.join(map(quoted, unvouched))}]"
        ours = Ours(action.effect, arguments, policy, taint)
        entries = [entry for e in unvouched if (entry := entry_for(e)) and ours.counts(entry, e)]
        if len(entries) == len(unvouched):
            listed = ", ".join(map(quoted, dict.fromkeys(entries)))
            general = f"the agent the line `ours: [{listed}]` if that is yours, or else "
    elif leads_anywhere(action, policy) and not policy.standing_for(action.effect):
        way = "to a tool whose destination is unknown"
        line = "destinations: [ARGUMENT]" if action.effect.strength > 1 else "internal: true"
    else:
        return None
    return Held(
        f"{NAME}: this run has read somebody else's words and private data, and "
        f"this call could carry that data {way}",
        f"To change that, give {general}tools.{policy.name} the line `{line}`",
        tuple(unvouched),
    )
