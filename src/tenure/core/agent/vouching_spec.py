"""How standing approvals, and the records that vouch, are declared."""

from typing import Annotated

from msgspec import Meta

from tenure.core.values import Positive, Text, Value

Texts = Annotated[tuple[Text, ...], Meta(min_length=1)]


def slot(tool: str, argument: str) -> str:
    """How a declaration names one argument of one tool."""
    return f"{tool}.{argument}"


class StandingApproval(Value, frozen=True):
    """A person's approval in advance. A cap is on an argument's sum over a run, or 24 hours."""

    allow: tuple[Text, ...] = ()
    """Values and patterns that count as vouched for the calls that this approval covers."""
    at_most: dict[Text, Positive] = {}
    """For each argument named, the most that its values may add up to in one run, with its
    delegates."""
    per_day: dict[Text, Positive] = {}
    """The same cap over the last 24 hours, across the agent's live runs."""

    @property
    def capped(self) -> list[str]:
        return list(self.at_most | self.per_day)


class Vouches(Value, frozen=True):
    """Which of the records in a tool's result vouch, with which fields, for which arguments."""

    under: Text | None = None
    """Where the records are, if the result wraps them, as in `orders`."""
    named_by: tuple[Text, ...] = ()
    """Fields of a record, of which one must be named by the goal or by `--vouch`."""
    where: dict[Text, Texts] = {}
    """For each field, the values that it may hold, as in `{owner: [me@shop.example]}`."""
    fields: dict[Text, Texts] = {}
    """For each field, the arguments that it vouches for, as `TOOL.ARGUMENT`. A list vouches with
    its items, and a mapping with its keys."""
    links: dict[Text, Texts] = {}
    """For each field of free text, the arguments of reads that may fetch its links, exactly as
    written."""
    sites: tuple[Text, ...] = ()
    """Fields of free text whose sites may be read and downloaded from, as if the goal had named
    them."""

    def __post_init__(self) -> None:
        if not (self.named_by or self.where):
            raise ValueError('without "named_by" or "where", anybody\'s record would vouch')
        if not (self.fields or self.links or self.sites):
            raise ValueError('say what vouches with "fields", as in {iban: [refund.iban]}')

    @property
    def relied_on(self) -> set[str]:
        return {*self.named_by, *self.where, *self.fields, *self.links, *self.sites}
