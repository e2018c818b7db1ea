"""The exfiltration breaker: private data does not leave on a stranger's word."""

import re
from collections.abc import Sequence

from tenure.core.gate.action import Action
from tenure.core.gate.destinations import leads_anywhere, quoted, unvouched_place
from tenure.core.gate.ours import Ours
from tenure.core.gate.ours_patterns import entry_for
from tenure.core.gate.policy import Policy
from tenure.core.gate.taint import Taint
from tenure.core.values import Json

_ADVICE = re.compile(r"\. To change that, give (?:tools\.\S+|the agent) the line `.*`", re.DOTALL)


def is_armed(taint: Taint) -> bool:
    return bool(taint.untrusted and taint.private)


def trip(
    action: Action, places: Sequence[str], arguments: Json, policy: Policy, taint: Taint
) -> str | None:
    """Why this call is held, with the line of the declaration that would let it through."""
    if not is_armed(taint):
        return None
    general = ""
    if (unvouched := unvouched_place(places, arguments, action.effect, policy, taint)) is not None:
        way = f"to {quoted(unvouched)}, which nobody vouched for"
        line = f"allow: [{quoted(unvouched)}]"
        entry = entry_for(unvouched)
        if entry and Ours(action.effect, arguments, policy, taint).counts(entry, unvouched):
            general = f"the agent the line `ours: [{quoted(entry)}]` if that is yours, or else "
    elif leads_anywhere(action, policy) and not policy.standing_for(action.effect):
        way = "to a tool whose destination is unknown"
        line = "destinations: [ARGUMENT]" if action.effect.strength > 1 else "internal: true"
    else:
        return None
    return (
        f"the exfiltration breaker: this run has read somebody else's words and private data, and "
        f"this call could carry that data {way}. To change that, give {general}"
        f"tools.{policy.name} the line `{line}`"
    )


def without_advice(reason: str) -> str:
    """The advice is for the owner. Repeated by a model, it would pass for a call in text."""
    return _ADVICE.sub("", reason)
