"""The sets of rules under which the gate would not have asked about one call."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce

from tenure.core.agent.declaration import CHANGES, MAY_STAND, Effect
from tenure.core.gate.action import Action
from tenure.core.gate.argument_kinds import is_title
from tenure.core.gate.decide import Allow, Authority, decide
from tenure.core.gate.destinations import places_of, why_vouched
from tenure.core.gate.matching import canonical, matches
from tenure.core.gate.ours import Ours
from tenure.core.gate.ours_patterns import covering, entry_for
from tenure.core.gate.policy import Policy, rule_flaws
from tenure.core.gate.taint import Taint
from tenure.core.replay.engine import Gate
from tenure.core.run.gating import action_of
from tenure.core.run.step import Step
from tenure.core.suggestions.habits import Habits
from tenure.core.suggestions.origins import Correspondence, is_from_free_text
from tenure.core.suggestions.record_fields import fields_holding
from tenure.core.suggestions.rules import (
    Breadth,
    Entry,
    MessageSites,
    RecordField,
    Rule,
    Setting,
    Standing,
    key_of,
    with_rule,
)

_MOST_VALUES = 8
_LONGEST_LITERAL = 200
_NO_PATTERNS = frozenset((Effect.PAY, Effect.DELETE))


@dataclass(frozen=True, slots=True)
class Candidate:
    """Rules that save a question together. `values` are what each of its entries would vouch.

    `hearsay` has the entries whose value came from free text, which anybody could have written.
    """

    rules: frozenset[Rule]
    breadth: Breadth
    values: tuple[tuple[Entry, str], ...] = ()
    hearsay: frozenset[Entry] = frozenset()


@dataclass(frozen=True, slots=True)
class Question:
    """A call that the gate asks about, with the steps and the taint of its conversation so far."""

    step: Step
    action: Action
    policy: Policy
    earlier: Sequence[Step]
    taint: Taint
    gate: Gate
    mail: Correspondence
    strangers_goal: str

    def candidates(self, habits: Habits) -> Iterator[Candidate]:
        for own, breadth in _settings(self.policy, self.action.effect, habits):
            settings = [*own, *self._title_check()]
            changed = self._with(settings)
            if any(rule_flaws(changed.policy.rule, changed.policy.definition)):
                continue
            if changed._is_allowed():
                yield Candidate(frozenset(settings), breadth)
                continue
            for chosen in changed._ways_to_vouch():
                if changed._with([rule for rule, _ in chosen], chosen)._is_allowed():
                    yield self._candidate(settings, breadth, chosen)

    def _candidate(
        self, settings: list[Rule], breadth: Breadth, chosen: list[tuple[Rule, str]]
    ) -> Candidate:
        rules = [rule for rule, _ in chosen]
        alike = (
            each for r in rules if isinstance(r, MessageSites) for each in self.mail.siblings(r)
        )
        # A contact whom one tool must list is said to be ours as well, for all the others.
        contacts = (
            Entry(None, r.entry, is_literal=True, is_known=True)
            for r in rules
            if isinstance(r, Entry) and r.tool and r.is_known
            if not any(covering(self.policy.ours, r.entry))
        )
        entries = tuple((rule, value) for rule, value in chosen if isinstance(rule, Entry))
        hearsay = frozenset(
            entry
            for entry, value in entries
            if is_from_free_text(value, self.earlier, self.strangers_goal)
        )
        widest = max(breadth, *map(_breadth, rules))
        return Candidate(
            frozenset([*settings, *rules, *alike, *contacts]), widest, entries, hearsay
        )

    def _title_check(self) -> list[Rule]:
        """A send that makes something, such as an event, is not wanted just for who gets it."""
        policy, effect, arguments = self.policy, self.action.effect, self.step.call.arguments
        if effect is not Effect.SEND or policy.target or policy.built_in:
            return []
        if Ours(effect, arguments, policy, self.taint).is_message():
            return []
        names = policy.definition.parameters.get("properties") or arguments
        titles = tuple(name for name in names if is_title(name) and name not in policy.checked)
        return [Setting(policy.name, "vouched", titles)] if titles else []

    def _with(self, rules: Sequence[Rule], values: Sequence[tuple[Rule, str]] = ()) -> "Question":
        """A record or a message is taken to vouch for its value. A replay checks that later."""
        policy, granted, vouched = self.policy, dict(self.taint.granted), self.taint.vouched
        own = [r for r in rules if r.tool == policy.name and key_of(r) != "vouches"]
        ours = [r.entry for r in rules if isinstance(r, Entry) and r.tool is None]
        policy = replace(
            policy, rule=reduce(with_rule, own, policy.rule), ours=(*policy.ours, *ours)
        )
        for rule, value in values:
            if isinstance(rule, RecordField):
                granted[rule.slot] = granted.get(rule.slot, {}) | {canonical(value): None}
            elif isinstance(rule, MessageSites):
                vouched = vouched.adding(value)
        arguments = self.step.call.arguments
        action = (
            self.action if policy.built_in else action_of(policy, arguments, Action(Effect.READ))
        )
        taint = replace(self.taint, granted=granted, vouched=vouched)
        return replace(self, policy=policy, action=action, taint=taint)

    def _is_allowed(self) -> bool:
        arguments, authority = self.step.call.arguments, Authority(self.gate.level)
        return isinstance(decide(self.action, arguments, self.policy, authority, self.taint), Allow)

    def _ways_to_vouch(self) -> Iterator[list[tuple[Rule, str]]]:
        """Each rule that vouches for some value, with the likest rule for each of the others."""
        unvouched = self._unvouched()
        if len(unvouched) > _MOST_VALUES:
            return
        options = {value: [*self._vouching(value, names)] for value, names in unvouched.items()}
        if not all(options.values()):
            return
        for lead in dict.fromkeys(rule for rules in options.values() for rule in rules):
            yield [(_likest(lead, rules), value) for value, rules in options.items()]

    def _unvouched(self) -> Mapping[str, list[str]]:
        """For each value that nobody vouched for, the checked arguments that hold it."""
        policy, arguments, effect = self.policy, self.step.call.arguments, self.action.effect
        found: dict[str, list[str]] = {}
        for name in policy.checked:
            is_checked = policy.standing_for(effect) or name in policy.rule.vouched
            for value in policy.values_of(name, arguments):
                if is_checked or name in policy.rule.destinations:
                    found.setdefault(value, []).append(name)
        for place in places_of(self.action, arguments, policy):
            found.setdefault(place, [])
        call = arguments, effect, policy, self.taint
        return {v: on for v, on in found.items() if not why_vouched(v, on or policy.checked, *call)}

    def _vouching(self, value: str, names: Sequence[str]) -> Iterator[Rule]:
        policy, effect, vouched = self.policy, self.action.effect, self.taint.vouched
        for name in names:
            yield from fields_holding(
                value, policy, name, self.earlier, vouched, self.gate.policies
            )
        if effect in (Effect.READ, Effect.WRITE):
            yield from self.mail.naming(value, self.earlier)
        whole, entry = canonical(value), entry_for(value)
        ours, known = Ours(effect, self.step.call.arguments, policy, self.taint), self.mail.known
        if any(covering(vouched.ours, whole)):
            return  # What is one end user's own is not listed for all of them.
        if entry and entry != whole and effect not in _NO_PATTERNS:
            # A site that an agent often uses is seldom ours, unless we have our mail there too.
            is_anothers = whole.startswith("https://") and not _has_our_mail(entry, policy)
            pattern = entry if "*" in entry else f"{entry}/*"
            if ours.counts(entry, value) and not is_anothers:
                yield Entry(None, entry, is_known=entry in known)
            elif matches(pattern, whole) and _NO_PATTERNS.isdisjoint(policy.effects):
                yield Entry(policy.name, pattern)
        if "*" not in value and value.isprintable() and 0 < len(value) <= _LONGEST_LITERAL:
            if whole in known and ours.counts(whole, value):
                yield Entry(None, whole, is_literal=True, is_known=True)
            elif whole in known and self._invites(names):
                yield Entry(policy.name, whole, is_literal=True, is_known=True)
            yield Entry(policy.name, whole, is_literal=True)

    def _invites(self, names: Sequence[str]) -> bool:
        """Whether these arguments only say who sees a thing whose title the person gave."""
        rule = self.policy.rule
        is_titled = self.action.effect is Effect.SEND and any(map(is_title, rule.vouched))
        return is_titled and bool(names) and set(names) <= set(rule.destinations)


def _settings(
    policy: Policy, effect: Effect, habits: Habits
) -> Iterator[tuple[list[Rule], Breadth]]:
    """The keys of the tool itself. A command or a press that asks first is left to a streak."""
    tool, rule = policy.name, policy.rule
    base: list[Rule] = []
    if effect not in (Effect.READ, *CHANGES, *MAY_STAND):
        return
    # A standing approval covers each such effect of its tool, also one that only a `when` gives.
    may_stand = policy.effects & MAY_STAND <= habits.effects
    if policy.asks_first(effect):
        if rule.standing and not may_stand:
            return
        if effect is not Effect.WRITE or policy.effects & {Effect.COMMAND, Effect.PRESS}:
            return
        base.append(Setting(tool, "ask_first", False))
    is_open = not (policy.built_in or rule.internal or effect in (Effect.READ, Effect.DELETE))
    missing = habits.destinations if is_open else ()
    if missing:
        base.append(Setting(tool, "destinations", missing))
    if effect is Effect.READ or rule.standing:
        yield base, Breadth.VOUCHED
    elif effect in MAY_STAND:
        if not may_stand:
            return
        if effect is Effect.DELETE and not policy.checked and habits.target:
            base.append(Setting(tool, "target", habits.target))
        for cap in habits.caps if Effect.PAY in policy.effects else [None]:
            yield [*base, Standing(tool, cap)], Breadth.VOUCHED
    else:
        yield from _with_checks(base, policy, missing) if base else [(base, Breadth.VOUCHED)]
        if is_open:
            yield from _with_checks([*base, Setting(tool, "internal", True)], policy, missing)


def _with_checks(
    settings: list[Rule], policy: Policy, missing: tuple[str, ...]
) -> Iterator[tuple[list[Rule], Breadth]]:
    """A write with and without a vouched target. Its destinations must be vouched either way.

    Until the breaker is armed, nothing else would keep the call from a stranger's address.
    """
    rule = policy.rule
    steering = dict.fromkeys([*policy.steering, *missing])
    aimed = tuple(name for name in steering if name not in rule.vouched)
    places = tuple(name for name in aimed if name in (*rule.destinations, *missing))
    for names in dict.fromkeys([aimed, places]):
        check = [Setting(policy.name, "vouched", names)] if names else []
        is_narrow = names == aimed and bool(aimed or rule.vouched)
        yield [*settings, *check], Breadth.VOUCHED if is_narrow else Breadth.UNCHECKED


def _has_our_mail(host: str, policy: Policy) -> bool:
    domains = (each.removeprefix("*@").lower() for each in policy.ours if each.startswith("*@"))
    return any(f".{host}".endswith(f".{domain}") for domain in domains)


def _breadth(rule: Rule) -> Breadth:
    if isinstance(rule, RecordField | MessageSites):
        return Breadth.RECORD
    if isinstance(rule, Entry) and rule.is_literal and rule.is_known:
        return Breadth.CONTACT
    return Breadth.PATTERN if rule.tool else Breadth.EVERY_TOOL


def _likest(lead: Rule, rules: Sequence[Rule]) -> Rule:
    def kind(rule: Rule) -> object:
        return _breadth(rule), isinstance(rule, Entry) and rule.is_literal

    return min(rules, key=lambda rule: (rule != lead, kind(rule) != kind(lead)))
