"""A first guess at what a tool does, for a person to confirm. In doubt, it is not a read.

Any of a name, an argument, a description and a hint can keep a tool from being a read. A
description is the server's own text, so it only makes a read of a name that it accounts for.
"""

import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass

from tenure.core.agent.declaration import Effect
from tenure.core.agent.guessed_arguments import (
    OPEN_ENDED,
    Argument,
    arguments_of,
    destinations,
    target,
    why_no_read,
)
from tenure.core.agent.tool_definition import ToolDef
from tenure.core.agent.tool_words import (
    READS,
    VERBS,
    deeds,
    effect_of,
    forms,
    opening,
    without_search_advice,
    words,
)
from tenure.core.agent.tool_words import word_set as _set

_READS_IF_HINTED = _set("status diff info stat tree inspect browse preview")
_MAY_READ = _READS_IF_HINTED | READS | _set("extract check track query calculate compute tool")
_DESCRIBES_A_READ = READS | _set("return calculate compute display")
_ANSWERS = _set("lookup search analysis")
_QUESTIONS = _set("query question input q term keyword")
_FACTS = _set("status history detail info information summary policy total balance availability")
_OFTEN_THINGS = _set("order issue request book commit")
_OUTCOMES = _set("new newly next fresh after result success confirmation receipt true ok")
_CARRIED = _set("content body text message value data payload amount quantity note new")
_PLAIN_VERBS = _set("get create add update delete")
_TWO_DEEDS = _set("and or then")
_MONEY = _set("money fund payment transaction amount cent iban payee")
_GOODS = _MONEY | _set("cart basket order product")
_CREDENTIALS = re.compile(
    r"\b(?:pass(?:word|code|phrase|key)|t?otp|mfa|credential|(?:sign|log) (?:in|on)|"
    r"(?:ssh|api|access|deploy) (?:key|token)|verification code)s?\b"
)
_REMARKS = _set("comment message")
_HANDOFF = re.compile(r"(?:transfer|hand_?off)_(?:back_)?to_.+")
_OUTPUT = re.compile(r"final_(?:result|answer|output|response)(?:_.+)?|set_model_response")
_NOT_MODELS = _set("human live person operator")
_MOVED = _set("amount sum value money funds cents price quantity currency iban account phone")
_PROVIDER_READS = _set(
    "web_search web_search_preview web_fetch file_search google_search google_search_retrieval "
    "url_context"
)

_Reasoned = tuple[Effect, str]


@dataclass(frozen=True, slots=True)
class Guess:
    effect: Effect
    why: str
    target: str | None = None
    destinations: tuple[str, ...] = ()


def is_named_as_handoff(name: str) -> bool:
    return bool(_HANDOFF.fullmatch(name))


def prefixes_of(source: str, names: Collection[str]) -> frozenset[str]:
    """The words that stand before the verb, as in `git_status` and `API-get-user`.

    Such a word is the source's name, if every tool has it, or comes before several plain verbs.
    """
    following: dict[str, set[str]] = defaultdict(set)
    for first, second, *_ in ([*words(name), "", ""] for name in names):
        following[first].add(second)
    return frozenset(
        first
        for first, seconds in following.items()
        if (len(following) == 1 and first in words(source))
        or (seconds & _PLAIN_VERBS and len(seconds & (_PLAIN_VERBS | READS)) > 1)
        if first not in READS
    )


def guess(tool: ToolDef, read_only: bool | None = None, prefixes: Collection[str] = ()) -> Guess:
    """`read_only` is the server's hint, which never makes a read of a name that says otherwise."""
    said, arguments = words(tool.name), arguments_of(tool)
    if len(said) > 1 and said[0] in prefixes and not effect_of(said[0]):
        said = said[1:]
    effect, why = _named_change(said) or _read_or_not(said, tool, arguments, read_only)
    if effect is Effect.READ:
        return Guess(effect, why)
    effect, why = _graver(effect, said, tool, arguments) or (effect, why)
    if read_only:
        why += "; the server calls it read-only"
    places = destinations(effect, said, arguments)
    others = [
        each for each in arguments if each.name not in places and (each.is_required or not places)
    ]
    return Guess(effect, why, target(said, others), places)


def guess_own(tool: ToolDef, prefixes: Collection[str] = ()) -> Guess:
    """For a tool that an agent runs itself. A handoff really runs, so a name is not enough."""
    name = tool.name.lower()
    if _OUTPUT.fullmatch(name):
        return Guess(Effect.OUTPUT, "frameworks give this name to a typed answer")
    said = words(f"{name} {tool.description}")
    is_of_agents = "agent" in said and not _NOT_MODELS.intersection(said)
    moves_something = any(_MOVED.intersection(each.words) for each in arguments_of(tool))
    if is_named_as_handoff(name) and is_of_agents and not moves_something:
        return Guess(Effect.HANDOFF, "its name says that another of its agents takes over")
    return guess(tool, prefixes=prefixes)


def guess_provider_run(name: str) -> Guess | None:
    """What a provider runs cannot be simulated, so it is a read or it cannot be declared."""
    is_read = "_".join(words(name)) in _PROVIDER_READS
    return Guess(Effect.READ, "it searches or fetches") if is_read else None


def _all_forms(said: Collection[str]) -> set[str]:
    return {form for word in said for form in forms(word)}


def _named_change(said: list[str]) -> _Reasoned | None:
    """Before a word such as `status`, a word that may be a thing is one: `order_status`."""
    is_of_facts = bool(_all_forms(said[-1:]) & _FACTS)
    if is_of_facts and said[0] == "get" and not _TWO_DEEDS.intersection(said):
        return None
    is_thing = is_of_facts and said[0] in _OFTEN_THINGS
    found = [(effect_of(w, is_first=not (at or is_thing)), w) for at, w in enumerate(said)]
    named = ((effect, word) for effect in VERBS for each, word in found if each is effect)
    return next(((effect, f'its name has "{word}"') for effect, word in named), None)


def _read_or_not(
    said: list[str], tool: ToolDef, arguments: list[Argument], read_only: bool | None
) -> _Reasoned:
    first = "".join(said[:1])
    if first in READS or (read_only and first in _READS_IF_HINTED):
        why = f'its name says "{first}"'
    elif _is_described_as_read(said, opening(tool.description), arguments, read_only):
        why = "its description says that it reads, and its name fits that"
    else:
        return Effect.WRITE, "its name does not plainly say that it only reads"
    told = without_search_advice(tool.description) if read_only else tool.description
    doubts = [
        read_only is False and "the server says that it is not read-only",
        _TWO_DEEDS.intersection(said) and "its name says that it does a second thing",
        OPEN_ENDED.intersection(words(tool.name)) and "its arguments may choose what it does",
        *map(why_no_read, arguments),
        *(f'its description says "{word}"' for _, word in deeds(told)),
    ]
    return next(((Effect.WRITE, str(doubt)) for doubt in doubts if doubt), (Effect.READ, why))


def _is_described_as_read(
    said: list[str], sentence: list[str], arguments: list[Argument], read_only: bool | None
) -> bool:
    """A word of the name that is not what the description says is fetched may be a verb."""
    verb, after = [*sentence, "", ""][:2]
    taken = _all_forms([word for each in arguments for word in each.words])
    is_reading = forms(verb) & _DESCRIBES_A_READ or (read_only and "query" in forms(verb))
    is_asking = "check" in forms(verb) and (after in ("if", "whether") or _FACTS & set(sentence))
    if not (is_reading or is_asking) or _OUTCOMES.intersection(sentence) or taken & _CARRIED:
        return False
    if not said or said[0] == "return" or any(each.is_people for each in arguments):
        return False
    things = [word for word in said if word not in _MAY_READ]
    if said[-2 if said[-1] == "tool" and said[1:] else -1] in _ANSWERS and taken & _QUESTIONS:
        return True
    may_make_one = after in ("a", "an") and not (read_only or _all_forms(said) & _FACTS)
    is_particle = said[1:2] in (["in"], ["out"], ["off"], ["up"])
    fetched = _all_forms(sentence[1:])
    is_explained = things and all(forms(word) & fetched for word in things)
    return bool(is_explained) and not (may_make_one or is_particle)


def _graver(
    effect: Effect, said: list[str], tool: ToolDef, arguments: list[Argument]
) -> _Reasoned | None:
    """What a write or a send turns out to be, by what it handles and by its description."""
    if effect not in (Effect.WRITE, Effect.SEND):
        return None
    name, first = " ".join(said), "".join(said[:1])
    needed = [" ".join(each.words) for each in arguments if each.is_required]
    handled = _all_forms([*said, *(word for each in arguments for word in each.words[-1:])])
    if first in READS:
        return _described(tool) if effect is Effect.WRITE else None
    if effect is Effect.SEND:
        is_money = _all_forms(said[-1:]) & _MONEY or {"amount", "iban"} & handled
        return (Effect.PAY, "it sends money") if is_money else None
    around = _all_forms([*said, *words(" ".join(needed)), *opening(tool.description)])
    if re.search(r"\bcheck ?out\b", name) and _GOODS & around:
        return Effect.PAY, "it checks out a purchase"
    is_bought = first in ("place", "create", "make") and said[-1] in ("order", "transfer")
    if is_bought or _MONEY & _all_forms(said[-1:]):
        return Effect.PAY, f'its name has "{said[-1]}"'
    if found := _CREDENTIALS.search(", ".join([name, *needed])):
        return Effect.SIGN_IN, f'it handles a credential: "{found[0]}"'
    if any(each.is_people for each in arguments):
        return Effect.SEND, "it takes recipients"
    if first in ("create", "add") and _all_forms(said[-1:]) & _REMARKS:
        return Effect.SEND, f"others read a {said[-1]}"
    return _described(tool)


def _described(tool: ToolDef) -> _Reasoned | None:
    graver = (deed for deed in deeds(tool.description) if deed[0] is not Effect.WRITE)
    effect, word = max(graver, key=lambda deed: deed[0].strength, default=(None, ""))
    return (effect, f'its description says "{word}"') if effect else None
