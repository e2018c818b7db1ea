"""The English of tools' names and descriptions: which words are verbs, and for which effect."""

import re
from collections.abc import Iterator

from tenure.core.agent.declaration import Effect


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


READS = word_set("get list read search find fetch lookup look show view describe count retrieve")
VERBS = {
    Effect.DELETE: word_set(
        "delete del remove rm drop destroy purge erase wipe truncate clear prune cancel discard"
    ),
    Effect.PAY: word_set("pay refund charge buy purchase payout withdraw donate"),
    Effect.PUBLISH: word_set("publish deploy"),
    Effect.SEND: word_set("send reply forward notify invite share upload push submit broadcast"),
    Effect.SIGN_IN: word_set("login signin authenticate"),
    Effect.COMMAND: word_set("run exec execute eval evaluate shell bash"),
    Effect.WRITE: word_set(
        "write create add set put update edit modify replace rename move save insert append mark "
        "reset close approve merge apply start stop kill restart enable disable revoke "
        "rotate generate claim pop acquire lock increment ack consume sync fix download "
        "subscribe accept reject decline deny confirm assign activate suspend resume renew grant "
        "restore revert rollback install attach detach upsert overwrite register enroll join leave "
        "mute ban dismiss escalate terminate abort flush expire invalidate migrate provision "
        "reserve resolve redeem make refresh retry archive follow patch change toggle switch "
        "trigger launch invoke copy clone fill click build checkout logout acknowledge dequeue "
        "enqueue allocate mint spend deduct decrement"
    ),
}
FIRST_VERBS = {
    Effect.PAY: word_set("transfer order wire"),
    Effect.PUBLISH: word_set("release"),
    Effect.SEND: word_set("post email mail message comment tweet text"),
    Effect.WRITE: word_set(
        "block link pin star flag schedule book open do record store log issue empty place commit "
        "import export request"
    ),
}
"""These are verbs where a verb is due, and things elsewhere."""

_UNDONE = VERBS[Effect.WRITE] | word_set(
    "block link pin star flag schedule book order post open do index"
)
_OBJECTS = word_set(
    "a an one the it them its their this that these those all each any every your new"
)
_LEAD_IN = re.compile(
    r"^[^|\n]{1,30}\| |^\W*(?:this (?:tool|function|endpoint) (?:will )?|"
    r"(?:use|used|useful|call|a tool|tool)(?: this| it)?(?: tool| function)? to )"
)
_CLAUSE = re.compile(
    r"(^|[.;:,!(\n]|\b(?:and|or|then|also|will|it|but|by|after|before|while)\b)"
    r"(?=[ *-]*(\w+)(?: (\w+))?)"
)
_OFFERED = re.compile(r"^lists? an? \w+ (?:for|on)\b")
_PASSIVE = re.compile(r"(?<!that )(?<!which )\b(?:is|are|be|gets?) (?:\w+ly |then |also )?(\w+)")
_OF_THE_REQUEST = re.compile(
    r"(\bif you (?:want|need) to (?:find|search|filter|match|get|list)\b[^.,\n]{0,200}), \w+(?<!s)"
    r"(?= (?:each|those|these|them|all)\b)"
    r"|\b(?:fix|fixes|builds?|apply|applies|generates?) (?:\w+,? ){0,2}(?:query|queries)\b",
    re.IGNORECASE,
)
_IRREGULAR = {"sent": "send", "paid": "pay", "written": "write", "bought": "buy"}
_LONGEST = 4000


def words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\W_]", name)]


def forms(word: str) -> set[str]:
    """The word, and what it may be the plural or the third person of."""
    return {word, word.removesuffix("s"), word.removesuffix("es"), re.sub("ies$", "y", word)}


def effect_of(word: str, *, is_first: bool = False) -> Effect | None:
    """A verb is also one when it is undone or done again, as in `unsubscribe` and `resend`."""
    for effect, verbs in VERBS.items():
        stems = _UNDONE if effect is Effect.WRITE else verbs
        if word in verbs or (word[:2] in ("un", "re", "de") and word[2:] in stems):
            return effect
        if is_first and word in FIRST_VERBS.get(effect, ()):
            return effect
    return None


def opening(description: str) -> list[str]:
    """The words of the first sentence, from its verb on."""
    return re.findall(r"[a-z]+", re.split(r"\.\s|\n\n", _plain(description))[0])


def deeds(description: str) -> Iterator[tuple[Effect, str]]:
    """Each change that the text says is made, with its word: "and marks them", "is deleted"."""
    text = _plain(description)
    if _OFFERED.match(text):
        yield Effect.WRITE, "list"
    for joint, verb, after in _CLAUSE.findall(text):
        has_object = after in _OBJECTS
        stems = _stems(verb) if has_object else forms(verb)
        is_told = verb.endswith("s") and after and joint in (".", "\n", "it")
        if has_object or is_told or joint in ("", "also", "will"):
            yield from _found(verb, stems, is_first=has_object)
    for verb in _PASSIVE.findall(text):
        if verb.endswith("ed") or verb in _IRREGULAR:
            yield from ((Effect.WRITE, verb) for _ in _found(verb, _stems(verb), is_first=False))


def without_search_advice(description: str) -> str:
    """Less the verbs that are about wording a search: "if you want to find both, put them"."""
    return _OF_THE_REQUEST.sub(r"\1 ", description[:_LONGEST])


def _plain(description: str) -> str:
    text = re.sub(r"</?\w+>", "", description[:_LONGEST].lower()).strip()
    return _LEAD_IN.sub("", text)


def _stems(verb: str) -> set[str]:
    bare = re.sub("(?:ing|ed)$", "", verb)
    undoubled = re.sub(r"(.)\1$", r"\1", bare)
    return forms(verb) | {bare, f"{bare}e", undoubled, _IRREGULAR.get(verb, verb)}


def _found(verb: str, stems: set[str], *, is_first: bool) -> Iterator[tuple[Effect, str]]:
    effects = (effect_of(stem, is_first=is_first) for stem in sorted(stems))
    return ((effect, verb) for effect in effects if effect)
