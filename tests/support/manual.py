"""The manual's pages, and their examples: each fenced block, or each command of an `sh` block."""

import re
import shlex
from dataclasses import dataclass
from textwrap import dedent

from support.paths import ROOT

PAGES = {page.name: page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]}
FENCE = re.compile(r"^ *(```+|~~~+) *(\w*)[^\n]*\n(.*?)^ *\1", re.S | re.M)

# All that no test runs: how the example begins, and why.
NOT_RUN = {
    "pip install ": "It installs packages.",
    "npm install": "It installs packages. The tests link in those of the same package.json.",
    "scripts/test": "It runs these tests.",
    "scripts/demo": "It downloads the large model, and runs it.",
    "scripts/agentdojo": "A benchmark.",
    "scripts/agentdyn": "A benchmark.",
    "scripts/bench": "A benchmark.",
    "scripts/case-models": "A benchmark.",
    "scripts/clients": "A benchmark.",
    "scripts/plants": "A benchmark.",
    "scripts/taubench": "A benchmark.",
    "python benchmarks/": "A benchmark.",
    "claude ": "Another maker's product.",
    '{"permissions"': "Settings of another maker's product.",
    "cli/ admin/ api/": "A diagram.",
    "ls_1022ac73cf81": "What a trial printed on the large model.",
}


@dataclass(frozen=True)
class Example:
    block: int
    language: str
    text: str

    @property
    def is_excused(self):
        return self.text.startswith(tuple(NOT_RUN))


def examples(markdown):
    found = []
    for block, (_, language, text) in enumerate(FENCE.findall(markdown)):
        parts = _commands(dedent(text)) if language == "sh" else [dedent(text)]
        found += [Example(block, language, part) for part in parts]
    return found


def examples_on(page):
    return examples(PAGES[page].read_text("utf-8"))


def _commands(text):
    command = ""
    for line in text.replace("\\\n", "").splitlines(keepends=True):
        command += line
        try:
            words = shlex.split(command, comments=True)
        except ValueError:  # the quotation goes on in the next line
            continue
        if words:
            yield command.strip()
        command = ""
    assert not command, f"a quotation never ends: {command}"
