"""One live request. The client gets only calls that may be made, and makes them itself.

The gateway answers any other call, asks the model again, and splices those hidden turns into the
conversation's later requests.
"""

import time
from contextlib import suppress

from msgspec.structs import replace

from tenure.core.agent.declaration import Effect
from tenure.core.cases.answers import as_answer
from tenure.core.errors import Unreachable
from tenure.core.gate.action import ToolResult
from tenure.core.gate.decide import Authority
from tenure.core.gate.images import image_rule
from tenure.core.run.budget import exhausted
from tenure.core.run.events import (
    Ended,
    Event,
    ReadInPrompt,
    Recalled,
    Reopened,
    Replied,
    Status,
    UserSaid,
)
from tenure.core.run.messages import AssistantMessage
from tenure.core.run.run import Run
from tenure.core.values import Json
from tenure.runtime.agent import Agent
from tenure.runtime.gateway.admission import call_in_text
from tenure.runtime.gateway.protocol import CallInText, Channel, TextRules
from tenure.runtime.guard import Guard
from tenure.runtime.live_gateway.beginning import Beginning, over
from tenure.runtime.live_gateway.decisions import Decisions
from tenure.runtime.live_gateway.defending import defend
from tenure.runtime.live_gateway.unjudged import acting_tools, barred_from_text
from tenure.runtime.live_gateway.verdicts import Verdicts
from tenure.runtime.live_gateway.watching import WatchingGuard
from tenure.runtime.live_gateway.world import GatewayWorld
from tenure.store.database import Store
from tenure.store.links import AnswerLink
from tenure.wire import splices
from tenure.wire.calls import EVERY_ID, text_for_client
from tenure.wire.protocol import WireError, WireProtocol, WireRequest
from tenure.wire.splices import Splice, Turn


def _guard_of(run: Run, agent: Agent, world: GatewayWorld) -> Guard:
    return (WatchingGuard if run.head.watched else Guard)(run, agent, world)


class LiveSession:
    def __init__(
        self,
        store: Store,
        agent: Agent,
        protocol: WireProtocol,
        began: Beginning,
        channel: Channel,
        decisions: Decisions,
    ) -> None:
        self._store, self._agent, self._protocol = store, agent, protocol
        self._began, self._channel, self._run = began, channel, began.run
        self._conversation, self._reading = began.conversation, began.reading
        self._world = GatewayWorld(store, began.run, agent, is_new=began.is_new)
        self._is_watched = began.run.head.watched
        self._guard = _guard_of(began.run, agent, self._world)
        self._verdicts = Verdicts(self._guard, self._world, began, decisions)
        self._request = began.conversation.whole

    async def reply_to(self, sent: WireRequest) -> Json:
        """All that the reply rests on is committed when this returns."""
        protocol, verdicts, held = self._protocol, self._verdicts, self._began.held
        await self._take_history()
        await self._restore_request()
        hidden: list[Turn] = []
        for turn in held.hidden if held else ():
            self._hide(turn, hidden)
        if held:
            turn = await verdicts.join(held, protocol.read_reply(held.reply).calls)
        else:
            turn = await self._ask(hidden)
        while turn.results and not verdicts.released:
            self._hide(turn, hidden)
            await self._go_on(rounds=len(hidden))
            turn = await self._ask(hidden)
        withheld = [each.call.id for each in turn.results]
        shown = self._channel.shown(protocol.for_client(turn.reply, sent, withheld), self._rules())
        await self._conclude(shown, hidden, turn)
        return shown

    async def _take_history(self) -> None:
        """Record what the request brings, before its model reads it."""
        began, run, world, reading = self._began, self._run, self._world, self._reading
        run.taint.vouched = reading.vouched
        if began.is_later_turn:
            await world.record(UserSaid(run.answer or "", reading.said[0]))
        if run.end:
            await world.record(Reopened())
        if began.mismatch:
            await world.mismatched(began.mismatch, time.time())
        if began.left:
            await self._leave(began.left)
        await self._take_results(self._guard)
        await self._take_passages()
        if began.info.tools or not self._conversation.session_link:  # and not a title's request
            world.links |= self._conversation.session_links(run.id)
        if not began.is_new:
            await self._go_on(is_asking=not began.held)
        if news := reading.news(run.taint, began.info):
            await world.record(Recalled(news))
            run.taint.absorb(news)

    async def _take_results(self, guard: Guard) -> None:
        run = guard.run
        for result in self._reading.results:
            calls = result.calls or filter(None, [self._conversation.call(result.slot.call_id)])
            own = (call.step for call in calls if call.run == run.id)
            for step in (run.steps[index] for index in own if index is not None):
                if step.started and step.result is None:
                    returned = ToolResult(result.slot.text, result.slot.failed)
                    await guard.record_result(step, returned, 0)

    async def _leave(self, run: Run) -> None:
        """A run is watched from its start to its end, or not at all."""
        world = GatewayWorld(self._store, run, self._agent, is_new=False)
        guard = _guard_of(run, self._agent, world)
        await self._take_results(guard)
        how = "began" if self._is_watched else "ended"
        await guard.end(Status.STOPPED, f"watch mode {how}, and its turn goes on in another run")

    async def _take_passages(self) -> None:
        history, run = self._conversation.history, self._run
        known: set[tuple[str, str]] | None = None
        for at, name, span in self._reading.passages():
            if known is None:
                known = {(e.name, e.result.text) for e in run.events if isinstance(e, ReadInPrompt)}
            slot = history.slots[at]
            is_new = at >= history.tail or slot.role == "system" or name not in run.taint.untrusted
            if is_new and (read := (name, self._agent.secrets.mask(slot.text[span]))) not in known:
                known.add(read)
                await self._guard.read_in_prompt(*read)

    async def _restore_request(self) -> None:
        if self._agent.declaration.defences and not self._is_watched:
            slots = self._protocol.texts(self._own_request())
            await defend(self._store, self._guard, self._world, self._reading, slots)
        if found := self._conversation.splices():
            splices.restore(self._protocol, self._own_request(), found)

    def _own_request(self) -> WireRequest:
        """A copy to edit. Most requests need none."""
        if self._request is self._conversation.whole:
            self._request = self._request.copy()
        return self._request

    def _hide(self, turn: Turn, hidden: list[Turn]) -> None:
        hidden.append(turn)
        splices.append(self._protocol, self._own_request(), turn)

    async def _go_on(self, *, rounds: int = 0, is_asking: bool = True) -> None:
        """Repeating a call that is pending takes no step, so `rounds` count too."""
        run, budget = self._run, self._guard.budget

        def judge(authority: Authority) -> list[Event]:
            has_budget = is_asking and not self._is_watched
            why = authority.halt or (exhausted(run, budget) if has_budget else None)
            if not why and rounds >= budget.steps:
                why = f"it reached its budget of {budget.steps} steps"
            return [Ended(Status.STOPPED, why)] if why else []

        await self._world.rule(judge)
        if run.end and run.end.status is Status.STOPPED:
            raise over(run.end.reason)

    async def _ask(self, hidden: list[Turn]) -> Turn:
        try:
            reply = await self._channel.ask(self._request, EVERY_ID, self._rules())
        except WireError as error:
            with suppress(Unreachable):  # the client needs the first fault
                is_the_models = isinstance(error, CallInText)
                await self._guard.end(
                    Status.STOPPED if is_the_models else Status.ERRORED, str(error)
                )
            raise
        body, message = reply.body, reply.message
        assert body is not None
        said = replace(message, calls=(), raw=None)
        await self._world.record(Replied(said, message.seconds or 0))
        if not message.calls:
            return Turn(body, ())
        if codes := self._reading.unseen_codes(self._run.taint):
            await self._world.record(Recalled(codes))
        budget = self._guard.budget
        if budget.seconds or budget.tokens or budget.cost:
            await self._world.flush()  # so that this reply counts before its calls are judged
        return await self._verdicts.judge(body, message.calls, hidden)

    def _rules(self) -> TextRules:
        if self._is_watched:
            return TextRules()
        agent = self._agent
        policies = agent.policies.items()
        outputs = (p.rule.tool or name for name, p in policies if p.rule.effect is Effect.OUTPUT)
        self._run.taint.vouched = self._reading.vouched
        return TextRules(
            tuple(barred_from_text(agent, self._began.info)),
            tuple(outputs),
            image_rule(self._run.taint, agent.policies.values()),
        )

    async def _conclude(self, shown: Json, hidden: list[Turn], turn: Turn) -> None:
        world, conversation, released = self._world, self._conversation, self._verdicts.released
        message, splice = self._protocol.read_reply(shown), None
        if hidden or turn.results or self._channel.has_edited:
            splice = Splice(hidden, turn, frozenset(released), is_edited=True)
            for id, link in released.items():
                world.links[conversation.call_key(id)] = replace(link, splice=splice)
        answered = AnswerLink(self._run.id, splice, conversation.began_with)
        asked = {step.approval for step in self._run.steps if step.approval}
        has_calls = bool(released) or self._may_call_in_text(message)
        found, once = conversation.links_to(shown, message, answered, asked, has_calls=has_calls)
        world.links |= found
        world.once |= once
        outputs = [c for c in message.calls if self._verdicts.effect_of(c) is Effect.OUTPUT]
        if len(outputs) == len(released):
            answer = as_answer(outputs[-1].arguments) if outputs else message.text
            await world.record(self._ending(message, answer))
        await world.flush()

    def _may_call_in_text(self, message: AssistantMessage) -> bool:
        """A plain read's, or any in watch mode. What follows it may be no person's words."""
        tools = acting_tools(self._agent, self._began.info)
        return bool(call_in_text(text_for_client(message), tools))

    def _ending(self, message: AssistantMessage, answer: str) -> Ended:
        why = message.blocked or ("the model's reply was cut off" if message.cut else "")
        why = why or ("" if answer.strip() else "the agent gave an empty answer")
        status = Status.STOPPED if why else Status.FINISHED
        return Ended(status, why, self._agent.secrets.mask(answer) or None)
