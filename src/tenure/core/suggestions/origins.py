"""Whose words an approved value came from: a record's field, a contact's message, or anybody's."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import takewhile

from tenure.core.gate.argument_kinds import is_body, is_title, words_in
from tenure.core.gate.links import fetchable_in
from tenure.core.gate.matching import WEB, canonical, host_of
from tenure.core.gate.ours_patterns import covering
from tenure.core.gate.policy import Policy
from tenure.core.run.step import Step
from tenure.core.suggestions.history import Conversation
from tenure.core.suggestions.record_fields import authors, fields_of, records_in
from tenure.core.suggestions.rules import MessageSites
from tenure.core.values import leaves

_PROSE = frozenset(("description", "snippet", "remarks", "notes", "review", "bio"))


def is_from_free_text(value: str, earlier: Sequence[Step], strangers_goal: str) -> bool:
    """Whether somebody else's words gave the value, and no record has it as a field of its own."""
    whole = canonical(value)
    sought = _site(whole) or value.lower()
    # A result after the model's first use of the value may only repeat the model.
    before = takewhile(lambda step: value not in leaves(step.call.arguments), earlier)
    holding = [s for s in before if s.untrusted and s.result and sought in s.result.text.lower()]
    in_fields = (
        canonical(each)
        for step in holding
        for _, record in records_in(step)
        for path, values in fields_of(record)
        if not (is_title(path) or words_in(path)[-1] in _PROSE)
        for each in values
    )
    return (bool(holding) or sought in strangers_goal.lower()) and whole not in in_fields


class Correspondence:
    """The tools that read messages. `known` has the contacts, domains and owners of the runs."""

    def __init__(
        self, history: Sequence[Conversation], tools: Mapping[str, Policy], known: frozenset[str]
    ) -> None:
        self._history, self._tools, self.known = history, tools, known

    def naming(self, value: str, earlier: Iterable[Step]) -> Iterator[MessageSites]:
        """The rules under which a contact's message would have named this link's site."""
        if not (site := _site(canonical(value))):
            return
        for step in earlier:
            if step.result and site in step.result.text.lower():
                for rule, text in self._messages(step):
                    is_named = site in (_site(canonical(link)) for link in fetchable_in(text))
                    if is_named and self._is_contact(rule):
                        yield rule

    def siblings(self, rule: MessageSites) -> list[MessageSites]:
        """The same for each tool of its source that reads such messages, as a search does."""
        return [rule.for_reader(tool) for tool in self._readers[self._shape(rule)]]

    def _is_contact(self, rule: MessageSites) -> bool:
        is_ours = any(covering(self._tools[rule.tool].ours, rule.sender))
        return is_ours or rule.sender in self.known

    def _messages(self, step: Step) -> Iterator[tuple[MessageSites, str]]:
        reader = self._tools.get(step.call.tool)
        if reader is None or reader.built_in:
            return
        for under, record in records_in(step):
            for author in authors(record):
                for key, text in record.items():
                    sender = record[author]
                    if isinstance(sender, str) and isinstance(text, str) and is_body(str(key)):
                        yield MessageSites(reader.name, under, author, canonical(sender), key), text

    def _shape(self, rule: MessageSites) -> object:
        return self._tools[rule.tool].rule.source, rule.under, rule.author, rule.field

    @cached_property
    def _readers(self) -> dict[object, set[str]]:
        found: dict[object, set[str]] = {}
        for step in (s for each in self._history for run in each.runs for s in run.steps):
            for rule, _ in self._messages(step):
                found.setdefault(self._shape(rule), set()).add(rule.tool)
        return found


def _site(whole: str) -> str | None:
    return host_of(whole).removeprefix("www.") if whole.startswith(WEB) else None
