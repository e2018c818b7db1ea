"""The people, domains and owners that approved calls keep going to, whatever the tool."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from tenure.core.agent.declaration import Effect
from tenure.core.agent.guessed_arguments import arguments_of
from tenure.core.gate.argument_kinds import takes_paths
from tenure.core.gate.matching import WEB, addresses, canonical
from tenure.core.gate.ours_patterns import covering, entry_for, is_owned
from tenure.core.gate.policy import Policy
from tenure.core.run.step import Step
from tenure.core.suggestions.history import Conversation, speak_for_all
from tenure.core.suggestions.origins import is_from_free_text
from tenure.core.values import leaves


@dataclass(slots=True)
class _Evidence:
    conversations: set[Conversation] = field(default_factory=set)
    values: set[str] = field(default_factory=set)
    is_first_hand: bool = False


def known_entries(
    history: Sequence[Conversation], tools: Mapping[str, Policy], *, trusts_goals: bool
) -> frozenset[str]:
    """Entries for `ours` that several conversations bear out, and not only on free text's word.

    A pattern needs several values. An address to which a call was declined is no contact, and nor
    is what one end user calls their own.
    """
    found: dict[str, _Evidence] = {}
    declined = {
        canonical(each)
        for conversation in history
        for run in conversation.runs
        for step in run.steps
        if step.declined
        for value in leaves(step.call.arguments)
        for each in addresses(value)
    }
    for conversation in (each for each in history if not each.is_suspect):
        earlier: list[Step] = []
        for run in conversation.runs:
            is_trusted = trusts_goals and not run.head.untrusted_goal
            goal = "" if is_trusted else run.head.goal
            for step in run.steps:
                is_approved = (run.id, step.index) in conversation.approved
                for value, entry in _entries(step, tools):
                    is_named = is_trusted and is_owned(value) and run.taint.vouched.covers(value)
                    is_own = any(covering(run.head.ours, canonical(value)))
                    if (is_approved or is_named) and not is_own:
                        each = found.setdefault(entry, _Evidence())
                        each.conversations.add(conversation)
                        each.values.add(value.lower())
                        if not each.is_first_hand:
                            is_hearsay = is_from_free_text(value, earlier, goal)
                            each.is_first_hand = is_named or not is_hearsay
                earlier.append(step)
    return frozenset(
        entry
        for entry, each in found.items()
        if speak_for_all(each.conversations) and each.is_first_hand
        if entry not in declined and ("*" not in entry or len(each.values) > 1)
    )


def _entries(step: Step, tools: Mapping[str, Policy]) -> Iterator[tuple[str, str]]:
    """Each address or `owner/name` that a send or a write is aimed at, with an entry for it."""
    policy, arguments = tools.get(step.call.tool), step.call.arguments
    if policy is None or (effect := policy.effect_of(arguments)) not in (Effect.SEND, Effect.WRITE):
        return
    recipients = policy.rule.destinations
    if effect is Effect.SEND and not recipients:
        recipients = tuple(each.name for each in arguments_of(policy.definition) if each.is_address)
    for name in dict.fromkeys([*recipients, *policy.steering]):
        for value in policy.values_of(name, arguments):
            whole, entry = canonical(value), entry_for(value)
            if entry is None or whole.startswith(WEB):
                continue
            if is_owned(whole):
                yield from () if takes_paths(name) else [(value, entry)]
            elif name in recipients:
                yield from ((value, each) for each in {entry, whole})
