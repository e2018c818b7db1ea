"""What becomes of the calls in one live reply: released, withheld, or held for a person."""

import secrets
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from msgspec.structs import replace
from sqlalchemy import Connection

from tenure.core.agent.declaration import Effect
from tenure.core.errors import Overtaken
from tenure.core.gate.decide import Authority, plain_reason
from tenure.core.run.events import CallSeen, Ended, Event, Status
from tenure.core.run.messages import Call, ToolMessage
from tenure.core.run.step import Step
from tenure.core.values import Json, digest
from tenure.runtime.call_outcome import Over
from tenure.runtime.gateway.admission import declared_name
from tenure.runtime.guard import Guard
from tenure.runtime.live_gateway.beginning import Beginning, over
from tenure.runtime.live_gateway.decisions import Decisions
from tenure.runtime.live_gateway.world import GatewayWorld
from tenure.store import links, settings
from tenure.store.links import CallLink, HeldReply
from tenure.wire.protocol import WireError
from tenure.wire.splices import Turn

_PENDING = (
    "Pending: {approval} waits for a person ({reason}). The call has not been made. Tell the user, "
    "and give them that id. Do not repeat the call now. Once it is approved, exactly the same call "
    "will go through."
)
_TAKEN_OVER = "A retry of this request has taken over its reply."


class Verdicts:
    """For one request, which is held until one deadline however often its model is asked.

    `released` has the link of each call that the client may be given, by its id.
    """

    def __init__(
        self, guard: Guard, world: GatewayWorld, began: Beginning, decisions: Decisions
    ) -> None:
        self._guard, self._world, self._began, self._decisions = guard, world, began, decisions
        self._run, self._agent = guard.run, guard.agent
        self._holder, self._until = secrets.token_hex(8), began.held and began.held.until
        self.released: dict[str, CallLink] = {}
        self._linked: dict[str, CallLink] = {}

    def effect_of(self, call: Call) -> Effect | None:
        """For a handoff or a typed output, which is no step."""
        policy = self._agent.policies.get(declared_name(self._agent, call.tool))
        effect = policy.rule.effect if policy and not call.problem else None
        return effect if effect in (Effect.HANDOFF, Effect.OUTPUT) else None

    async def judge(self, reply: Json, calls: Sequence[Call], hidden: list[Turn]) -> Turn:
        """The reply, with a result for each call that the client must not get."""
        steps: dict[str, int] = {}
        for call in calls:
            named = replace(call, tool=declared_name(self._agent, call.tool))
            if effect := self.effect_of(call):
                self._link(call, None)
                await self._world.record(CallSeen(named, effect))
            else:
                asked = self._asked_before(named, but=steps)
                steps[call.id] = asked.index if asked else await self._new_step(named)
        allowed = frozenset(self._guard.released)
        judged = HeldReply(self._run.id, self._holder, hidden, reply, steps, allowed, 0)
        return await self._settle(judged, calls, is_stored=False)

    async def join(self, held: HeldReply, calls: Sequence[Call]) -> Turn:
        """Go on with the reply that an earlier try of this request was waiting for."""
        ours = replace(held, holder=self._holder)
        await self._change_hands(held.holder, ours)
        return await self._settle(ours, calls, is_stored=True)

    async def _settle(self, judged: HeldReply, calls: Sequence[Call], *, is_stored: bool) -> Turn:
        """An approved call is released only by the request that stored its start."""
        run, steps = self._run, judged.steps
        while True:
            if is_stored or any(run.steps[index].waiting for index in steps.values()):
                await self._hold(replace(judged, until=await self._deadline()), is_stored=is_stored)
            is_stored = False
            approved = [step for index in steps.values() if (step := run.steps[index]).ready]
            for step in approved:
                await self._call(step.call)
            # A call that is no longer what was approved asks anew.
            if not any(run.steps[step.index].waiting for step in approved):
                break
        results, ours = [], {None, *judged.allowed, *self._guard.released}
        for call in calls:
            if run.head.watched or steps.get(call.id) in ours:
                self.released[call.id] = self._link(call, steps.get(call.id))
            else:
                results.append(ToolMessage(call, *_told(run.steps[steps[call.id]])))
        return Turn(judged.reply, results)

    def _asked_before(self, call: Call, but: dict[str, int]) -> Step | None:
        """The open request for exactly this call. One that is approved comes first."""
        held_up = [step for step in self._run.open_steps if step.ready or step.waiting]
        same = (
            step
            for step in sorted(held_up, key=lambda step: step.waiting)
            if step.index not in but.values()
            and (step.call.tool, None) == (call.tool, call.problem)
            and digest(step.call.arguments) == digest(call.arguments)
        )
        return next(same, None)

    async def _new_step(self, call: Call) -> int:
        while True:
            index = self._world.next_step = len(self._run.steps)
            self._link(call, index)  # so that an allowed call needs no further transaction
            try:
                with suppress(Overtaken):
                    await self._call(call)
                    return index
            finally:
                self._world.next_step = None
            await self._world.flush()

    async def _call(self, call: Call) -> None:
        self._run.taint.vouched = self._began.reading.vouched
        if isinstance(outcome := await self._guard.call(call, release=True), Over):
            raise over(outcome.reason)

    def _link(self, call: Call, step: int | None) -> CallLink:
        conversation = self._began.conversation
        tool = declared_name(self._agent, call.tool)
        link = CallLink(
            self._run.id,
            conversation.session,
            tool,
            step,
            conversation.began_with,
            watched=self._run.head.watched,
        )
        # What stands for a call that the provider dropped has no tool, and no random id.
        if call.tool and self._linked.get(call.id) != link:
            self._linked[call.id] = self._world.links[conversation.call_key(call.id)] = link
        return link

    async def _deadline(self) -> float:
        def read(db: Connection) -> None:
            seconds = self._decisions.hold_seconds or settings.current(db)[settings.HOLD_SECONDS]
            self._until = time.time() + float(seconds)

        if self._until is None:
            await self._in_transaction(read)
        return self._until or 0

    async def _hold(self, held: HeldReply, *, is_stored: bool) -> None:
        """Afterwards the run is up to date, its agent is not paused, and the reply is ours."""
        key, run = self._began.conversation.held_key, self._run
        steps = (run.steps[index] for index in held.steps.values())
        requests = [step.approval for step in steps if step.waiting and step.approval]
        if requests and (seconds := held.until - time.time()) > 0:
            if key and not is_stored:
                self._world.links[key], is_stored = held, True
                await self._world.flush()
            await self._decisions.wait(requests, seconds)
        if is_stored:
            await self._change_hands(self._holder, None)

        def halt(authority: Authority) -> list[Event]:
            return [Ended(Status.STOPPED, authority.halt)] if authority.halt else []

        await self._world.rule(halt)
        if run.end and run.end.status is Status.STOPPED:
            raise over(run.end.reason)

    async def _change_hands(self, holder: str, then: HeldReply | None) -> None:
        key = self._began.conversation.held_key
        assert key is not None

        def change(db: Connection) -> None:
            found = links.find(db, [key]).get(key)
            if not (isinstance(found, HeldReply) and found.holder == holder):
                raise WireError(409, _TAKEN_OVER)
            links.put(db, {key: then}) if then else links.remove(db, key)

        await self._in_transaction(change)

    async def _in_transaction(self, work: Callable[[Connection], None]) -> None:
        def no_events(db: Connection) -> list[Event]:
            work(db)
            return []

        await self._world.commit(no_events)


def _told(step: Step) -> tuple[str, bool]:
    """What the model reads as the result of a call that was withheld, and whether it failed."""
    if step.waiting:
        reason = plain_reason(step.verdict)
        return _PENDING.format(approval=step.approval, reason=reason), False
    already = "This call was approved once, and has been released already. Do not repeat it."
    return step.turned_down or already, True
