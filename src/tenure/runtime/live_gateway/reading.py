"""What a conversation has read, and which words in it are a person's, going by its history."""

from collections.abc import Iterator
from dataclasses import dataclass

from tenure.core.gate.one_time_codes import codes_in
from tenure.core.gate.taint import Taint, TaintDelta
from tenure.core.gate.vouching import Vouched
from tenure.core.run.continuing import could_return, unknown_past
from tenure.core.run.messages import HISTORY, TextMessage
from tenure.runtime.agent import Agent
from tenure.runtime.gateway.admission import declared_name
from tenure.runtime.live_gateway.conversation import Conversation
from tenure.store.links import CallLink
from tenure.wire.history import opening
from tenure.wire.protocol import RequestInfo, TextSlot
from tenure.wire.untrusted_text import marked, outside_marks

_UNSEEN = "results in its history that Tenure did not see"


@dataclass(frozen=True, slots=True)
class Result:
    """The text in slot number `at` that is, or may be, a tool's result.

    `calls` are those that it answers, if Tenure released them. `goal` is that of its turn.
    """

    at: int
    slot: TextSlot
    calls: tuple[CallLink, ...]
    goal: str | None


class Reading:
    """In an agent that `relays`, the user's role has held what tools or other models wrote.

    Where it is `known` what the person said, nothing else vouches. Unless the request is `watched`,
    a call that was only watched counts as one that Tenure never saw.
    """

    def __init__(
        self,
        agent: Agent,
        conversation: Conversation,
        *,
        relays: bool,
        watched: bool = False,
        known: Vouched | None = None,
    ) -> None:
        self._agent, self._conversation = agent, conversation
        self._is_watched, self._known = watched, known
        self._history = history = conversation.history
        entry = agent.declaration.entry
        self._rules = entry.untrusted if entry else {}
        self.ours: tuple[str, ...] = ()
        self.results: list[Result] = []
        self._doubted: list[TextSlot] = []
        self._words: dict[int, str] = {}
        after = {turn.end: turn for turn in history.text_turns}
        is_persons, goal = not relays, None
        in_prose: tuple[CallLink, ...] = ()
        for at, slot in enumerate(history.slots):
            if slot.role == "tool":
                link = self._call(slot.call_id)
                self.results.append(Result(at, slot, (link,) if link else (), goal))
                is_persons = bool(link and link.step is None) and not relays
            elif slot.role == "user":
                if turn := after.get(at):
                    is_persons = conversation.is_answer(turn) and not (relays or turn.ids)
                    in_prose = tuple(filter(None, map(self._call, turn.ids)))
                if is_persons:
                    self._words[at] = goal = outside_marks(self._rules, slot, history.slots)
                elif in_prose or relays or turn:
                    self._doubted.append(slot)
                    if in_prose or (relays and turn):
                        self.results.append(Result(at, slot, in_prose, None))
                    in_prose = ()
        self._is_silent = history.has_silent_turn
        self._drop_doubtful_words()

    @property
    def vouched(self) -> Vouched:
        is_strangers = self._agent.declaration.goal == "untrusted"
        words = "" if is_strangers else "\n".join(self._words.values())
        return self._known or Vouched(words, (), self.ours)

    def repeatable(self, goal: str | None) -> str | None:
        """Only words that can vouch are repeated, so that a stranger's gain no authority."""
        return None if self._rules or self._agent.declaration.goal == "untrusted" else goal

    @property
    def said(self) -> tuple[str, tuple[TextMessage, ...]]:
        """What the user said last, and the messages before that."""
        slots, results = self._history.slots, {each.at for each in self.results}
        messages = [
            TextMessage(slot.role, slot.text)
            for at, slot in enumerate(slots)
            if (slot.role == "user" or slot.role == "assistant") and at not in results
        ]
        while messages and messages[-1].role != "user":
            messages.pop()
        return (messages.pop().content if messages else ""), tuple(messages[-HISTORY:])

    @property
    def ends_with_words(self) -> bool:
        slots = self._history.slots
        last = max((at for at, slot in enumerate(slots) if slot.role != "system"), default=None)
        is_result = self.results and self.results[-1].at == last
        return last is not None and slots[last].role == "user" and not is_result

    @property
    def unseen_steps(self) -> int:
        """Results since the user last spoke that belong to no run, and so to no run's budget."""
        results, slots = {each.at for each in self.results}, enumerate(self._history.slots)
        since = max((at for at, s in slots if s.role == "user" and at not in results), default=-1)
        return sum(each.at > since and not each.calls for each in self.results)

    def passages(self) -> Iterator[tuple[int, str, slice]]:
        """Each marked part of the prompt: its slot's number, its rule's name, and its place."""
        slots = self._history.slots
        for at, slot in enumerate(slots if self._rules else ()):
            yield from ((at, name, span) for name, span in marked(self._rules, slot, slots))

    def news(self, taint: Taint, info: RequestInfo) -> TaintDelta | None:
        """What the history shows, or leaves open, that a run with this taint does not know."""
        agent, conversation, found = self._agent, self._conversation, Taint(Vouched("", ()))
        if self._doubted or self._is_silent or any(not each.calls for each in self.results):
            found.absorb(unknown_past(agent.policies, _UNSEEN))
            found.absorb(TaintDelta((_UNSEEN,), (_UNSEEN,)))
        elif not all(map(conversation.answer, self._history.text_turns)):
            found.absorb(unknown_past(agent.policies))
        for tool in (declared_name(agent, name) for name in info.provider_tools):
            found.absorb(could_return(agent.policies.get(tool), tool))
        # The run knows of these, unless the client has put two conversations together.
        tools = {link.tool for each in self.results for link in each.calls if link.step is not None}
        for tool in sorted(tools):
            found.absorb(could_return(agent.policies.get(tool), tool))
        is_more = bool(found.untrusted) > bool(taint.untrusted)
        is_more |= bool(found.private) > bool(taint.private)
        is_doubt = _UNSEEN in found.untrusted and _UNSEEN not in taint.untrusted
        is_more |= found.audience is not None and taint.audience is None
        return found.exposure if is_more or is_doubt else None

    def unseen_codes(self, taint: Taint) -> TaintDelta | None:
        """The one-time codes in results of which Tenure has no record."""
        slots = [*self._doubted, *(each.slot for each in self.results if not each.calls)]
        codes = {code: None for slot in slots for code in codes_in(slot.text)}
        return TaintDelta(codes=tuple(codes)) if codes.keys() - taint.codes.keys() else None

    def _call(self, id: str) -> CallLink | None:
        link = self._conversation.call(id)
        return link if link and (self._is_watched or not link.watched) else None

    def _drop_doubtful_words(self) -> None:
        """A history that was trimmed or summarised may begin with a result, or with a summary."""
        slots, conversation = self._history.slots, self._conversation
        last = max((at for at, slot in enumerate(slots) if slot.role == "user"), default=0)
        if self._is_silent or (self._doubted and self._doubted[-1] is slots[last]):
            self._words.clear()
        elif self._doubted or conversation.began_with != conversation.opening:
            first_reply = opening(slots)
            self._words = {at: text for at, text in self._words.items() if at >= first_reply}
