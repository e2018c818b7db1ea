"""How a call's start and its result change what the gate knows of a run."""

from tenure.core.gate.decide import Allow
from tenure.core.gate.taint import Taint
from tenure.core.gate.uncertain_changes import UncertainChange, traits_of
from tenure.core.run.events import Returned
from tenure.core.run.step import Step
from tenure.core.values import leaves


def note_start(taint: Taint, run_id: str, step: Step) -> None:
    taint.follow(leaves(step.call.arguments))
    taint.run_approvals.start(step.index)
    if step.action and step.action.effect.strength:
        taint.written |= dict.fromkeys(leaves(step.call.arguments))
        traits = traits_of(step.call.tool, step.call.arguments, step.action)
        if step.approved:
            taint.clear(traits)
        taint.unconfirmed[_key(run_id, step)] = UncertainChange(step.label, traits)
    if isinstance(verdict := step.would or step.verdict, Allow):
        taint.spend(verdict.spends)


def note_result(taint: Taint, run_id: str, step: Step, event: Returned) -> None:
    if event.harmless or event.result.did_nothing or not event.result.failed:
        taint.unconfirmed.pop(_key(run_id, step), None)
    taint.run_approvals.note_read(
        [step.label] if event.untrusted else [],
        [step.label] if event.private else [],
        (step.call.tool, step.action.effect) if step.action else None,
    )
    if event.untrusted:
        taint.untrusted[step.label] = None
    if event.private:
        taint.private[step.label] = None
    if event.learned:
        taint.absorb(event.learned)


def is_unconfirmed(taint: Taint, run_id: str, step: Step) -> bool:
    """Whether this change may or may not have taken effect."""
    return _key(run_id, step) in taint.unconfirmed


def _key(run_id: str, step: Step) -> str:
    return f"{run_id}/{step.index}"
