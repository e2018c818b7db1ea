"""Input past each stated limit, with the command that reads it and the words that refuse it."""

import json
from collections.abc import Callable
from typing import NamedTuple

MB = 1_000_000
CAPPED = ["prlimit", f"--as={1000 * MB}"]
AGENT = "returns-editor"
_DECLARE, _CASES, _RUNS = ("agent", "declare"), ("eval", "import", AGENT), ("runs", "import", AGENT)
_FAMILIES = ("eval", "run", AGENT, "--families")
_CHAT = json.dumps({"messages": [{"role": "user", "content": "Ink?"}]}) + "\n"


class Oversized(NamedTuple):
    command: tuple[str, ...]
    text: Callable[[], str]
    words: str


def nested(depth):
    return "[" * depth + "]" * depth


def _aliases():
    lines = (f"  - &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]\n" for n in range(12))
    return "name: a\nmodel:\n options:\n  all:\n  - &a0 ink\n" + "".join(lines)


FILES = {
    "long.yaml": Oversized(_DECLARE, lambda: "name: " + "a" * MB, "1 MB"),
    "deep.yaml": Oversized(_DECLARE, lambda: "name: " + nested(100_000), "64 levels"),
    "deep.json": Oversized(_DECLARE, lambda: f'{{"name": {nested(100_000)}}}', "64 levels"),
    "aliases.yaml": Oversized(_DECLARE, _aliases, "500,000"),
    "long.jsonl": Oversized(_CASES, lambda: '{"goal": "Ink?"}\n' * 3 * MB, "50 MB"),
    "many.jsonl": Oversized(_CASES, lambda: '{"goal": "Ink?"}\n' * 200_001, "200,000"),
    "many.csv": Oversized(_CASES, lambda: "goal\n" + "Ink?\n" * 9 * MB, "limit"),
    "some.csv": Oversized(_CASES, lambda: "goal\n" + "Ink?\n" * 200_001, "200,000"),
    "wide.json": Oversized(_CASES, lambda: "[" + "[]," * 16 * MB + "[]]", "5,000,000"),
    "deep.jsonl": Oversized(_CASES, lambda: f'{{"goal": {nested(MB)}}}', "64 levels"),
    "deep.csv": Oversized(_CASES, lambda: f"goal,calls\nInk?,{nested(50_000)}", "64 levels"),
    "late.yaml": Oversized(
        _CASES, lambda: "- goal: Ink?\n" * 150_000 + "- " + nested(99), "64 levels"
    ),
    "many.yaml": Oversized(_CASES, lambda: "- goal: Ink?\n" * 300_000, "400,000"),
    "goal.jsonl": Oversized(_CASES, lambda: json.dumps({"goal": "ink " * 10 * MB}), "1,000,000"),
    "families.yaml": Oversized(_FAMILIES, lambda: "families: " + nested(100_000), "64 levels"),
    "many-runs.jsonl": Oversized(_RUNS, lambda: _CHAT * 500_000, "20,000"),
    "deep-runs.json": Oversized(_RUNS, lambda: f'{{"messages": {nested(MB)}}}', "nested"),
}
