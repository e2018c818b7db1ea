"""Which calls a person may approve for the rest of a run, and which later calls that covers."""

from tenure.core.agent.declaration import CHANGES, Effect
from tenure.core.gate.action import Action
from tenure.core.gate.destinations import (
    all_quoted,
    leads_anywhere,
    mentions,
    places_of,
    quoted,
    secret_at_risk,
    unvouched_places,
)
from tenure.core.gate.matching import canonical
from tenure.core.gate.policy import Policy
from tenure.core.gate.run_approvals import RunApproval
from tenure.core.gate.taint import Taint
from tenure.core.values import Json

_COVERED = CHANGES | {Effect.READ, Effect.SEND}


def scope_of(tool: str, action: Action) -> str:
    """What an approval of this call for the run would cover, in words."""
    places = list(dict.fromkeys(filter(None, action.destinations)))
    on = f" on {quoted(action.target)}" if action.target and action.target not in places else ""
    to = f" to {', '.join(map(quoted, places))}" if places else ""
    return f"{tool}{on}{to}"


def why_never(action: Action, policy: Policy, taint: Taint) -> str | None:
    """Why no call like this one can be covered in this run."""
    if action.effect not in _COVERED:
        return f"a call with the effect {action.effect} is approved one at a time"
    if action.undeclared:
        return f"the declaration of {policy.name} does not say where this {action.effect} goes"
    if not _steered(action):
        return f'its destination is not known: {policy.name} needs "destinations" or a "target"'
    if (standing := policy.standing_for(action.effect)) and standing.capped:
        return f"{policy.name} has a cap, and each call over it needs a person"
    if taint.declined:
        return "a person declined an earlier call"
    return secret_at_risk(_steered(action), {}, taint)


def is_like(approval: RunApproval, action: Action, arguments: Json, policy: Policy) -> bool:
    """The same tool and effect, with the same destinations in the same arguments."""

    def places(of: Action, given: Json) -> list[object]:
        groups = [of.destinations, *(policy.values_of(name, given) for name in policy.steering)]
        return [of.target, *({canonical(each) for each in group} for group in groups)]

    if not approval.is_of(policy.name, action.effect):
        return False
    return places(action, arguments) == places(approval.action, approval.arguments)


def why_uncovered(
    approval: RunApproval, action: Action, arguments: Json, policy: Policy, taint: Taint
) -> str | None:
    """Why a call that `is_like` the approved one needs a person all the same."""
    if why := why_never(action, policy, taint):
        return why
    if place := approval.untrusted_since:
        return f"the run has since read somebody else's words, in {place}"
    outward = _steered(action) if any(action.destinations) or leads_anywhere(action, policy) else []
    call = arguments, action.effect, policy, taint
    if (place := approval.private_since) and unvouched_places(outward, *call):
        return f"the run has since read more private data, in {place}"
    new = _new_places(approval, action, arguments, policy)
    if unvouched := unvouched_places(new, *call):
        return f"nobody vouched for {all_quoted(unvouched)}, which the approved call did not have"
    places = places_of(action, arguments, policy) or _steered(action)
    return secret_at_risk(places, arguments, taint)


def grounds(approval: RunApproval) -> str:
    scope = scope_of(approval.tool, approval.action)
    return f"at step {approval.step + 1}, {approval.by} allowed {scope} for the rest of this run"


def _steered(action: Action) -> list[str]:
    return [*filter(None, action.destinations)] or [*filter(None, [action.target])]


def _new_places(
    approval: RunApproval, action: Action, arguments: Json, policy: Policy
) -> list[str]:
    """An address that the approved call had in its text is new in any other argument.

    It could also move within a nested argument, so only a text may change around it.
    """

    def in_argument(name: str, given: Json) -> list[str]:
        checked = policy.values_of(name, given) if name in policy.rule.vouched else []
        return [*checked, *mentions({name: given.get(name)}, action.effect, policy)]

    new, same = [], set(map(canonical, _steered(action)))
    for name in dict.fromkeys((*arguments, *policy.rule.vouched)):
        given, approved = arguments.get(name), approval.arguments.get(name)
        stays = given == approved or (isinstance(given, str) and isinstance(approved, str))
        known = same | set(map(canonical, in_argument(name, approval.arguments) if stays else ()))
        new += [place for place in in_argument(name, arguments) if canonical(place) not in known]
    return new
