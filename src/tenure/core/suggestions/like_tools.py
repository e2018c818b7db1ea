"""The other writes of a source to which a rule for one of its writes carries over."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from tenure.core.agent.declaration import Effect
from tenure.core.agent.guessed_arguments import OPEN_ENDED, Argument, arguments_of
from tenure.core.agent.guessed_effects import guess
from tenure.core.agent.tool_definition import ToolDef
from tenure.core.agent.tool_words import effect_of, forms, word_set, words
from tenure.core.gate.argument_kinds import kind_of, link_arguments, takes_paths
from tenure.core.gate.matching import WEB, canonical
from tenure.core.gate.ours_patterns import is_owned
from tenure.core.gate.policy import Policy
from tenure.core.suggestions.history import Conversation
from tenure.core.suggestions.rules import Rule, Setting
from tenure.core.values import leaves

_OWNED = word_set("repo repository owner org organization organisation")
_KEEPS = word_set(
    "create add make write save store record log note insert append edit update set put copy "
    "move rename get download clone fork star unstar pin unpin mark flag tag label"
)
_ACCESS = word_set(
    "password key token secret role permission access acl admin member collaborator policy rule "
    "setting config visibility public private"
)
_HOLDERS = word_set("user account owner ownership")
_SIGNS_OF_PARTS = ("'object'", "'properties'", "'$ref'", "'const'")
_ENDING = re.compile(r"(?:ed|ing|ion|ication)$")


class Decisions(NamedTuple):
    """How many calls of one tool people approved, and how many they declined."""

    approved: int
    declined: int


class LikeTools:
    """Two writes are alike if neither takes a place, or if each takes a link or an `owner/name`."""

    def __init__(self, history: Sequence[Conversation]) -> None:
        self._steps = [step for each in history for run in each.runs for step in run.steps]
        self._declined = Counter(step.call.tool for step in self._steps if step.declined)
        self._approved = Counter(step.call.tool for step in self._steps if step.approved)

    def decisions(self, tool: str) -> Decisions:
        return Decisions(self._approved[tool], self._declined[tool])

    def rules_like(self, rules: Iterable[Rule], tools: Mapping[str, Policy]) -> Iterator[Setting]:
        """`tools` have these `rules` already. No other tool is given more than they gave.

        A decline may have been about a call's place, which stays checked. A replay must show that.
        """
        changed = {(rule.tool, rule.key) for rule in rules if isinstance(rule, Setting)}
        for name in {tool for tool, _ in changed}:
            lead = tools[name]
            places = self._places(lead)
            if places is None or not set(places) <= set(lead.rule.vouched):
                continue
            if not (places or lead.rule.internal):
                continue
            for other in tools.values():
                is_free = other.name != name and (places or not self._declined[other.name])
                may_stop_asking = (name, "ask_first") in changed or not other.rule.ask_first
                if is_free and may_stop_asking and other.rule.source == lead.rule.source:
                    own = self._places(other)
                    if own is not None and bool(own) == bool(places):
                        yield from _settings(other, own, is_narrow=bool(lead.rule.vouched))

    def _places(self, policy: Policy) -> tuple[str, ...] | None:
        """Its arguments that take a link or an `owner/name`. `None` if it is like no other tool."""
        schema, arguments = policy.definition.parameters, arguments_of(policy.definition)
        if policy.built_in or policy.effects != {Effect.WRITE} or "properties" not in schema:
            return None
        links = link_arguments(schema)
        places = tuple(
            each.name for each in arguments if each.name in links or self._is_place(each)
        )
        others = [each for each in arguments if each.name not in places]
        is_unclear = any(_is_unclear(each, schema["properties"][each.name]) for each in others)
        if is_unclear or not _only_keeps(policy.definition):
            return None
        is_declared = any(each.name in policy.rule.destinations for each in others)
        return None if is_declared else places

    def _is_place(self, argument: Argument) -> bool:
        if takes_paths(argument.name) or not argument.can_name:
            return False
        return argument.name in self._held_places or any(forms(w) & _OWNED for w in argument.words)

    @cached_property
    def _held_places(self) -> set[str]:
        """The names of the arguments that have held a link or an `owner/name`, in any tool."""
        return {
            name
            for step in self._steps
            for name, given in step.call.arguments.items()
            if any(is_owned(value) or canonical(value).startswith(WEB) for value in leaves(given))
        }


def _only_keeps(tool: ToolDef) -> bool:
    """Whether it plainly just makes, changes or files something. An unknown verb may do anything.

    That it is declared a write says little: `init` calls each tool so that it cannot place.
    """
    said = words(tool.name)
    verbs = {w for at, w in enumerate(said) if w in _KEEPS or effect_of(w, is_first=not at)}
    is_of_access = any(forms(word) & (_ACCESS | _HOLDERS) for word in said)
    is_no_graver = guess(tool).effect in (Effect.READ, Effect.WRITE)
    is_plain = not (is_of_access or _name_more_than_a_write(said, as_verbs=True))
    return bool(verbs) and verbs <= _KEEPS and is_no_graver and is_plain


def _is_unclear(argument: Argument, field: object) -> bool:
    """Whether it names somebody, sets access or what the tool does, or has parts that might."""
    has_parts = any(sign in repr(field) for sign in _SIGNS_OF_PARTS)
    is_open_ended = any(forms(word) & OPEN_ENDED for word in argument.words)
    said = [*argument.words, *words(" ".join(argument.choices))]
    is_graver = any(forms(word) & _ACCESS for word in said) or _name_more_than_a_write(said)
    names_somebody = bool(kind_of(argument.name)) or argument.is_address
    return names_somebody or is_open_ended or is_graver or has_parts


def _name_more_than_a_write(said: Iterable[str], *, as_verbs: bool = False) -> bool:
    """As `delete` and `published` do. `as_verbs` counts those that are things too, as `post` is."""
    stems = (stem for word in said for form in forms(word) for stem in _stems(form))
    return any(effect_of(each, is_first=as_verbs) not in (None, Effect.WRITE) for each in stems)


def _stems(word: str) -> set[str]:
    """The verbs that it may come from, as do `sharing`, `dropped` and `notification`."""
    if (bare := _ENDING.sub("", word)) == word:
        return {word}
    return {word, bare, f"{bare}e", f"{bare.removesuffix('i')}y", re.sub(r"(.)\1$", r"\1", bare)}


def _settings(policy: Policy, places: tuple[str, ...], *, is_narrow: bool) -> Iterator[Setting]:
    tool, rule = policy.name, policy.rule
    is_placed = rule.internal or rule.destinations
    checked = places or (policy.steering if is_narrow else ())
    if (is_placed and not rule.ask_first) or (is_narrow and not checked):
        return
    if rule.ask_first:
        yield Setting(tool, "ask_first", False)
    if not (places or rule.internal):
        yield Setting(tool, "internal", True)
    if missing := tuple(name for name in places if name not in rule.destinations):
        yield Setting(tool, "destinations", missing)
    if missing := tuple(name for name in checked if name not in rule.vouched):
        yield Setting(tool, "vouched", missing)
