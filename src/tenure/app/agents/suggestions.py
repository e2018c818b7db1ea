"""Rules that would have saved the questions that people approved. Nothing here changes an agent."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

from msgspec import Struct, to_builtins

from tenure.app.context import Context
from tenure.core.agent.declaration import Declaration, Level
from tenure.core.agent.snapshot import Snapshot
from tenure.core.gate.widening import repointed, widenings
from tenure.core.run.run import Run
from tenure.core.suggestions.choosing import Choice, Chooser, Rejection
from tenure.core.suggestions.gains import assumptions, for_end_users, gains, summary, untried
from tenure.core.suggestions.history import (
    FEWEST_CONVERSATIONS,
    Conversation,
    StepId,
    conversations,
)
from tenure.core.suggestions.rules import Rule, key_of
from tenure.core.values import Json
from tenure.core.wording import counted
from tenure.files.yaml_flow import flow
from tenure.store import agents, decided_runs, runs

MOST_RUNS = 10_000
NEW_VERSION = "The changed agent is a new version, which must earn its level before it saves any."
_EXAMPLES = 3


class DecidedCall(Struct, frozen=True):
    """`step` counts from 1, as where a run is shown."""

    run: str
    step: int
    tool: str
    arguments: Json


class Suggestion(Struct, frozen=True):
    """Rules that belong together. Their figures hold once the suggestions before are made too.

    `change` has lines of YAML, of which each key replaces the same key in the declaration.
    `newly_asked` counts calls that ran unasked, and that these rules would ask about.
    """

    summary: str
    saves: int
    conversations: int
    newly_asked: int
    declined_passed: int
    gains: list[str]
    assumes: list[str]
    widens: list[str]
    change: list[str]
    examples: list[DecidedCall]


class Withheld(Struct, frozen=True):
    """Rules that are not suggested, because declined calls would have run under them."""

    summary: str
    declined_passed: int
    examples: list[DecidedCall]


class Suggested(Struct, frozen=True):
    """`questions` are the approved calls that the declaration still asks about, at its `level`.

    `left` counts, for each tool, those that no suggestion saves. `change` makes every suggestion.
    `unguarded` are declined calls that the declaration lets through as it is.
    """

    agent: str
    level: Level
    runs: int
    approved: int
    declined: int
    questions: int
    saves: int
    suggestions: list[Suggestion]
    change: list[str]
    withheld: list[Withheld]
    left: dict[str, int]
    unguarded: list[DecidedCall]
    why_none: str | None


def suggest(context: Context, name: str) -> Suggested:
    """From the newest runs' approvals, and from every decline however old."""
    return suggest_version(context, name)[0]


def suggest_version(context: Context, name: str) -> tuple[Suggested, Snapshot | None]:
    """Also the agent as it would be with every suggestion, if there is any."""
    with context.store.reading() as db:
        snapshot = agents.get(db, name)
        newest = dict.fromkeys(decided_runs.newest(db, name, MOST_RUNS))
        declined = dict.fromkeys(decided_runs.with_a_decline(db, name))
        found = [runs.load(db, each) for each in newest | declined]
        versions = {each: agents.snapshot(db, each) for each in {run.snapshot for run in found}}
    parts = ["entry", *(f"sources.{each}" for each in snapshot.declaration.sources)]
    other = {id: repointed(version, snapshot, parts) for id, version in versions.items()}

    def counts(run: Run, tool: str) -> bool:
        return run.id in newest and tool not in other[run.snapshot]

    return _search(snapshot, conversations(found, counts))


def suggestions_from(snapshot: Snapshot, history: Sequence[Conversation]) -> Suggested:
    return _search(snapshot, history)[0]


def _search(
    snapshot: Snapshot, history: Sequence[Conversation]
) -> tuple[Suggested, Snapshot | None]:
    by_id = {run.id: run for each in history for run in each.runs}
    chooser = Chooser(snapshot, history)
    choices = list(chooser.choices())
    rules = [rule for choice in choices for rule in choice.rules]
    left = Counter(chooser.left)
    has_end_users = any(each.end_users_own for each in history)
    found = Suggested(
        agent=snapshot.declaration.name,
        level=snapshot.declaration.autonomy,
        runs=len(by_id),
        approved=sum(len(each.approved) for each in history),
        declined=sum(len(each.declined) for each in history),
        questions=chooser.questions,
        saves=sum(len(choice.saved) for choice in choices),
        suggestions=[_suggestion(choice, by_id, has_end_users=has_end_users) for choice in choices],
        change=[*_lines(rules, choices[-1].after.declaration)] if choices else [],
        withheld=[*_withheld(chooser.rejected.values(), left, by_id)],
        left=dict(left.most_common()),
        unguarded=_calls(sorted(chooser.passing_already), by_id),
        why_none=None if choices else _why_none(snapshot, history, chooser),
    )
    return found, choices[-1].after if choices else None


def _suggestion(choice: Choice, by_id: Mapping[str, Run], *, has_end_users: bool) -> Suggestion:
    shared = for_end_users(choice.rules) if has_end_users else ()
    gained = gains(choice.rules, choice.before, choice.after)
    return Suggestion(
        summary=summary(choice.rules, choice.alike),
        saves=len(choice.saved),
        conversations=choice.conversations,
        newly_asked=choice.newly_asked,
        declined_passed=0,
        gains=[*dict.fromkeys(gained), *untried(choice.alike)],
        assumes=[*dict.fromkeys([*assumptions(choice.rules), *shared])],
        widens=widenings(choice.before, choice.after),
        change=[*_lines(choice.rules, choice.after.declaration)],
        examples=_calls(choice.saved[-_EXAMPLES:], by_id),
    )


def _withheld(
    rejections: Iterable[Rejection], left: Mapping[str, int], by_id: Mapping[str, Run]
) -> Iterator[Withheld]:
    """For each tool that still asks, the rules that would have saved most."""
    shown: set[str] = set()
    for each in sorted(rejections, key=lambda each: -each.saves):
        examples = _calls(each.passes[:_EXAMPLES], by_id)
        if (tool := examples[0].tool) in left and tool not in shown:
            shown.add(tool)
            yield Withheld(summary(each.rules), len(each.passes), examples)


def _calls(steps: Iterable[StepId], by_id: Mapping[str, Run]) -> list[DecidedCall]:
    calls = ((run, index, by_id[run].steps[index].call) for run, index in steps)
    return [DecidedCall(run, index + 1, call.tool, call.arguments) for run, index, call in calls]


def _lines(rules: Iterable[Rule], declared: Declaration) -> Iterator[str]:
    keys: dict[str | None, dict[str, None]] = {}
    for rule in rules:
        keys.setdefault(rule.tool, {})[key_of(rule)] = None
    if keys.pop(None, None):
        yield f"ours: {flow(declared.ours)}"
    if keys:
        yield "tools:"
    for tool, rule_now in declared.tools.items():
        if tool in keys:
            yield f"  {flow(tool)}:"
            yield from (f"    {k}: {flow(to_builtins(getattr(rule_now, k)))}" for k in keys[tool])


def _why_none(snapshot: Snapshot, history: Sequence[Conversation], chooser: Chooser) -> str:
    approving = sum(bool(each.approved) for each in history)
    if not approving:
        return "no person has approved a call of the tools that it has now"
    if snapshot.declaration.autonomy is Level.PROPOSE:
        return "it is declared at propose, where every change needs a person"
    if not chooser.questions:
        return f"at {snapshot.declaration.autonomy}, it would ask about none of the approved calls"
    if approving < FEWEST_CONVERSATIONS:
        return "its approvals are all from one run or conversation, and no rule rests on only one"
    if sum(bool(e.approved) and not e.is_suspect for e in history) < FEWEST_CONVERSATIONS:
        return "too few of its approvals are from conversations in which nothing was declined"
    if chooser.rejected:
        return "each rule that would save questions would also pass a declined call"
    if chooser.on_hearsay:
        place = min(each.entry for each in chooser.on_hearsay)
        return f"what people approved often, such as {place}, came only from somebody else's text"
    questions = counted(chooser.questions, "question")
    several = "several end users' " if any(e.end_users_own for e in history) else "several "
    return (
        f"no rule that is safe to suggest covers any of its {questions} in {several}conversations"
    )
