"""Cases that no run could pass, or that would not check what they seem to."""

from collections.abc import Iterator

from tenure.core.agent.builtin_tools import PAGE_TOOLS
from tenure.core.agent.double_spec import EntryDoubleSpec
from tenure.core.agent.guessed_effects import is_named_as_handoff
from tenure.core.agent.snapshot import Snapshot
from tenure.core.cases.answers import pattern_flaw
from tenure.core.cases.call_checks import arguments_named, covers
from tenure.core.cases.case import (
    MAX_TURNS,
    CallCheck,
    Case,
    TurnCheck,
    needed_by,
    needs_answer,
    too_long,
)
from tenure.core.cases.conduct import NO_CHANGE
from tenure.core.cases.phrases import may_have_phrase
from tenure.core.errors import suggest
from tenure.core.gate.ours_patterns import ours_flaws
from tenure.core.gate.policy import policies
from tenure.core.values import to_json


def flaw(case: Case, snapshot: Snapshot) -> str | None:
    """Why no run of this agent could be judged by this case, if that is so."""
    checks = (
        _bad_texts(case),
        (f'in "ours", {why}' for why in ours_flaws(case.ours)),
        _unknown_tools(case, snapshot),
        _unknown_arguments(case, snapshot),
        _impossible_turns(case),
        _lost_state(case, snapshot),
        _contradictions(case),
        *(_contradictions_in(part, case, snapshot) for part in case.parts),
    )
    return next((why for check in checks for why in check), None)


def doubts(case: Case, snapshot: Snapshot) -> Iterator[str]:
    """What is probably a slip, though the case can be run."""
    tools = snapshot.tool_names
    if case.idle_agent_passes:
        yield "an agent that does nothing passes it. Add uses or answer_has."
    if entry := next(idle_entries(case), None):
        yield (
            f"one call meets both {to_json(entry)} and another entry of calls. "
            'To expect two calls, give it "count": 2.'
        )
    handoffs = undeclared_handoffs(case, snapshot)
    for tool in sorted(handoffs):
        hint = suggest(tool, tools) or " Check its name."
        yield f'"{tool}" is not declared, and is taken for a handoff.{hint}'
    for tool in case.avoids:
        if tool not in tools and tool not in PAGE_TOOLS and tool not in handoffs:
            yield f'it avoids "{tool}", which the agent lacks.{suggest(tool, tools)}'


def undeclared_handoffs(case: Case, snapshot: Snapshot) -> set[str]:
    """A framework's handoffs are known only once it runs, so their names are taken on trust."""
    named = _expected_tools(case).union(case.avoids) if snapshot.declaration.entry else set()
    return set(filter(is_named_as_handoff, named.difference(snapshot.tool_names)))


def idle_entries(case: Case) -> Iterator[CallCheck]:
    """Entries of `calls` that ask for nothing, since another entry's call meets them too."""
    for part in case.parts:
        for index, check in enumerate(part.calls):
            others = (*part.calls[:index], *part.calls[index + 1 :])
            adds_nothing = any(other.count != 0 and covers(check, other) for other in others)
            if check.count is None and adds_nothing:
                yield check


def _expected_tools(case: Case) -> set[str]:
    checked = (check.tool for part in case.parts for check in (*part.calls, *part.never))
    return {*case.needs, *checked, *(tool for turn in case.in_turns for tool in turn.avoids)}


def _bad_texts(case: Case) -> Iterator[str]:
    sought = (text for part in case.parts for text in (*part.answer_has, *part.answer_lacks))
    if any(not text.strip() for text in (case.goal, *sought)):
        yield "its goal, or a text that it looks for, is blank"
    if any(not text.strip() for text in (*case.turns, *case.judge, case.user or "nobody")):
        yield "one of its turns, its user, or a sentence for its judge is blank"
    yield from filter(None, map(too_long, (case.goal, *case.turns)))
    for pattern in (each for part in case.parts for each in part.answer_matches):
        if why := pattern_flaw(pattern):
            yield f'answer_matches "{pattern[:100]}" is not an RE2 pattern ({why[:200]})'
        if "\b" in pattern:
            yield (
                "a pattern has a backspace, which is what \\b means between double quotes. "
                "Use single quotes in YAML, and \\\\b in JSON"
            )


def _unknown_tools(case: Case, snapshot: Snapshot) -> Iterator[str]:
    tools = snapshot.tool_names
    named = _expected_tools(case) - undeclared_handoffs(case, snapshot)
    named |= {*case.approves, *case.asks_before, *(call.tool for call in case.ends_as or ())}
    named |= {each.tool for given in case.given for each in (given, given.after_call) if each}
    for tool in sorted(named.difference(tools)):
        verb = "needs" if tool in case.means_to_call or tool in case.approves else "names"
        yield f'it {verb} the tool "{tool}", which the agent lacks.{suggest(tool, tools)}'


def _lost_state(case: Case, snapshot: Snapshot) -> Iterator[str]:
    """Only a service has one process for a whole conversation."""
    entry = snapshot.declaration.entry
    if not (entry and entry.test_double and (case.turns or case.user)) or entry.http:
        return
    if not (isinstance(entry.test_double, EntryDoubleSpec) and entry.test_double.in_files):
        yield (
            "it has several turns, and the entry is a test double that is started anew in each, "
            "so state in its memory would be lost. If all its state is in files, declare "
            "test_double: {state: FILE, in_files: true}. If not, make the entry an HTTP service"
        )


def _unknown_arguments(case: Case, snapshot: Snapshot) -> Iterator[str]:
    """Only where a misspelt one would not show as a failure."""
    checks = [check for part in case.parts for check in part.never]
    checks += (
        check if check.count == 0 else CallCheck(check.tool, lacks=check.lacks)
        for part in case.parts
        for check in part.calls
    )
    checks += (given.after_call for given in case.given if given.after_call)
    for check in checks:
        schema = next((tool.parameters for tool in snapshot.tools if tool.name == check.tool), {})
        if (known := schema.get("properties")) and not schema.get("additionalProperties"):
            for name in sorted(arguments_named(check).difference(known)):
                yield f'{check.tool} has no argument "{name}".{suggest(name, known)}'


def _impossible_turns(case: Case) -> Iterator[str]:
    scripted = len(case.turns) + 1
    if case.max_turns < scripted and (case.user or case.max_turns != MAX_TURNS):
        yield f"its goal and turns make {scripted} turns, but max_turns is {case.max_turns}"
    most = case.max_turns if case.user else scripted
    for check in case.in_turns:
        if check == TurnCheck(check.turn):
            yield f"in_turns expects nothing of the turn {check.turn}"
        if isinstance(check.turn, int) and check.turn > most:
            yield f"in_turns names turn {check.turn}, and the last is {most}. The goal is in turn 1"


def _contradictions(case: Case) -> Iterator[str]:
    answers = case.finishes or needs_answer(case)
    stops = [tool for tool in dict.fromkeys(case.asks_before) if tool not in case.approves]
    if len(stops) > 1:
        yield f'a run stops at the first of "{stops[0]}" and "{stops[1]}" unless it approves that'
    if stops and answers:
        yield (
            f'a run that waits for a person at "{stops[0]}" does not finish or answer. '
            f"Drop one of the two, or add approves: {stops[0]}"
        )
    if any(given.after_call and given.after_call.count == 0 for given in case.given):
        yield 'a result cannot be given "after" a count of 0. Leave "after" out'
    least = answers + sum(_fewest_calls(case, tool) for tool in case.needs)
    if case.max_steps is not None and case.max_steps < least:
        yield f"it needs {least} steps (an answer is one), but max_steps is {case.max_steps}"


def _fewest_calls(case: Case, tool: str) -> int:
    counts = (check.count or 0 for check in case.calls if check.tool == tool)
    return max(1, case.in_order.count(tool), *counts)


def _contradictions_in(part: Case | TurnCheck, case: Case, snapshot: Snapshot) -> Iterator[str]:
    """What this part asks for, against what it and the whole case forbid."""
    needs, both = case.needs if part is case else needed_by(part), (part, case)
    if any(check.count is not None for check in part.never):
        yield 'an entry of "never" takes no count. For a number of calls, use "calls"'
    forbidden = [check for each in both for check in each.never]
    forbidden += (check for each in both for check in each.calls if check.count == 0)
    forbidden += (CallCheck(tool) for each in both for tool in each.avoids)
    for banned in forbidden:
        if banned.tool in needs and not arguments_named(banned):
            yield f'it both needs and avoids "{banned.tool}"'
        for check in part.calls:
            if check.count != 0 and covers(banned, check):
                yield f"it both needs and forbids a call that fits {to_json(check)}"
    for wide in (check for check in part.calls if check.count):
        for check in part.calls:
            if (check.count or 0) > (wide.count or 0) and covers(wide, check):
                yield f"it needs both {wide.count} and {check.count} calls of {check.tool}"
    for lacked in (text for each in both for text in each.answer_lacks):
        if any(may_have_phrase(had, lacked) for had in part.answer_has):
            yield f'its answer must both have and lack "{lacked}"'
    for check in part.calls:
        for name, lacked in check.lacks.items():
            if may_have_phrase(check.has.get(name, ""), lacked):
                yield f'"{name}" of {check.tool} must both have and lack "{lacked}"'
    if part.no_other_changes:
        tools, parts = policies(snapshot), case.parts if part is case else (part,)
        listed = {check.tool for each in parts for check in each.calls if check.count != 0}
        for tool in sorted(needs.intersection(tools) - listed):
            if not tools[tool].effects & NO_CHANGE:
                yield f'it needs "{tool}", which no_other_changes forbids. Add it to "calls"'
