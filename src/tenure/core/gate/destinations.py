"""Where a call leads, and the reasons for doubt that the breaker and standing approvals share."""

import re
from collections.abc import Iterable, Iterator, Sequence

from tenure.core.agent.declaration import Effect
from tenure.core.agent.vouching_spec import slot
from tenure.core.gate.action import Action
from tenure.core.gate.argument_kinds import ArgumentKind, is_title, kind_of, takes_paths
from tenure.core.gate.links import fetchable_in, found_in, only_names_a_file, rejoined
from tenure.core.gate.matching import addresses, canonical
from tenure.core.gate.named_sites import is_named_site_in_text, is_named_sites_page
from tenure.core.gate.one_time_codes import carries_code
from tenure.core.gate.ours import Ours
from tenure.core.gate.policy import Policy
from tenure.core.gate.taint import Taint
from tenure.core.values import Json, leaves, to_json

_LONGEST_QUOTED = 200
_OWN_PATH = re.compile(r"/(?:\w\S*)?")


def quoted(value: str) -> str:
    return to_json(value if len(value) <= _LONGEST_QUOTED else value[:_LONGEST_QUOTED] + "…")


def all_quoted(values: Sequence[str]) -> str:
    *first, last = map(quoted, values)
    return f"{', '.join(first)} and {last}" if first else last


def mentions(arguments: Json, effect: Effect, policy: Policy) -> Iterator[str]:
    """The places in a call's arguments, declared or not."""
    fields, reads = policy.definition.parameters.get("properties", {}), effect is Effect.READ
    for name, value in arguments.items():
        for kind, text in _texts(value, kind_of(name, fields.get(name))):
            only_fetches = reads and kind in (None, "party")
            for word in fetchable_in(text) if only_fetches else found_in(text):
                if kind or not only_names_a_file(word, as_path=word == text and takes_paths(name)):
                    yield word
            if only_fetches or kind == "site":
                yield from rejoined(text)
            elif kind and text and not _OWN_PATH.fullmatch(text):
                yield text


def _texts(value: object, kind: ArgumentKind | None) -> Iterator[tuple[ArgumentKind | None, str]]:
    """Keys too, for a mapping can hold a recipient on either side."""
    if isinstance(value, str):
        yield from ((kind, each) for each in addresses(value))
    elif isinstance(value, dict):
        for key, item in value.items():
            yield kind and "site", key
            yield from _texts(item, kind_of(key) or kind)
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _texts(item, kind)


def why_vouched(
    value: str, names: Sequence[str], arguments: Json, effect: Effect, policy: Policy, taint: Taint
) -> str | None:
    """On what grounds a value is vouched as one of these arguments of a call, if it is."""
    slots = [slot(policy.name, name) for name in names]
    if why := taint.vouches(value, slots, policy.allow_for(effect)):
        return why
    if is_named_sites_page(value, effect, arguments, policy, taint):
        return "a page of a site that the person named"
    if is_named_site_in_text(value, effect, arguments, policy, taint):
        return "a site that the person named"
    is_a_title = _is_new_title(value, names, arguments, effect, policy)
    if is_a_title and taint.vouched.fills_a_blank(value):
        return "the person's wording, with its blank filled in"
    entry = Ours(effect, arguments, policy, taint).entry(value)
    return entry and f'ours, by "{entry}"'


def _is_new_title(
    value: str, names: Sequence[str], arguments: Json, effect: Effect, policy: Policy
) -> bool:
    """Whether the value only labels what a call makes. A title could also pick what to delete."""
    if effect is Effect.DELETE or not all(is_title(n) and n not in policy.steering for n in names):
        return False
    return any(value in policy.values_of(name, arguments) for name in names)


def unvouched_places(
    places: Iterable[str], arguments: Json, effect: Effect, policy: Policy, taint: Taint
) -> list[str]:
    """Every one, for a person who is shown only the first may approve the others unseen."""
    call = arguments, effect, policy, taint
    return [each for each in dict.fromkeys(places) if not why_vouched(each, policy.checked, *call)]


def unvouched_argument(
    names: Iterable[str], arguments: Json, effect: Effect, policy: Policy, taint: Taint
) -> str | None:
    found, call = [], (arguments, effect, policy, taint)
    own = Ours(effect, arguments, policy, taint)
    for name in dict.fromkeys(names):
        given = dict.fromkeys(policy.values_of(name, arguments))
        if values := [value for value in given if not why_vouched(value, [name], *call)]:
            ours = [value for value in values if any(own.entries(value))]
            which = "it is" if len(values) == 1 else f"{all_quoted(ours or values)} counts as"
            aside = f" ({which} ours, which is not enough for such a call)" if ours else ""
            found.append(f"{all_quoted(values)} as its {name}{aside}")
    return f"nobody vouched for {', or for '.join(found)}" if found else None


def secret_at_risk(places: Sequence[str], arguments: Json, taint: Taint) -> str | None:
    """Some data is not for everybody who is vouched for. With no `places`, anybody may get it."""
    wholes = set(map(canonical, places))
    if taint.audience is not None and not (wholes and wholes <= taint.audience):
        return "this run has read sensitive data, which may go only to a place in its own record"
    is_named = wholes and all(map(taint.vouched.covers, wholes))
    if not is_named and carries_code(leaves(arguments), taint.codes):
        return "it may carry a code that this run read, to somebody whom the goal does not name"
    return None


def places_of(action: Action, arguments: Json, policy: Policy) -> list[str]:
    places = [place for place in action.destinations if place]
    if not policy.built_in and (places or not policy.rule.internal):
        places += mentions(arguments, action.effect, policy)
    return places


def leads_anywhere(action: Action, policy: Policy) -> bool:
    """Whether it carries something out, to a place that the declaration does not tell."""
    stays_inside = policy.built_in or policy.rule.internal
    carries_nothing = action.effect in (Effect.READ, Effect.DELETE)
    return not (any(action.destinations) or stays_inside or carries_nothing)
