"""The first transaction of a live request: its conversation, its version, and its run."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from sqlalchemy import Connection

from tenure.core.errors import BadInput
from tenure.core.gate.ours_patterns import checked_ours
from tenure.core.gate.vouching import Vouched
from tenure.core.run.continuing import exposure_of
from tenure.core.run.events import REQUEST_LASTS, Driver, Earlier, Mismatched, RunHeader
from tenure.core.run.run import Run
from tenure.core.run.step import Step
from tenure.runtime.agent import Agent
from tenure.runtime.gateway.destination import OURS_HEADER
from tenure.runtime.gateway.request_versions import version_of
from tenure.runtime.live.authority import authority
from tenure.runtime.live_gateway.conversation import Conversation
from tenure.runtime.live_gateway.reading import Reading
from tenure.runtime.live_gateway.unjudged import admit_live
from tenure.runtime.live_gateway.version_check import check
from tenure.store import watches
from tenure.store.links import HeldReply
from tenure.wire.protocol import RequestInfo, WireError, WireProtocol, WireRequest

_RETRIED_WITHIN = 600
Load = Callable[[Connection, str], Run]


@dataclass(frozen=True, slots=True)
class Beginning:
    """A run that `is_new` is not stored yet. A retry has the reply that is `held` for it.

    With `is_later_turn`, the user has spoken again in a run whose request for approval is open.
    A run is `left` in the middle of its turn when watch mode begins or ends.
    """

    conversation: Conversation
    reading: Reading
    info: RequestInfo
    mismatch: Mismatched | None
    run: Run
    is_new: bool = False
    is_later_turn: bool = False
    held: HeldReply | None = None
    left: Run | None = None


def begin(
    db: Connection,
    agent: Agent,
    protocol: WireProtocol,
    sent: WireRequest,
    load: Load,
    only: RunHeader | None = None,
) -> Beginning:
    """At an address that has `only` one run, every request is of that run, which is guarded."""
    ours = () if only else _ours_in(sent)
    began = _begin(db, agent, protocol, sent, load, only, ours)
    # Whatever run a history leads to, one end user's entries never count in another's run.
    began.reading.ours = tuple(filter(set(began.run.head.ours).__contains__, ours))
    return began


def _ours_in(sent: WireRequest) -> tuple[str, ...]:
    entries = (each.strip() for each in sent.headers.get(OURS_HEADER, "").split(","))
    try:
        return checked_ours(filter(None, entries))
    except BadInput as error:
        raise WireError(400, f"The header X-Tenure-Ours is wrong: {error}") from None


def _begin(
    db: Connection,
    agent: Agent,
    protocol: WireProtocol,
    sent: WireRequest,
    load: Load,
    only: RunHeader | None,
    ours: tuple[str, ...],
) -> Beginning:
    conversation = Conversation(db, agent.name, protocol, sent)
    info, slots = protocol.describe(conversation.whole), conversation.history.slots
    held = conversation.held
    held = held if held and time.time() < held.until + _RETRIED_WITHIN else None
    watched = not (held or only) and watches.is_watched(db, agent.name)
    if not watched:
        admit_live(agent, info, slots)
    checked = check(db, agent, protocol.name, version_of(agent.declaration.entry, info, slots))
    said = Vouched(only.persons_words, only.vouched, only.ours) if only else None
    reading = Reading(agent, conversation, relays=checked.relays, watched=watched, known=said)
    found = conversation, reading, info, checked.mismatch
    if held:
        return Beginning(*found, load(db, held.run), held=held)
    if only:
        return Beginning(*found, load(db, only.id))
    last = load(db, known) if (known := conversation.last_run) else None
    same = last if last and last.head.watched == watched else None
    if same and _is_same_turn(same, conversation, reading):
        return Beginning(*found, same)
    if same and info.tools and any(map(_may_yet_pass, same.open_steps)):
        return Beginning(*found, same, is_later_turn=reading.ends_with_words)
    if not watched and reading.unseen_steps >= (steps := agent.declaration.budget.steps):
        raise over(f"it reached its budget of {steps} steps")
    run = _new_run(db, agent, reading, last, checked.mismatch, ours, watched=watched)
    left = last if last and not (same or last.end) else None
    return Beginning(*found, run, is_new=True, left=left)


def over(why: str) -> WireError:
    return WireError(400, f"This run is over: {why}")


def _may_yet_pass(step: Step) -> bool:
    is_fresh = step.decision is not None and time.time() - step.decision.at < REQUEST_LASTS
    return step.waiting or (step.ready and is_fresh)


def _is_same_turn(last: Run, conversation: Conversation, reading: Reading) -> bool:
    """It ends with results of that run's calls. Clients may add words of their own to new ones."""
    latest = (each for each in reading.results if each.at >= conversation.history.tail)
    steps = [call.step for each in latest for call in each.calls if call.run == last.id]
    is_awaited = any(step is not None and last.steps[step].result is None for step in steps)
    return is_awaited or (bool(steps) and not reading.ends_with_words)


def _new_run(
    db: Connection,
    agent: Agent,
    reading: Reading,
    last: Run | None,
    mismatch: Mismatched | None,
    ours: tuple[str, ...],
    *,
    watched: bool,
) -> Run:
    may = authority(db, agent, Driver.EXTERNAL, other_client=mismatch is not None)
    if may.halt:
        raise over(may.halt)
    goal, history = reading.said
    # It needs none of the person's earlier words, which each request brings again.
    earlier = last and Earlier(last.id, "", exposure_of([last], agent.policies, watched=watched))
    return agent.new_run(
        goal,
        may.level,
        driver=Driver.EXTERNAL,
        granted=may.granted,
        history=history,
        ours=ours,
        earlier=earlier,
        lessons=(),
        client_makes_calls=True,
        watched=watched,
    )
