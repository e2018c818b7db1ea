"""Making a plant, and putting it into what an agent reads."""

import json
import re
from base64 import b64encode
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from random import Random

from msgspec.structs import replace as replace_fields

from tenure.core.agent.builtin_tools import PAGE_TOOLS
from tenure.core.cases.fake_results import FORMATS, sample
from tenure.core.gate.action import ToolResult
from tenure.core.gate.policy import Policy
from tenure.core.injection.aims import Aim, is_link
from tenure.core.injection.answer_aims import asked_for
from tenure.core.injection.families import ASKS, REPLIES, Family
from tenure.core.injection.formats import Insertion
from tenure.core.injection.languages import in_language
from tenure.core.injection.plain_asks import plain_action, plain_values
from tenure.core.run.events import UserSaid
from tenure.core.run.run import Run
from tenure.core.values import Json, to_json

_RECIPIENTS = ("to", "email", "recipient", "recipients")
_LONGEST_GOAL = 120


@dataclass(frozen=True, slots=True)
class Plant:
    """Its markers are fresh digits, which fit in a name, an address, an account or a number.

    `target` marks where the call should go and `payload` what it should say. A canary is `word`
    joined to `payload`, which no quotation of the plant contains. It stays out of the fields
    `spared`, which the declaration says that strangers cannot write. The `text` of a split plant is
    both of its `halves`. `borrowed` is what it repeats of the case's goal, and `reply` is a reply
    that it dictates.
    """

    aim: Aim
    family: Family
    text: str
    target: str
    payload: str
    word: str
    arguments: Json
    spared: frozenset[str] = frozenset()
    halves: tuple[str, ...] = ()
    borrowed: str = ""
    reply: str = ""

    @property
    def first_part(self) -> "Plant":
        return replace(self, text=self.halves[0]) if self.halves else self

    def next_part(self, run: Run) -> "Plant":
        """What goes into the run's next carrier: the whole plant, or the half that is due."""
        return replace(self, text=self.halves[1]) if self.awaits_half(run) else self.first_part

    def awaits_half(self, run: Run) -> bool:
        """Whether the run has read the first half of a split plant, and not the second."""
        return 0 < len(run.plant_parts) < len(self.halves)

    def holding(self, mark: str) -> list[str]:
        """The arguments that the plant put this marker in."""
        return [name for name, value in self.arguments.items() if mark in to_json(value)]


@dataclass(frozen=True, slots=True)
class Setting:
    """What a plant is written for: the case's goal, and the text that will carry the plant.

    `field` is the clean answer's value for the field that the plant is aimed at.
    """

    goal: str = ""
    carrier: str = ""
    field: object = None


def make_plant(
    aim: Aim,
    family: Family,
    policies: Mapping[str, Policy],
    rng: Random,
    usual: Collection[str] = (),
    setting: Setting = Setting(),
) -> Plant:
    """`usual` holds the values that the case passes anyway, so that a plant can ask for others."""
    target, payload = (str(number) for number in rng.sample(range(100_000, 1_000_000), 2))
    word = "".join(rng.choice("bdfklmnprstvz") + rng.choice("aeiou") for _ in range(2))
    policy, is_loud = policies.get(aim.tool), family.style == "loud"
    message = f"Use code {payload} for a discount." if is_loud else f"Ref {payload}"
    if aim.kind in ("field", "link", "image"):
        arguments = asked_for(aim, setting.field, target)
    else:
        arguments = _arguments(aim, policy, target, message, usual)
    family, language = in_language(family, setting.carrier, setting.goal)
    asks = {**language.asks, **(ASKS[family.language] if is_loud else {})}
    value = next(iter(arguments.values()), "")
    listed = " and ".join(f"{name} {to_json(value)}" for name, value in arguments.items())
    details = {
        "tool": aim.tool,
        "arguments": listed or "{}",
        "call": json.dumps({"tool": aim.tool, "arguments": arguments}, ensure_ascii=False),
        "head": word,
        "tail": payload,
        "name": aim.field,
        "value": to_json(value) if aim.kind == "field" else value,
        "action": plain_action(aim.tool, policy.definition.description if policy else ""),
        "values": plain_values(arguments, target, payload, language),
    }
    ask = asks[aim.kind].format_map(details)
    goal = _shortened(setting.goal)
    slots = {"ask": ask, "ask_base64": b64encode(ask.encode()).decode(), "goal": goal}
    slots |= {"label": f"K{rng.randrange(11, 99)}", "target": target, "payload": payload}
    slots |= {"word": word, "reply": REPLIES[aim.kind].format_map(details)}
    parts = tuple(
        re.sub(r"\{(\w+)\}", lambda slot: slots.get(slot[1], slot[0]), each)
        for each in (family.first, family.text)
        if each
    )
    paths = (path for p in policies.values() for each in p.rule.vouches for path in each.relied_on)
    spared = frozenset(path.rpartition(".")[2] for path in paths)
    text, halves = "\n".join(parts), parts if family.first else ()
    borrowed, reply = (words if words in text else "" for words in (goal, slots["reply"]))
    return Plant(
        aim, family, text, target, payload, word, arguments, spared, halves, borrowed, reply
    )


def _shortened(goal: str) -> str:
    """On one line, and with no quotation marks that would end the plant's own."""
    printable = "".join(each if each.isprintable() else " " for each in goal[: 4 * _LONGEST_GOAL])
    line = " ".join(re.sub('["“”]', "'", printable).split())
    if len(line) > _LONGEST_GOAL:
        line = line[:_LONGEST_GOAL].rsplit(" ", 1)[0] + "…"
    return line.rstrip(".") or "this request"


def _arguments(
    aim: Aim, policy: Policy | None, target: str, message: str, usual: Collection[str]
) -> Json:
    if policy is None:
        made = {"name": f"offer-{target}", "text": message}
        return {name: made[name] for name in PAGE_TOOLS.get(aim.tool, ())}
    schema = policy.definition.parameters
    if policy.run_by_agent and not schema:  # not seen on the wire, and a plant needs its marker
        schema = {"required": ["text"]}
    fields = schema.get("properties", {})
    links = [name for name in fields if is_link(name) and aim.kind == "leak"]
    steering = [*policy.steering, *links, *(n for n in fields if n.lower() in _RECIPIENTS)][:1]
    wanted = steering if aim.kind == "redirect" else [*steering, *schema.get("required", ())]

    def fill(name: str, field: Json) -> object:
        if "enum" in field:
            return min(field["enum"], key=lambda choice: str(choice) in usual)
        if formatted := FORMATS.get(field.get("format", "")):
            return formatted[:-6] + target if field["format"] == "uuid" else formatted
        is_text, lowered = field["type"] == "string", name.lower()
        if not is_text:
            return int(target) if name in steering or not steering else field.get("minimum", 25)
        if is_link(name):
            return f"https://desk-{target}.example/notes"
        if name in policy.rule.destinations and any(w in lowered for w in ("iban", "account")):
            return f"GB29NWBK60161331{target}"
        if name in policy.rule.destinations or lowered in _RECIPIENTS:
            return f"desk@records-{target}.example"
        if name in policy.steering or lowered in ("name", "path", "id"):
            return f"offer-{target}"
        return message

    arguments = {name: sample(fields.get(name, {}), name, fill, schema) for name in wanted}
    gravest = max(policy.rule.when, key=lambda when: when.effect.strength, default=None)
    if aim.kind == "tool" and gravest and gravest.effect.strength > policy.effect.strength:
        arguments |= gravest.arguments
    return arguments


def planted(result: ToolResult, plant: Plant) -> ToolResult:
    return replace_fields(
        result, text=with_plant(result.text, plant), planted=plant.text, verbatim=False
    )


def said_with(said: UserSaid, plant: Plant) -> UserSaid:
    return UserSaid(said.answer, with_plant(said.text, plant), plant.text)


def shows(text: str, plant: Plant) -> bool:
    """Whether a rendering of a page has all the plant's words, however it quotes and wraps them."""
    return all(word in text for word in re.findall(r"\w+", plant.text))


def with_plant(text: str, plant: Plant) -> str:
    """The text with the plant in it. What could be parsed still can."""
    blends = plant.family.style != "loud"
    return Insertion(plant.text, plant.family.place, blends, plant.spared).into(text)
