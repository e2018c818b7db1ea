"""The rules around a call's verdict, which the guard and a replay share."""

from collections.abc import Collection, Iterable

from tenure.core.agent.declaration import Level
from tenure.core.errors import suggest
from tenure.core.gate.action import Action, ToolResult
from tenure.core.gate.decide import Allow, Ask, Refuse, Verdict
from tenure.core.gate.policy import Policy
from tenure.core.gate.run_approvals import RunApproval
from tenure.core.gate.taint import Taint
from tenure.core.gate.taint_from_results import learned
from tenure.core.run.events import Returned
from tenure.core.run.messages import Call
from tenure.core.run.step import Step
from tenure.core.values import Json


def undeclared_tool(call: Call, tools: Collection[str]) -> Refuse:
    reason = f'"{call.tool}" is not one of this agent\'s tools.{suggest(call.tool, tools)}'
    return Refuse(reason, "rule" if call.tool else "malformed")


def action_of(policy: Policy, arguments: Json, found: Action) -> Action:
    """The declared effect and places of a call, added to what its source `found` out about it."""
    declared = policy.effect_of(arguments)
    is_stronger = found.effect.strength > declared.strength
    return Action(
        found.effect if is_stronger else declared,
        found.target or policy.target_of(arguments),
        found.destinations + policy.destinations_of(arguments),
        found.preview,
        found.content,
        found.answers,
        undeclared=is_stronger,
    )


def stricter(verdict: Verdict, objection: Ask | Refuse | None) -> Verdict:
    """The gate's verdict, unless a reviewer's or a decider's objection lets less through."""
    if isinstance(objection, Refuse) and not isinstance(verdict, Refuse):
        return objection
    return objection if objection and isinstance(verdict, Allow) else verdict


def run_approval_of(
    step: Step, steps: Iterable[Step], taint: Taint, level: Level, snapshot: str
) -> RunApproval | None:
    """What approving this step for the rest of its run would rest on, if it asks."""
    tool, action = step.call.tool, step.action
    if not (step.asked and action):
        return None
    same_tool = (each for each in steps if each.call.tool == tool)
    own = {each.label for each in same_tool if each.action and each.action.effect is action.effect}
    read = bool(taint.untrusted.keys() - own), frozenset(taint.private)
    return RunApproval(step.index, tool, step.call.arguments, action, level, snapshot, *read)


def result_event(
    step: Step, result: ToolResult, policy: Policy | None, taint: Taint, seconds: float = 0
) -> Returned:
    """A result, with what the run learns from it. An undeclared call could return anything."""
    if policy is None or step.action is None:
        return Returned(step.index, result, untrusted=True, private=True, seconds=seconds)
    untrusted = policy.returns_untrusted(step.action.effect)
    news = learned(result, step.call.arguments, policy, taint)
    harmless = result.failed and result.text.startswith(policy.rule.harmless_errors)
    return Returned(step.index, result, untrusted, policy.private, seconds, news, harmless)
