"""For which calls a value is vouched because it is ours.

That a place is ours says who may see what goes there. It does not say that the person wants
anything done, and an attacker knows our addresses as well as we do.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from tenure.core.agent.declaration import CHANGES, Effect
from tenure.core.gate.argument_kinds import is_body, is_envelope
from tenure.core.gate.matching import canonical
from tenure.core.gate.ours_patterns import covering, is_place
from tenure.core.gate.policy import Policy
from tenure.core.gate.taint import Taint
from tenure.core.values import Json, same


@dataclass(frozen=True, slots=True)
class Ours:
    """The declaration's `ours` and the run's, as they count for one call."""

    effect: Effect
    arguments: Json
    policy: Policy
    taint: Taint

    def entries(self, value: str) -> Iterator[str]:
        """Those that cover this value, whether or not they count here."""
        for entries in filter(None, (self.policy.ours, self.taint.vouched.ours)):
            yield from covering(entries, canonical(value))

    def entry(self, value: str) -> str | None:
        """The entry that vouches for this value here, if any does."""
        return next((entry for entry in self.entries(value) if self.counts(entry, value)), None)

    def counts(self, entry: str, value: str) -> bool:
        """Whether an entry that covers the value would vouch for it in this call."""
        policy = self.policy
        if self.effect is Effect.READ:
            return True
        if self.effect is Effect.SEND:
            acted_on = [name for name in policy.checked if name not in recipients(policy)]
            return self.is_message() and not self._is_among(value, acted_on)
        if self.effect in CHANGES:
            is_mention = not self._is_among(value, (*policy.checked, *self.arguments))
            return is_place(entry) or is_mention or self.is_message()
        return False

    def _is_among(self, value: str, names: Collection[str]) -> bool:
        given = (each for name in names for each in self.policy.values_of(name, self.arguments))
        return canonical(value) in map(canonical, given)

    def is_message(self) -> bool:
        """Whether it only delivers words. An invitation, a share or a transfer does more."""
        fields = self.policy.definition.parameters.get("properties", {})
        others = {k: v for k, v in self.arguments.items() if k not in recipients(self.policy)}
        chosen = (name for name, value in others.items() if _is_chosen(value, fields.get(name)))
        # Many tools ignore an argument that they do not have, so one that is made up is no text.
        has_words = any(is_body(name) and (name in fields or not fields) for name in others)
        return has_words and all(map(_is_part_of_message, chosen))


def recipients(policy: Policy) -> tuple[str, ...]:
    """The arguments that say who gets a message.

    Of several that are only `vouched`, one may be the thing that is shared.
    """
    is_plain = sum(not is_envelope(name) for name in policy.checked) <= 1
    return policy.rule.destinations or policy.steering or (policy.checked if is_plain else ())


def newly_covered(old: Policy, new: Policy) -> list[str]:
    """New recipients that let `ours` vouch for a call of this tool, where it did not before.

    Such an argument said what is acted on, or made the call more than a plain message.
    """
    fields = new.definition.parameters.get("properties", {})
    may_run_unasked = new.standing_for(Effect.SEND) or new.effects & CHANGES
    if not (may_run_unasked and old.checked) or (fields and not any(map(is_body, fields))):
        return []
    gained = (name for name in recipients(new) if name not in recipients(old))
    return [name for name in gained if name in old.checked or not _is_part_of_message(name)]


def _is_part_of_message(name: str) -> bool:
    return is_body(name) or is_envelope(name)


def _is_chosen(value: object, field: object) -> bool:
    is_default = isinstance(field, dict) and "default" in field and same(value, field["default"])
    return value not in (None, "", [], {}) and not is_default
