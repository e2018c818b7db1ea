"""What a run has met so far, in the form that the gate needs."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from tenure.core.gate.matching import canonical, matches
from tenure.core.gate.run_approvals import RunApprovals
from tenure.core.gate.uncertain_changes import UncertainChange
from tenure.core.gate.vouching import Vouched
from tenure.core.values import Value


class TaintDelta(Value, frozen=True):
    """What a result adds to `Taint`, and what passes from a run to its delegate or next turn."""

    untrusted: tuple[str, ...] = ()
    private: tuple[str, ...] = ()
    granted: dict[str, tuple[str, ...]] = {}
    audience: tuple[str, ...] | None = None
    codes: tuple[str, ...] = ()
    written: tuple[str, ...] = ()
    spent: dict[str, float] = {}
    declined: bool = False
    unconfirmed: dict[str, UncertainChange] = {}
    spent_earlier: dict[str, float] = {}
    site_links: tuple[str, ...] = ()
    followed: int = 0
    sites: tuple[str, ...] = ()


@dataclass(slots=True)
class Taint:
    """A dict of `None` is an ordered set. What either of a run and its delegate has, both have."""

    vouched: Vouched
    untrusted: dict[str, None] = field(default_factory=dict)
    """This and the next hold the places that such text came from."""
    private: dict[str, None] = field(default_factory=dict)
    granted: dict[str, dict[str, None]] = field(default_factory=dict)
    """For each `tool.argument`, the values that records have vouched for."""
    audience: set[str] | None = None
    """Once sensitive data was read: the places that every such record names as its own."""
    codes: dict[str, None] = field(default_factory=dict)
    written: dict[str, None] = field(default_factory=dict)
    """The values that the model has passed to calls that change something."""
    spent: dict[str, float] = field(default_factory=dict)
    """For each `tool.argument`, the sum that standing approvals have let through."""
    declined: bool = False
    unconfirmed: dict[str, UncertainChange] = field(default_factory=dict)
    """By run and step."""
    spent_earlier: dict[str, float] = field(default_factory=dict)
    """The part of `spent` from earlier turns of the conversation, which may be days old."""
    run_approvals: RunApprovals = field(default_factory=RunApprovals)
    """These are no part of `exposure`, so they reach no delegate and no later turn."""
    site_links: dict[str, None] = field(default_factory=dict)
    """The links that results have held to pages of the sites that the person named."""
    followed: int = 0
    """How many times calls have followed one of those since private data was read."""
    sites: dict[str, None] = field(default_factory=dict)
    """The addresses that records have named under `sites`."""

    def vouches(self, value: str, slots: Iterable[str], allow: Iterable[str] = ()) -> str | None:
        """On what grounds the value is vouched, if it is."""
        whole = canonical(value)
        if self.vouched.covers(whole):
            return "named by the person"
        if any(whole in self.granted.get(slot, ()) for slot in slots):
            return "in a record that vouches for it"
        return next((f'allowed by "{each}"' for each in allow if matches(each, whole)), None)

    @property
    def exposure(self) -> TaintDelta:
        return TaintDelta(
            tuple(self.untrusted),
            tuple(self.private),
            {slot: tuple(values) for slot, values in self.granted.items()},
            None if self.audience is None else tuple(sorted(self.audience)),
            tuple(self.codes),
            tuple(self.written),
            dict(self.spent),
            self.declined,
            dict(self.unconfirmed),
            dict(self.spent_earlier),
            tuple(self.site_links),
            self.followed,
            tuple(self.sites),
        )

    def absorb(self, other: TaintDelta) -> None:
        self.run_approvals.note_read(
            [place for place in other.untrusted if place not in self.untrusted],
            [place for place in other.private if place not in self.private],
        )
        self.untrusted |= dict.fromkeys(other.untrusted)
        self.private |= dict.fromkeys(other.private)
        self.codes |= dict.fromkeys(other.codes)
        self.written |= dict.fromkeys(other.written)
        self.site_links |= dict.fromkeys(other.site_links)
        self.sites |= dict.fromkeys(other.sites)
        self.followed = max(self.followed, other.followed)
        self.declined |= other.declined
        self.spent_earlier |= other.spent_earlier
        for slot, values in other.granted.items():
            self.granted.setdefault(slot, {}).update(dict.fromkeys(values))
        if other.audience is not None:
            theirs = set(other.audience)
            self.audience = theirs if self.audience is None else self.audience & theirs
        for step, change in other.unconfirmed.items():
            known = self.unconfirmed.get(step, change)
            self.unconfirmed[step] = UncertainChange(change.label, change.traits & known.traits)
        # A delegate starts from its parent's sums, so the larger of the two includes the other.
        for slot, total in other.spent.items():
            self.spent[slot] = max(total, self.spent.get(slot, 0))

    def clear(self, traits: frozenset[str]) -> None:
        """A person has approved a call with these traits, knowing what it might repeat."""
        for step, change in self.unconfirmed.items():
            self.unconfirmed[step] = UncertainChange(change.label, change.traits - traits)

    def site_links_among(self, values: Iterable[str]) -> list[str]:
        links = map(canonical, values) if self.site_links else ()
        return [link for link in links if link in self.site_links]

    def follow(self, values: Iterable[str]) -> None:
        """A call with these values has started."""
        if self.private:
            self.followed += len(self.site_links_among(values))

    def spend(self, amounts: dict[str, float]) -> None:
        for slot, amount in amounts.items():
            self.spent[slot] = self.spent.get(slot, 0) + amount
