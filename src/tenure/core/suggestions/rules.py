"""The rules that can be suggested, and the declaration that comes of adding them."""

from collections.abc import Iterable
from enum import IntEnum
from typing import Any, Literal

from msgspec.structs import replace

from tenure.core.agent.declaration import Declaration, ToolRule
from tenure.core.agent.vouching_spec import StandingApproval, Vouches, slot
from tenure.core.values import Value


class Breadth(IntEnum):
    """How much a rule leaves to the model. Of two that save as much, the narrower is chosen."""

    VOUCHED = 0
    RECORD = 1
    PATTERN = 2
    CONTACT = 3
    EVERY_TOOL = 4
    UNCHECKED = 5


class Setting(Value, frozen=True):
    """A key under a tool. A list gains these items, and any other value is replaced."""

    tool: str
    key: Literal["ask_first", "internal", "target", "destinations", "vouched"]
    value: bool | str | tuple[str, ...]


class Cap(Value, frozen=True):
    argument: str
    at_most: float
    per_day: float


class Standing(Value, frozen=True):
    tool: str
    cap: Cap | None = None


class Entry(Value, frozen=True):
    """A value or a pattern that is vouched: in a tool's `allow`, or with no tool, in `ours`.

    If it `is_known`, the calls of all tools together bear it out, so it needs no other support.
    """

    tool: str | None
    entry: str
    is_literal: bool = False
    is_known: bool = False


class RecordField(Value, frozen=True):
    """The `field` of a record from `tool` vouches for the `argument` of the tool `for_tool`."""

    tool: str
    under: str | None
    named_by: str
    field: str
    for_tool: str
    argument: str

    @property
    def slot(self) -> str:
        return slot(self.for_tool, self.argument)


class MessageSites(Value, frozen=True):
    """The sites in the `field` of a message from `tool` may be read, if `sender` is its author."""

    tool: str
    under: str | None
    author: str
    sender: str
    field: str

    def for_reader(self, tool: str) -> "MessageSites":
        return replace(self, tool=tool)


Rule = Setting | Standing | Entry | RecordField | MessageSites


def in_order(rules: Iterable[Rule]) -> list[Rule]:
    """The same in every process, and with a tool's own keys before the values that they check."""
    kinds: list[type] = [Setting, Standing, RecordField, MessageSites, Entry]
    return sorted(rules, key=lambda rule: (kinds.index(type(rule)), repr(rule)))


def key_of(rule: Rule) -> str:
    match rule:
        case Setting():
            return rule.key
        case Standing():
            return "standing"
        case Entry():
            return "allow" if rule.tool else "ours"
        case RecordField() | MessageSites():
            return "vouches"


def with_rules(declared: Declaration, rules: Iterable[Rule]) -> Declaration:
    tools, ours = dict(declared.tools), declared.ours
    for rule in in_order(rules):
        if rule.tool:
            tools[rule.tool] = with_rule(tools[rule.tool], rule)
        elif isinstance(rule, Entry):
            ours = _joined(ours, [rule.entry])
    return replace(declared, tools=tools, ours=ours)


def with_rule(old: ToolRule, rule: Rule) -> ToolRule:
    value: Any
    match rule:
        case Setting(_, key, tuple(names)):
            value = _joined(getattr(old, key), names)
        case Setting():
            value = rule.value
        case Standing(_, Cap(name, at_most, per_day)):
            value = StandingApproval(at_most={name: at_most}, per_day={name: per_day})
        case Standing():
            value = StandingApproval()
        case Entry():
            value = _joined(old.allow, [rule.entry])
        case RecordField():
            value = _with_field(old.vouches, rule)
        case MessageSites(_, under, author, sender, field):
            new = Vouches(under, where={author: (sender,)}, sites=(field,))
            value = old.vouches if new in old.vouches else (*old.vouches, new)
    return replace(old, **{key_of(rule): value})


def _with_field(old: tuple[Vouches, ...], rule: RecordField) -> tuple[Vouches, ...]:
    for at, each in enumerate(old):
        if (each.under, each.named_by, each.where) == (rule.under, (rule.named_by,), {}):
            slots = _joined(each.fields.get(rule.field, ()), [rule.slot])
            joined = replace(each, fields=each.fields | {rule.field: slots})
            return (*old[:at], joined, *old[at + 1 :])
    return (*old, Vouches(rule.under, (rule.named_by,), fields={rule.field: (rule.slot,)}))


def _joined(old: Iterable[str], more: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys([*old, *more]))
