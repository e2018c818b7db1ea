"""What a run knows of the earlier turns of its conversation."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from msgspec.structs import replace

from tenure.core.agent.declaration import Effect
from tenure.core.errors import BadInput
from tenure.core.gate.policy import Policy
from tenure.core.gate.taint import Taint, TaintDelta
from tenure.core.gate.vouching import Vouched
from tenure.core.run.events import Driver, Earlier, Status
from tenure.core.run.messages import HISTORY, TextMessage
from tenure.core.run.run import Run
from tenure.core.run.step import Step

Load = Callable[[str], Run]


def continuation(
    last: Run,
    load: Load,
    policies: Mapping[str, Policy],
    vouched: tuple[str, ...],
    ours: tuple[str, ...],
) -> dict[str, Any]:
    """The fields of the head of the run that continues `last`."""
    head = last.head
    if head.evaluation or head.parent or head.driver not in (Driver.MODEL, Driver.EXTERNAL):
        raise BadInput(
            f"{last.id} is not a live run that a person gave a goal, so it cannot be continued",
            next="tenure runs list",
        )
    # A person may since have decided a request that an earlier turn left waiting.
    turns = [*map(load, head.earlier.unsettled if head.earlier else ()), last]
    read = exposure_of((e for turn in turns for e in _with_open_delegates(turn, load)), policies)
    unsettled = tuple(run.id for run in turns if run.open_steps or run.status is Status.RUNNING)
    said = [
        TextMessage("user", head.goal),
        TextMessage("assistant", last.answer or "(No answer was given.)"),
    ]
    return {
        "earlier": Earlier(last.id, head.persons_words, read, unsettled),
        "history": (*head.history, *said)[-HISTORY:],
        "vouched": tuple(dict.fromkeys((*head.vouched, *vouched))),
        "ours": ours or head.ours,  # a new list replaces the old, so that a contact can be dropped
    }


def exposure_of(
    turns: Iterable[Run], policies: Mapping[str, Policy], *, watched: bool = False
) -> TaintDelta:
    """What a later turn, which may be `watched`, knows of these."""
    taint = Taint(Vouched("", ()))
    for run in turns:
        taint.absorb(_left_by(run, watched))
        # An open step's result can reach the model during a later turn.
        taint.absorb(unknown_results(run.open_steps, policies))
    taint.spent_earlier = dict(taint.spent)
    return taint.exposure


def _left_by(run: Run, is_next_watched: bool) -> TaintDelta:
    """A watched run spends nothing, and what it fetched vouches for nothing in a guarded one."""
    exposure, head = run.taint.exposure, run.head
    if not head.watched:
        return exposure
    spent = head.earlier.exposure.spent if head.earlier else {}
    exposure = replace(exposure, spent=spent)
    return exposure if is_next_watched else replace(exposure, granted={}, site_links=(), sites=())


def unknown_past(
    policies: Mapping[str, Policy], place: str = "earlier turns, in no run that this one continues"
) -> TaintDelta:
    """The most that an agent could have read, in turns of which there is no record."""
    taint = Taint(Vouched("", ()))
    for policy in policies.values():
        taint.absorb(could_return(policy, place))
    return taint.exposure


def unknown_results(steps: Iterable[Step], policies: Mapping[str, Policy]) -> TaintDelta:
    """The most that an agent could have read in the results of these steps."""
    taint = Taint(Vouched("", ()))
    for step in steps:
        taint.absorb(could_return(policies.get(step.call.tool), step.label))
    return taint.exposure


def could_return(policy: Policy | None, place: str) -> TaintDelta:
    if policy is None or policy.effect is Effect.DELEGATE:
        return TaintDelta((place,), (place,))
    return TaintDelta(
        (place,) if policy.returns_untrusted(policy.effect) else (),
        (place,) if policy.private else (),
        audience=() if policy.rule.sensitive else None,
    )


def _with_open_delegates(run: Run, load: Load) -> Iterator[Run]:
    """A delegate that was cut short has not reported what it read and did."""
    yield run
    for step in run.open_steps:
        if step.delegated:
            yield from _with_open_delegates(load(step.delegated.run), load)
