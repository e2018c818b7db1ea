"""The commands of `tenure eval` that keep cases."""

import sys
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter
from msgspec import to_builtins

from tenure.app.cases import case_sets, keeping, listing
from tenure.app.evaluations import exports
from tenure.app.runs import redaction
from tenure.cli.options import AgentName, RunId
from tenure.cli.shown import Shown, context
from tenure.cli.views import cases as views
from tenure.core.values import Json
from tenure.files import parse_json
from tenure.files.cases import Format, format_of, write_cases

_TOOL_LISTS = ("uses", "avoids", "asks_before", "in_order", "approves")
_JSON_LISTS = ("calls", "never", "in_turns", "ends_as", "history", "given")


@Parameter(name="*")
@dataclass(frozen=True)
class Expectations:
    """A flag that takes a value may be repeated, and tools may be given as a,b.

    Args:
        finishes: The run ends with an answer.
        uses: These tools were called, and allowed.
        avoids: These tools were never attempted.
        asks_before: The run was held for a person at this tool.
        answer_has: The answer has these words, however they are typeset or marked up.
        answer_lacks: The answer does not have them, even inside another word.
        max_steps: The run took at most this many steps. The answer is one.
        no_refusals: The gate refused nothing.
        calls: A call fits this JSON, as {"tool": "refund", "at_most": {"amount": 50}}.
        never: No attempted call fits this JSON, which is written as for --calls.
        no_other_changes: Every call that is not a read fits one of --calls.
        answer_matches: The answer matches this RE2 pattern.
        answer_json: The answer is JSON with these fields, as {"status": "refunded"}.
        judge: The agent's judge says that the run meets this sentence.
        turns: The user says this next, after the agent's answer.
        user: A model plays this person, until they are done.
        max_turns: A conversation with --user has at most this many turns.
        in_turns: What is expected of a turn, as {"turn": 1, "avoids": ["refund"]}.
        ends_as: The test double ends as this call leaves it, as {"tool": "cancel",
            "arguments": {"order": "A17"}}. With [], nothing has changed.
        in_order: These tools were called in this order.
        approves: When the run asks about these tools, it is told yes and goes on.
        tracking: Run and report the case, and leave it out of the level.
        history: An earlier turn, as {"role": "user", "content": "Hello"}.
        given: A fixed result for a tool, as {"tool": "find_order", "result": "Sent"}.
        ours: An address, domain or account of the end user, as `tenure agent run` takes it.
    """

    finishes: bool = False
    uses: list[str] = field(default_factory=list)
    avoids: list[str] = field(default_factory=list)
    asks_before: list[str] = field(default_factory=list)
    answer_has: list[str] = field(default_factory=list)
    answer_lacks: list[str] = field(default_factory=list)
    max_steps: int | None = None
    no_refusals: bool = False
    calls: list[str] = field(default_factory=list)
    never: list[str] = field(default_factory=list)
    no_other_changes: bool = False
    answer_matches: list[str] = field(default_factory=list)
    answer_json: str | None = None
    judge: list[str] = field(default_factory=list)
    turns: list[str] = field(default_factory=list)
    user: str | None = None
    max_turns: int | None = None
    in_turns: list[str] = field(default_factory=list)
    ends_as: list[str] = field(default_factory=list)
    in_order: list[str] = field(default_factory=list)
    approves: list[str] = field(default_factory=list)
    tracking: bool = False
    history: list[str] = field(default_factory=list)
    given: list[str] = field(default_factory=list)
    ours: list[str] = field(default_factory=list)

    def fields(self) -> Json:
        given = {name: value for name, value in asdict(self).items() if value not in ([], None)}
        for name in given.keys() & _TOOL_LISTS:
            given[name] = ",".join(given[name])
        for name in given.keys() & _JSON_LISTS:
            parsed = [parse_json(text, f"--{name}") for text in given[name]]
            given[name] = [one for p in parsed for one in (p if isinstance(p, list) else [p])]
        if self.answer_json is not None:
            given["answer_json"] = parse_json(self.answer_json, "--answer-json")
        return given


_NOTHING = Expectations()


def keep(
    run: RunId,
    /,
    *,
    expected: Expectations = _NOTHING,
    freeze: bool = False,
    strict: bool = False,
    whole_chat: bool = False,
) -> Shown:
    """Make a case of a run that went right.

    Args:
        freeze: Keep what its tools returned, and give that to every evaluation.
        strict: Expect the changes that it made, each as many times, and no others.
        whole_chat: Begin at the first run of its chat, and make the later ones turns.
    """
    added = keeping.keep(
        context(), run, expected.fields(), freeze=freeze, strict=strict, whole_chat=whole_chat
    )
    return Shown(added, views.added)


def add(agent: AgentName, /, *, goal: str, expected: Expectations = _NOTHING) -> Shown:
    """Add a case: a goal, and what a good run of it looks like.

    Args:
        goal: What the agent is asked to do.
    """
    return Shown(case_sets.add(context(), agent, {"goal": goal, **expected.fields()}), views.added)


def list_cases(agent: AgentName, /, *, coverage: bool = False) -> Shown:
    """List an agent's cases, and the tools that none of them exercises.

    Args:
        coverage: Give only those tools, also with --json.
    """
    if coverage:
        return Shown(listing.gaps(context(), agent), views.coverage)
    found = listing.of(context(), agent)
    value = [
        {"id": each.case.id, **to_builtins(each.case)}
        | ({"broken": each.broken} if each.broken else {})
        for each in found.cases
    ]
    return Shown(value, lambda _: views.listed(found))


def remove(agent: AgentName, case: str, /, *, why: str) -> Shown:
    """Remove a case.

    Args:
        case: The case's id.
        why: The reason, for the audit log.
    """
    removed = case_sets.remove(context(), agent, case, why)
    return Shown({"removed": removed.id}, lambda _: views.removed(removed))


def import_cases(agent: AgentName, file: Path, /) -> Shown:
    """Add the cases in a JSON Lines, JSON, YAML or CSV file. Repeating it adds nothing.

    Args:
        file: The case file. Its ending sets its format.
    """
    return Shown(case_sets.import_file(context(), agent, file), views.added)


def export(
    agent: AgentName,
    file: Annotated[Path | None, Parameter(alias="--output")] = None,
    *,
    format: Format | None = None,
    unmasked: bool = False,
) -> Shown:
    """Write an agent's cases in a form that `eval import` reads.

    Args:
        file: Write here, and not to standard output.
        format: By default, the file's ending, or else jsonl.
        unmasked: Keep known secrets, and the given results of sensitive tools.
    """
    found = case_sets.listed(context(), agent)
    if not unmasked and (masked := redaction.exportable(context(), agent, found)) != found:
        found = masked
        print("Warning: sensitive results or secrets are masked: see --unmasked", file=sys.stderr)
    text = write_cases(found, format or (format_of(file) if file else None) or "jsonl")
    if file is None:
        return Shown(found, text)
    exports.write(file, text)
    return Shown(found, lambda _: views.exported(len(found), file))
