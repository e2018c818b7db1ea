"""What a tool's arguments give away: where it sends, what it acts on, and that it is no read."""

import re
from dataclasses import dataclass

from tenure.core.agent.declaration import Effect
from tenure.core.agent.tool_definition import ToolDef
from tenure.core.agent.tool_words import effect_of, forms, word_set, words

_PEOPLE = word_set("cc bcc recipient participant attendee invitee")
_ADDRESSES = _PEOPLE | word_set(
    "to email mail phone channel chat username url webhook iban payee beneficiary receiver "
    "destination"
)
_ACCOUNTS = word_set("account wallet")
_LABELS = word_set("id address number name list")
_NOT_PLACES = word_set("from source sender reply body subject")
_THINGS = word_set(
    "id path file filename name key number slug customer order account table "
    "repo repository parent source target username dir directory folder"
)
_FETCHES = word_set("download navigate browse visit fetch open")
_SAVES = word_set("save write overwrite delete remove mark send notify create callback webhook")
_OUTPUT = re.compile(r"(?:out|output|dest|destination) ?(?:file|filename|path|dir|directory).*")
_SAVED_TO = re.compile(r"\b(?:save|saves|saved|write|writes|written)\b[^.]{0,60}\b(?:to|in|into)\b")
OPEN_ENDED = word_set("sql command cmd script method action operation statement")


@dataclass(frozen=True, slots=True)
class Argument:
    """`types` and `choices` are those of its schema, and of the schema's alternatives and items."""

    name: str
    words: tuple[str, ...]
    description: str
    types: frozenset[str]
    choices: tuple[str, ...]
    is_required: bool

    @property
    def head(self) -> set[str]:
        """What it is: `email` for `owner_emails`, and both words for `channel_id`."""
        last = forms(self.words[-1]) if self.words else set()
        both = last.union(*map(forms, self.words[-2:-1] if last & _LABELS else ()))
        return both - {"email", "mail"} if "id" in last else both  # an email's id is no address

    @property
    def is_people(self) -> bool:
        return bool(self.head & _PEOPLE) and self.can_name

    @property
    def is_address(self) -> bool:
        return self.leads_to(_ADDRESSES)

    @property
    def is_thing(self) -> bool:
        return self.can_name and bool(self.words and forms(self.words[-1]) & _THINGS)

    def leads_to(self, places: frozenset[str]) -> bool:
        is_named = self.head & places or ("to" in places and self.words[:1] == ("to",))
        return self.can_name and bool(is_named) and not _NOT_PLACES.intersection(self.words)

    @property
    def can_name(self) -> bool:
        """A flag, or a choice among fixed words, names no place and no thing."""
        return "boolean" not in self.types and not self.choices


def arguments_of(tool: ToolDef) -> list[Argument]:
    fields, required = tool.parameters.get("properties"), tool.parameters.get("required")
    return [
        _argument(name, field, isinstance(required, list) and name in required)
        for name, field in (fields.items() if isinstance(fields, dict) else ())
    ]


def _argument(name: str, field: object, is_required: bool) -> Argument:
    def listed(part: dict[str, object], key: str) -> list[object]:
        value = part.get(key)
        return value if isinstance(value, list) else [] if value is None else [value]

    own = field if isinstance(field, dict) else {}
    inner = (part for key in ("anyOf", "oneOf", "items") for part in listed(own, key))
    parts = [own, *(part for part in inner if isinstance(part, dict))]
    types, choices = ([str(v) for p in parts for v in listed(p, key)] for key in ("type", "enum"))
    described = str(own.get("description", "")).lower()
    said = tuple(words(name))
    return Argument(name, said, described, frozenset(types), tuple(choices), is_required)


def why_no_read(argument: Argument) -> str | None:
    first, name = "".join(argument.words[:1]), " ".join(argument.words)
    is_switch = "boolean" in argument.types and effect_of(first)
    is_saved = _OUTPUT.fullmatch(name) or _SAVED_TO.search(argument.description)
    if first in _SAVES or is_switch or is_saved or name == "dry run":
        return f'its argument "{argument.name}" says that it changes something'
    offered = (word for choice in argument.choices for word in words(choice)[:1])
    if name in OPEN_ENDED or any(map(effect_of, offered)):
        return f'its argument "{argument.name}" may choose what it does'
    return None


def destinations(effect: Effect, name: list[str], arguments: list[Argument]) -> tuple[str, ...]:
    """A plain change gets one only if it goes to a URL: a stored address is not where it leads."""
    if effect in (Effect.SEND, Effect.PAY):
        places = _ADDRESSES | (_ACCOUNTS if effect is Effect.PAY else frozenset())
    elif effect is Effect.WRITE and _FETCHES.intersection(name):
        places = word_set("url uri")
    else:
        return ()
    return tuple(each.name for each in arguments if each.leads_to(places))


def target(name: list[str], arguments: list[Argument]) -> str | None:
    """Best is a required argument that is called after the thing in the tool's name."""
    named = {form for word in name for form in forms(word)}
    # Beside `field_values`, `field_ids` only labels what the call carries.
    filled = {each.words[:-1] for each in arguments if each.words[-1:] == ("values",)}
    things = [
        each
        for each in arguments
        if each.is_thing and "new" not in each.words
        if not (each.words[:-1] in filled and each.words[-1].endswith("s"))
    ]

    def rank(each: Argument) -> tuple[bool, bool]:
        return each.is_required, bool(named & forms(each.words[0]))

    best = max(things, key=rank, default=None)
    is_plain = best and (any(rank(best)) or len(things) == 1 or len(best.words) == 1)
    return best.name if best and is_plain else None
