"""Whether a person's approval in advance covers a call."""

from collections.abc import Iterable, Mapping

from tenure.core.agent.declaration import Effect
from tenure.core.agent.vouching_spec import StandingApproval, slot
from tenure.core.gate.action import Action
from tenure.core.gate.destinations import (
    all_quoted,
    mentions,
    secret_at_risk,
    unvouched_argument,
    unvouched_places,
    why_vouched,
)
from tenure.core.gate.matching import addresses
from tenure.core.gate.policy import Policy
from tenure.core.gate.taint import Taint
from tenure.core.values import Json


def why_uncovered(action: Action, arguments: Json, policy: Policy, taint: Taint) -> str | None:
    """What is wrong with where the call goes, or with what it says."""
    effect, target = action.effect, policy.target
    if target and not policy.values_of(target, arguments):
        return f"it leaves out {target}"
    given = {name: policy.values_of(name, arguments) for name in policy.checked}
    steered = [value for name in policy.steering for value in given[name]]
    if why := _why_unvouched(action, steered, arguments, policy, taint):
        return why
    if not any(given.values()):
        return f"it gives nothing to check in {', '.join(given)}"
    if effect is Effect.PAY and (many := _with_several(policy.steering, arguments)):
        return f"it gives several values as its {many}, and a cap counts the amount once"
    if effect is Effect.DELETE:
        return None
    audience = [place for place in action.destinations if place] or steered
    return secret_at_risk(audience, arguments, taint)


def _why_unvouched(
    action: Action, steered: list[str], arguments: Json, policy: Policy, taint: Taint
) -> str | None:
    call = arguments, action.effect, policy, taint
    # A source can know of a destination that no argument shows.
    others = [place for place in action.destinations if place and place not in steered]
    places = unvouched_places([*others, *mentions(arguments, action.effect, policy)], *call)
    in_arguments = unvouched_argument(policy.checked, *call)
    if in_arguments:
        checked = {each for name in policy.checked for each in policy.values_of(name, arguments)}
        places = [place for place in places if place not in checked]
    if not places:
        return in_arguments
    start = f"{in_arguments}, or" if in_arguments else "nobody vouched"
    return f"{start} for {all_quoted(places)}, which it mentions"


def _with_several(names: Iterable[str], arguments: Json) -> str | None:
    for name in names:
        given = arguments.get(name)
        values = addresses(given) if isinstance(given, str) else given
        if isinstance(values, list) and len(values) > 1:
            return name
    return None


def why_over(
    standing: StandingApproval, tool: str, arguments: Json, taint: Taint, today: Mapping[str, float]
) -> str | None:
    """No sum so far is in the reason, because an approval lapses when its reason changes."""
    for name in standing.capped:
        amount, key = arguments.get(name), slot(tool, name)
        if isinstance(amount, bool) or not isinstance(amount, int | float) or not amount > 0:
            return f"its {name} is not given as a number above 0"
        in_run = taint.spent.get(key, 0)
        in_turn = in_run - taint.spent_earlier.get(key, 0)
        for cap, spent, period in (
            (standing.at_most.get(name), in_run, "one run"),
            (standing.per_day.get(name), max(in_turn, today.get(key, 0)), "24 hours"),
        ):
            if cap is not None and (amount > cap or round(spent + amount, 9) > cap):
                return f"its {name} would pass the cap of {cap:.15g} in {period}"
    return None


def amounts(standing: StandingApproval, tool: str, arguments: Json) -> dict[str, float]:
    return {slot(tool, name): float(arguments[name]) for name in standing.capped}


def grounds(
    standing: StandingApproval, arguments: Json, effect: Effect, policy: Policy, taint: Taint
) -> str:
    """The rules by which a covered call passed."""
    found = [
        f"{name} is {why_vouched(value, [name], arguments, effect, policy, taint)}"
        for name in policy.checked
        for value in policy.values_of(name, arguments)
    ]
    found += (f"{name} is within its cap" for name in standing.capped)
    return ", ".join(dict.fromkeys(found))
