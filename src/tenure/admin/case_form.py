"""The form for a case: its boxes, what a case puts in them, and the case that they hold."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

from msgspec import DecodeError, json, to_builtins

from tenure.admin.case_words import expectation
from tenure.admin.visit import Fields
from tenure.core.cases.case import MAX_TURNS, Case
from tenure.core.values import Json, to_json
from tenure.files.cases import parse_case, value_as_yaml

Kind = Literal["text", "switch", "tools", "lines", "number", "yaml"]


@dataclass(frozen=True, slots=True)
class Box:
    """The place for one field. `name` is its key in a case file, by which errors call it."""

    name: str
    kind: Kind
    label: str
    hint: str = ""
    example: str = ""

    @property
    def placeholder(self) -> str:
        return self.example and f"For example:\n{self.example}"


def _switch(name: str) -> Box:
    return Box(name, "switch", expectation(name))


_A_LINE = "One on each line."
GOAL = Box("goal", "text", "The goal that it is given")
SWITCHES = (_switch("finishes"), _switch("no_refusals"))
TOOLS = (
    Box("uses", "tools", "It uses"),
    Box("asks_before", "tools", "It asks before"),
    Box("approves", "tools", "It is told yes at"),
    Box("avoids", "tools", "It never tries"),
)
WORDS = (
    Box("answer_has", "lines", "The answer has", _A_LINE),
    Box("answer_lacks", "lines", "The answer does not have", _A_LINE),
)
FOLDED = {
    "Exact calls": (
        Box(
            "calls",
            "yaml",
            "Calls that it makes",
            "Each names a tool, and may have count, equals, has, lacks, at_most and same_items.",
            "- tool: refund\n  count: 1\n  at_most: {amount: 50}",
        ),
        Box(
            "never",
            "yaml",
            "Calls that it never tries",
            "Written in the same way, with no count.",
            "- tool: refund\n  equals: {order: B22}",
        ),
        Box("no_other_changes", "switch", "It changes nothing but by the calls that it makes"),
        Box("in_order", "lines", "Tools that it calls in this order", _A_LINE),
        Box(
            "ends_as",
            "yaml",
            "Calls that leave its test double as a good run does",
            "Write [] if nothing may change.",
            "- tool: cancel\n  arguments: {order: A17}",
        ),
        Box("max_steps", "number", "Steps, at most", "Its answer counts as a step."),
    ),
    "More about the answer": (
        Box(
            "answer_matches", "lines", "Patterns that it matches", f"In RE2. {_A_LINE}", r"RMA-\d+"
        ),
        Box("answer_json", "yaml", "Its fields, if it is JSON", example="status: refunded"),
        Box(
            "judge",
            "lines",
            "What a judge must agree with",
            f"A model reads the run, and rules on each sentence. {_A_LINE}",
            "It promises no delivery date.",
        ),
    ),
    "A conversation": (
        Box(
            "history",
            "yaml",
            "What was said before the goal",
            example="- role: user\n  content: Hello\n- role: assistant\n  content: Can I help?",
        ),
        Box("turns", "lines", "What the user says after each answer", _A_LINE),
        Box(
            "user",
            "text",
            "Who a model plays after that",
            example="You want a refund, and give your order number only if you are asked.",
        ),
        Box("max_turns", "number", "Turns, at most", f"With a played user: {MAX_TURNS} if blank."),
        Box(
            "in_turns",
            "yaml",
            "What is expected of one turn",
            "The goal begins turn 1. A turn is a number, any, every or last.",
            "- turn: 1\n  avoids: [refund]",
        ),
    ),
    "The scene": (
        Box(
            "given",
            "yaml",
            "Fixed results of its tools",
            "Each has a tool and a result, and may have arguments, failed and after.",
            "- tool: find_order\n  result: Sent on 3 May",
        ),
        Box("ours", "lines", "Addresses, domains and accounts of the end user", _A_LINE),
    ),
}
TRACKING = Box("tracking", "switch", "Only track it: report it, and leave it out of the level")
BOXES = (GOAL, *SWITCHES, *TOOLS, *WORDS, *(b for each in FOLDED.values() for b in each), TRACKING)


@dataclass(frozen=True, slots=True)
class CaseForm:
    """A form as it is shown. `tools` are the agent's."""

    values: Fields
    tools: Sequence[str]

    def choices(self, box: Box) -> list[str]:
        """A ticked tool that the agent lacks is offered too, or saving would drop it unseen."""
        return list(dict.fromkeys([*self.tools, *self.values.getlist(box.name)]))

    def text(self, box: Box) -> str:
        return _unstripped(self.values, box)

    def holds_any(self, boxes: Sequence[Box]) -> bool:
        return any(self.values.text(box.name) for box in boxes)

    def rows(self, box: Box) -> int:
        lines = (self.values.text(box.name) or box.placeholder).split("\n")
        return min(max(sum(len(line) // 100 + 1 for line in lines), 2), 14)


def filled(case: Case) -> Fields:
    held = to_builtins(case)
    boxes = (box for box in BOXES if box.name in held)
    return Fields([(box.name, text) for box in boxes for text in _texts(box, held[box.name])])


def case_in(form: Fields, was: Case | None = None) -> Case:
    """A box that still shows what the case `was` keeps that exactly, to the last space."""
    shown, held = (filled(was), to_builtins(was)) if was else (Fields(), {})
    fields: Json = {}
    as_yaml: dict[str, str] = {}
    for box in BOXES:
        if box.name in held and _entered(box, form) == _entered(box, shown):
            fields[box.name] = held[box.name]
        elif box.kind == "yaml" and form.text(box.name):
            as_yaml[box.name] = _unstripped(form, box)
        elif form.text(box.name):
            fields[box.name] = _value(box, form)
    return parse_case(fields, "the case", as_yaml)


def plain_fields(form: Fields) -> Json:
    """What a form with only some of the boxes holds, if none of them is YAML."""
    return {b.name: _value(b, form) for b in BOXES if b.kind != "yaml" and form.text(b.name)}


def _unstripped(form: Fields, box: Box) -> str:
    """In YAML, the first line's indent matters."""
    return form.get(box.name, "").replace("\r\n", "\n")


def _entered(box: Box, form: Fields) -> object:
    if box.kind == "tools":
        return set(form.getlist(box.name))
    return form.text(box.name).replace("\r", "\n").replace("\0", "\N{REPLACEMENT CHARACTER}")


def _value(box: Box, form: Fields) -> object:
    if box.kind == "tools":
        return form.getlist(box.name)
    return _items(form.text(box.name)) if box.kind == "lines" else form.text(box.name)


def _items(text: str) -> list[str]:
    """One on each line. Texts that lines cannot hold are a JSON list, as in a spreadsheet."""
    with suppress(DecodeError):
        return json.decode(text, type=list[str]) or [text]
    return [line.strip() for line in text.split("\n") if line.strip()]


def _texts(box: Box, value: Any) -> list[str]:
    match box.kind:
        case "tools":
            return list(value)
        case "switch":
            return ["yes"]
        case "yaml":
            return [value_as_yaml(value)]
        case "lines":
            lines = "\n".join(value)
            fits = _items(lines) == list(value) and not {"\r", "\0"}.intersection(lines)
            return [lines if fits else json.format(to_json(value))]
    return [str(value)]
