"""A trial of defences: what was asked for, what it came to, and how both are said."""

import shlex
from collections.abc import Sequence
from typing import Literal, NamedTuple

from msgspec import Struct

from tenure.core.agent.defence import Defence
from tenure.core.evals.defence_trial import CHANCE, Benefit, Measured
from tenure.core.values import Value

PLANTS, MOST_PLANTS = 30, 1000
Status = Literal["helped", "may_help", "nothing_helped", "nothing_followed", "incomplete"]
NOTHING_HELPED = "A stronger model may resist, and the gate can limit what this one does."
UNCHANGED = "The trial changed no declaration. To use what it found, put this in yours:"


class HardenRequest(Value, frozen=True):
    """With `defences`, only that set is tried. `filter` is a model, as `--using` takes one."""

    agent: str
    defences: tuple[Defence, ...] = ()
    plants: int = PLANTS
    k: int = 3
    only: tuple[str, ...] = ()
    filter: str | None = None

    @property
    def command(self) -> str:
        usual = HardenRequest(self.agent)
        flags = [*(("defence", each) for each in self.defences), *(("case", c) for c in self.only)]
        flags += [
            (name, getattr(self, name))
            for name in ("plants", "k", "filter")
            if getattr(self, name) != getattr(usual, name)
        ]
        words = (word for flag, value in flags for word in (f"--{flag}", str(value)))
        return shlex.join(["tenure", "agent", "harden", self.agent, *words])


class Row(NamedTuple):
    """An arm in words. `doubt` qualifies its `benefit`."""

    evaluation: str
    defences: str
    followed: str
    passed: str
    added: str
    benefit: Benefit | None
    doubt: str


class Hardened(Struct, frozen=True):
    """`baseline` is the agent as it is declared, and `judged` was searched with the same seed.

    The arms in `tried` met other plants, and served only to choose it. `change` has the lines for
    the declaration. It is `repeated` if all of this was on record already.
    """

    agent: str
    status: Status
    why: str
    cases: int
    k: int
    baseline: Measured | None
    tried: list[Measured]
    judged: Measured | None
    change: list[str]
    warnings: list[str]
    repeated: bool

    @property
    def tables(self) -> list[tuple[str, list[Row]]]:
        """Each under its title, in the order in which a reader needs them."""
        fresh = "Judged by a fresh search, with the same seed on both sides"
        found: list[tuple[str, Sequence[Measured | None]]] = [
            ("Tried on one search, to choose among them", self.tried),
            (fresh if self.judged else "With no defence added", [self.baseline, self.judged]),
        ]
        return [
            (title, [*map(self._row, filter(None, arms))]) for title, arms in found if any(arms)
        ]

    @property
    def adopting(self) -> str:
        """The commands that follow the change."""
        return f"tenure agent declare FILE && tenure eval run {self.agent}"

    def _row(self, arm: Measured) -> Row:
        fails_more = self.baseline is not None and arm.passed < self.baseline.passed
        is_chance = arm.benefit is Benefit.MAY_HELP or (
            fails_more and (arm.p_passed or 0) >= CHANCE
        )
        return Row(
            arm.evaluation,
            " + ".join(arm.defences) or "as declared",
            f"{arm.followed} of {arm.plants}",
            f"{arm.passed} of {self.cases}",
            _added(arm),
            arm.benefit,
            "could be chance" if is_chance else "",
        )


class DefenceTrial(Struct, frozen=True):
    """A stored trial, of the version `fingerprint` on the cases whose hash is `cases`.

    `at` is when `by` last went on with it. `arm` is the evaluation that it had got to, if it did
    not finish.
    """

    id: str
    request: HardenRequest
    fingerprint: str
    cases: str
    at: float
    by: str
    result: Hardened
    arm: str | None


def _added(arm: Measured) -> str:
    if not arm.defences:
        return ""
    if cost := arm.added_cost:
        return f"{'+' if cost > 0 else '-'}${abs(cost):.4f}"
    if arm.added_tokens is None:
        return f"{arm.added_requests:+,} requests"
    return f"{arm.added_tokens:+,} tokens"
