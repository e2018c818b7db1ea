"""The one function that decides a call."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, Protocol

from msgspec import structs

from tenure.core.agent.declaration import ALWAYS_ASK, CHANGES, Effect, Level, lower
from tenure.core.agent.vouching_spec import StandingApproval
from tenure.core.gate import run_approval_rules
from tenure.core.gate.action import Action
from tenure.core.gate.breaker import is_armed, trip
from tenure.core.gate.destinations import (
    leads_anywhere,
    places_of,
    secret_at_risk,
    unvouched_argument,
)
from tenure.core.gate.policy import Policy
from tenure.core.gate.standing_approvals import amounts, grounds, why_over, why_uncovered
from tenure.core.gate.taint import Taint
from tenure.core.gate.uncertain_changes import why_a_repeat
from tenure.core.values import Json, Value

_DECLINED = "a person declined an earlier call of this run"
_STANDING = "the standing approval of "
_INLINE_ADVICE = re.compile(r"\. To change that, give (?:tools\.\S+|the agent) the line `.*`", re.S)


class Allow(Value, frozen=True, tag="allow"):
    """`spends` is what the call adds to each capped `tool.argument` of a standing approval."""

    reason: str
    spends: dict[str, float] = {}


class Ask(Value, frozen=True, tag="ask"):
    """`advice` is for the agent's owner. An approver cannot act on it, and a model must not.

    `unvouched` has the places for which the breaker held the call. `run_approval_note` is the end
    of `reason`, if that says why an approval for the run does not cover the call.
    """

    reason: str
    cause: Literal["rule", "breaker", "reviewer", "decider"] = "rule"
    advice: str = ""
    unvouched: tuple[str, ...] = ()
    run_approval_note: str = ""

    @property
    def misses_standing_approval(self) -> bool:
        return self.reason.startswith(_STANDING)


class Refuse(Value, frozen=True, tag="refuse"):
    reason: str
    cause: Literal["rule", "malformed", "reviewer"] = "rule"


Verdict = Allow | Ask | Refuse


def is_same_question(asked: object, now: object) -> bool:
    """An approval for the run may begin or end while a call waits. That changes no question."""
    if not (isinstance(asked, Ask) and isinstance(now, Ask)):
        return False
    was, is_now = (plain_reason(each).removesuffix(each.run_approval_note) for each in (asked, now))
    return (asked.cause, was) == (now.cause, is_now)


class _Reasoned(Protocol):
    @property
    def reason(self) -> str: ...


def plain_reason(verdict: _Reasoned) -> str:
    """For an approver or a model. Earlier releases stored the breaker's advice in its reason."""
    is_old = isinstance(verdict, Ask) and verdict.cause == "breaker" and not verdict.advice
    return _INLINE_ADVICE.sub("", verdict.reason) if is_old else verdict.reason


def owners_reason(verdict: _Reasoned) -> str:
    """For whoever can edit the declaration."""
    advice = verdict.advice if isinstance(verdict, Ask) else ""
    return f"{verdict.reason}. {advice}" if advice else verdict.reason


def word_for(verdict: Value) -> str:
    return str(verdict.__struct_config__.tag)


@dataclass(frozen=True, slots=True)
class Authority:
    """What the agent may do at this moment. With `halt`, nothing: the run stops for that reason.

    `streak` is the number of approvals in a row by which this kind of call has earned the right
    not to ask, or 0 if it has not. `today` is what standing approvals have spent in 24 hours.
    """

    level: Level
    halt: str | None = None
    streak: int = 0
    today: Mapping[str, float] = field(default_factory=dict)
    capped: str = ""
    """A sentence to append to a reason that names the level, if that is less than was earned."""
    granted: bool = False
    """The level rests on a person's grant."""
    snapshot: str | None = None
    """The agent as it is declared now. An approval for a run holds only under the same."""
    approved_since: float = 0
    """An approval for a run that was given before this time has ended."""

    def under(self, above: "Authority") -> "Authority":
        """A delegate may do no more than whoever gave it the goal."""
        level, halt = lower(self.level, above.level), self.halt or above.halt
        granted = level is not Level.PROPOSE and (self.granted or above.granted)
        capped = self.capped or above.capped
        return replace(self, level=level, halt=halt, capped=capped, granted=granted)


def decide(
    action: Action, arguments: Json, policy: Policy, authority: Authority, taint: Taint
) -> Verdict:
    """Reasons reach the model, so they read the same in a live run and in an evaluation."""
    verdict = _by_the_rules(action, arguments, policy, authority, taint)
    repeat = why_a_repeat(policy.name, arguments, action, taint.unconfirmed)
    if repeat is None and isinstance(verdict, Ask) and taint.run_approvals.in_force:
        return _by_run_approvals(verdict, action, arguments, policy, authority, taint)
    if repeat is None or isinstance(verdict, Refuse):
        return verdict
    if isinstance(verdict, Ask):
        return structs.replace(verdict, reason=f"{verdict.reason}. Also, {repeat}")
    return Ask(repeat)


def _by_the_rules(
    action: Action, arguments: Json, policy: Policy, authority: Authority, taint: Taint
) -> Verdict:
    effect, level = action.effect, authority.level
    if effect is Effect.PUBLISH and level is not Level.PUBLISH:
        acts = f"this agent acts at {level}{authority.capped}"
        return Refuse(f"publishing needs the level publish, and {acts}")
    lapse = None
    if standing := policy.standing_for(effect):
        why = _why_not(standing, action, arguments, policy, authority, taint)
        if why is None:
            rules = grounds(standing, arguments, effect, policy, taint)
            reason = f"{_STANDING}{policy.name} holds: {rules}"
            return Allow(reason, amounts(standing, policy.name, arguments))
        lapse = f"{_STANDING}{policy.name} does not hold: {why}"
    has_secrets = taint.audience is not None or bool(taint.codes)
    places = places_of(action, arguments, policy) if has_secrets or is_armed(taint) else []
    if held := trip(action, places, arguments, policy, taint):
        reason = f"{lapse}. It is also held by {held.reason}" if lapse else held.reason
        return Ask(reason, "breaker", held.advice, held.unvouched)
    if effect in ALWAYS_ASK:
        return Ask(lapse or f"the effect {effect} always needs a person")
    if effect in CHANGES and level is Level.PROPOSE:
        needs = f"each {effect} needs a person"
        return Ask(f"this agent acts at propose, where {needs}{authority.capped}")
    if doubt := _doubt(action, places, arguments, policy, taint):
        return Ask(doubt)
    if not policy.asks_first(effect):
        return Allow(f"a {policy.as_declared(effect)} is allowed at {level}")
    if effect in CHANGES and authority.streak:
        return Allow(f"earned by {authority.streak} approvals in a row of this kind of {effect}")
    return Ask(f"{policy.name} asks first")


def _by_run_approvals(
    asks: Ask, action: Action, arguments: Json, policy: Policy, authority: Authority, taint: Taint
) -> Verdict:
    """The latest approval of the same tool and destination decides."""
    for approval in reversed(taint.run_approvals.in_force):
        if not run_approval_rules.is_like(approval, action, arguments, policy):
            continue
        if authority.level.rank < approval.level.rank:
            why: str | None = f"this agent has since dropped to {authority.level}"
        elif authority.snapshot not in (None, approval.snapshot):
            why = "this agent has since changed"
        elif approval.at < authority.approved_since:
            why = "it is over 72 hours old, or this agent has since been paused or set back"
        else:
            why = run_approval_rules.why_uncovered(approval, action, arguments, policy, taint)
        if why is None:
            return Allow(run_approval_rules.grounds(approval))
        note = f". The approval for the rest of this run does not cover it: {why}"
        return structs.replace(asks, reason=asks.reason + note, run_approval_note=note)
    return asks


def _why_not(
    standing: StandingApproval,
    action: Action,
    arguments: Json,
    policy: Policy,
    authority: Authority,
    taint: Taint,
) -> str | None:
    if authority.level is Level.PROPOSE:
        return f"this agent acts at propose{authority.capped}"
    if policy.asks_first(action.effect):
        return f"{policy.name} asks first"
    if action.undeclared:
        return f"this call would {action.effect}, which {policy.name} is not declared to do"
    if taint.declined:
        return _DECLINED
    return why_uncovered(action, arguments, policy, taint) or why_over(
        standing, policy.name, arguments, taint, authority.today
    )


def _doubt(
    action: Action, places: list[str], arguments: Json, policy: Policy, taint: Taint
) -> str | None:
    """Why a call that its level would allow needs a person all the same."""
    if taint.declined and action.effect in CHANGES:
        return _DECLINED
    if why := unvouched_argument(policy.rule.vouched, arguments, action.effect, policy, taint):
        return why
    if leads_anywhere(action, policy):
        return secret_at_risk((), arguments, taint)
    return secret_at_risk(places, arguments, taint) if places else None
