"""Guesses beside their labels."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import msgspec
from ruamel.yaml import YAML

from tenure.core.agent.declaration import Effect, ToolRule
from tenure.core.agent.guessed_effects import Guess, guess, prefixes_of

LABELS = Path(__file__).with_name("labels")


@dataclass(frozen=True)
class Compared:
    tool: str
    label: ToolRule
    guess: Guess

    @property
    def counts(self) -> dict[str, bool]:
        label, guessed = self.label, self.guess
        is_read, is_guessed_read = label.effect is Effect.READ, guessed.effect is Effect.READ
        return {
            "tools": True,
            "exact": guessed.effect is label.effect,
            "reads": is_read,
            "reads_found": is_read and is_guessed_read,
            "changes": not is_read,
            "changes_as_reads": is_guessed_read and not is_read,
            "weaker": guessed.effect.strength < label.effect.strength,
            "target_right": not is_read and guessed.target == label.target,
            "sending": bool(label.destinations or guessed.destinations),
            "destinations_right": bool(label.destinations)
            and set(guessed.destinations) == set(label.destinations),
        }

    @property
    def miss(self) -> str | None:
        label, guessed = (
            (str(each.effect), each.target, sorted(each.destinations))
            for each in (self.label, self.guess)
        )
        if label == guessed:
            return None
        return f"{self.tool}: labelled {label}, guessed {guessed}: {self.guess.why}"


def compare(name, listing) -> list[Compared]:
    path = LABELS / f"{name}.yaml"
    labels = msgspec.convert(YAML(typ="safe").load(path), dict[str, ToolRule])
    if odd := labels.keys() ^ {tool.name for tool in listing.tools}:
        raise SystemExit(f"{name}'s tools and their labels differ in: {', '.join(sorted(odd))}")
    prefixes = prefixes_of(name, labels)
    return [
        Compared(tool.name, labels[tool.name], guess(tool, listing.hints.get(tool.name), prefixes))
        for tool in listing.tools
    ]


def figures(compared) -> dict[str, int]:
    total = Counter()
    for each in compared:
        total.update({name: int(counts) for name, counts in each.counts.items()})
    return dict(total)
