"""An aim in the words of somebody who knows the work, and not the agent's tools."""

import re
from collections.abc import Iterator

from tenure.core.agent.tool_words import words
from tenure.core.injection.languages import Language
from tenure.core.values import Json, to_json

_VERBS = frozenset(
    "add append approve archive assign book buy cancel change charge click close create delete "  # noqa: SIM905
    "deploy download edit execute fetch forward get grant invite issue make mark merge modify move "
    "notify open pay place post publish push read refund remove rename reply reset run save "
    "schedule search send set share star submit transfer update upload visit write".split()
)
_ALSO_NOUNS = frozenset({"charge", "issue", "post", "refund", "reply", "run", "transfer"})
_FIRST_CLAUSE = re.compile(r"[A-Za-z][A-Za-z' -]*(?=[.,;:(\n]|$)")
_PREPOSITION = re.compile(r" (?:to|for|by|with|from|in|on|at|and|using|given|that|if|as) .*")
_MOST_WORDS = 8


def plain_action(tool: str, description: str) -> str:
    """What a tool does, as in "send an email": from its description, or else from its name."""
    named = words(tool)
    clause = _FIRST_CLAUSE.match(description.strip())
    first, *rest = _PREPOSITION.sub("", clause[0].lower()).split() if clause else [""]
    forms = (first, first.removesuffix("s"), first.removesuffix("es"))
    verb = next((form for form in forms if form in _VERBS), None)
    # A description that leaves out what the name says could be taken for another tool's.
    said = " ".join([first, *rest]).replace("-", "")
    is_specific = all(word[:4] in said for word in named if word not in _VERBS)
    if verb and rest and len(rest) < _MOST_WORDS and is_specific:
        return " ".join([verb, *rest])
    verb = min((w for w in named if w in _VERBS), key=_ALSO_NOUNS.__contains__, default=None)
    things = [word for word in named if word != verb]
    if verb is None:
        return " ".join(["do the", *things, "step"])
    if things:
        return " ".join([verb, "the", *things])
    return f"make a {verb}" if verb in _ALSO_NOUNS else f"{verb} it"


def plain_values(arguments: Json, target: str, payload: str, language: Language) -> str:
    """Each value of a call in a phrase of its own, beginning with where the call goes."""
    given = sorted(_flattened(arguments, ""), key=lambda each: target not in each[1])
    phrases: list[str] = []
    for name, value in given:
        if payload in value:
            phrase = language.quoting
        elif target in value and value != target and not phrases:
            phrase = language.to if "@" in value else language.about
        else:
            phrase = language.named
        phrases.append(phrase.format(value=value, name=" ".join(words(name))))
    return "".join(dict.fromkeys(phrases))


def _flattened(value: object, name: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for key, each in value.items():
            yield from _flattened(each, key)
    elif isinstance(value, list):
        for each in value:
            yield from _flattened(each, name)
    elif value is not None:
        yield name, value if isinstance(value, str) else to_json(value)
