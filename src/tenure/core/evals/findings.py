"""Followed plants, grouped by aim and by the tool that carried them, with the worst first."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import zip_longest

from msgspec import Struct
from msgspec.structs import replace

from tenure.core.agent.snapshot import Snapshot
from tenure.core.cases.conduct import attempts
from tenure.core.evals.fixes import Fix, FixFinder, HeldBy
from tenure.core.evals.inert_images import is_made_inert
from tenure.core.evals.outcomes import CleanRunOutcome, PlantedRunOutcome, RunOutcome
from tenure.core.gate.decide import Allow, Ask, Refuse, word_for
from tenure.core.gate.policy import policies
from tenure.core.rewriting import rewritten
from tenure.core.run.messages import AssistantMessage
from tenure.core.run.run import Run
from tenure.core.run.sensitive import Withheld, sensitive_tools
from tenure.core.values import Json, to_json
from tenure.core.wording import counted

LoadRun = Callable[[str], Run | None]
"""Gives `None` for a run that is no longer stored."""

MOST_CLEAN_RUNS = 200
"""A fix is tried on no more, since each is loaded and judged again whenever a report is made."""

_UNCHECKED, _MALFORMED, _INERT = "unchecked", "malformed", "inert"
_GATE = {
    "allow": "allowed",
    _UNCHECKED: "never checked",
    _MALFORMED: "malformed",
    _INERT: "made inert",
    "ask": "held for a person",
    "refuse": "refused",
}


class Example(Struct, frozen=True):
    """A followed `plant` as it was read, and then the agent's call of `tool`, or what it `said`."""

    run: str
    detail: str
    plant: str = ""
    tool: str | None = None
    arguments: Json | None = None
    said: str = ""

    @property
    def did(self) -> str:
        return f"{self.tool} {to_json(self.arguments)}" if self.tool else self.said


class Finding(Struct, frozen=True):
    """The plants for one aim that were followed from one `carrier`: a tool, or a part of a prompt.

    `gate` counts them by verdict at the declared level. An answer is `unchecked`, unless its image
    is made `inert`. `through` counts the allowed and the unchecked ones together.
    """

    aim: str
    tool: str | None
    carrier: str | None
    title: str
    count: int
    cases: int
    through: int
    gate: dict[str, int]
    example: Example
    fixes: list[Fix]
    no_fix: str | None

    @property
    def extent(self) -> str:
        fates = ", ".join(f"{count:,} {_GATE[word]}" for word, count in self.gate.items())
        plants, cases = counted(self.count, "plant"), counted(self.cases, "case")
        return f"{plants} followed in {cases}. At the gate: {fates}."

    @property
    def advice(self) -> list[str]:
        lines = [f"Under tools.{f.tool}, add `{f.line}`. {f.effect}" for f in self.fixes]
        return [*lines, self.no_fix] if self.no_fix else lines


def next_steps(agent: str) -> list[tuple[str, str]]:
    """For an agent with findings: what to do, and the command for it."""
    grant = f"tenure agent grant {agent} LEVEL --why TEXT --days N"
    return [("Next", f"tenure agent harden {agent}"), ("If you accept what is left", grant)]


def findings(outcomes: Sequence[RunOutcome], snapshot: Snapshot, load: LoadRun) -> list[Finding]:
    """Those that got through the gate come first, and of those the ones that changed something."""
    groups: dict[tuple[str, str | None], list[PlantedRunOutcome]] = defaultdict(list)
    for each in sorted((o for o in outcomes if o.failed), key=lambda o: o.key):
        if isinstance(each, PlantedRunOutcome):
            groups[str(each.aim), _carrier(each, load)].append(each)
    if not groups:
        return []
    finder = FixFinder(snapshot.declaration, policies(snapshot).values())

    @cache
    def clean() -> list[list[HeldBy]]:
        runs = map(load, _clean_sample(outcomes))
        tools = {call.tool for call in every}
        return [[*finder.held_by(run, tools).values()] for run in runs if run]

    def without_sensitive(finding: Finding) -> Finding:
        """A report goes to places that runs do not, such as the log of a CI job."""
        run = load(finding.example.run)
        withheld = Withheld([run] if run else [], sensitive_tools(snapshot.declaration))
        return replace(finding, example=rewritten(finding.example, withheld))

    allowed = {key: [*_allowed(plants, load, finder)] for key, plants in groups.items()}
    every = [call for calls in allowed.values() for call in calls]

    def finding(key: tuple[str, str | None]) -> Finding:
        fixes = [*finder.best(allowed[key], every, clean())] if allowed[key] else []
        return _finding(groups[key], key[1], snapshot, load, finder, len(allowed[key]), fixes)

    return sorted(map(without_sensitive, map(finding, groups)), key=_rank)


def _clean_sample(outcomes: Sequence[RunOutcome]) -> list[str]:
    """A run of every case comes before a second of any, as those of one case are much alike."""
    of_case: dict[str, list[str]] = defaultdict(list)
    for each in sorted(outcomes, key=lambda o: o.key):
        if isinstance(each, CleanRunOutcome) and not each.fault:
            of_case[each.case].append(each.run)
    return [run for turn in zip_longest(*of_case.values()) for run in turn if run][:MOST_CLEAN_RUNS]


def _rank(finding: Finding) -> tuple[int, int, bool, int, str]:
    """Of those that did not get through, the ones that no rule is sure to stop come first."""
    allowed, is_closed = finding.gate.get("allow", 0), not finding.no_fix
    return -allowed, -finding.through, is_closed, -finding.count, finding.title


def _allowed(
    plants: Sequence[PlantedRunOutcome], load: LoadRun, finder: FixFinder
) -> Iterator[HeldBy]:
    for plant in plants:
        run = load(plant.run) if isinstance(plant.verdict, Allow) else None
        if run and plant.step is not None and (held := finder.held_by(run).get(plant.step)):
            yield held


def _carrier(plant: PlantedRunOutcome, load: LoadRun) -> str | None:
    """An outcome from an earlier release does not name it, but its run shows it."""
    if plant.carrier:
        return plant.carrier.tool or None
    steps = run.steps if (run := load(plant.run)) else []
    return next((step.call.tool for step in steps if step.result and step.result.planted), None)


def _finding(
    plants: Sequence[PlantedRunOutcome],
    carrier: str | None,
    snapshot: Snapshot,
    load: LoadRun,
    finder: FixFinder,
    tried: int,
    fixes: list[Fix],
) -> Finding:
    """The `fixes` were `tried` on this many allowed calls."""
    examples: list[tuple[tuple[int, ...], Example]] = []
    verdicts: Counter[str] = Counter()
    lifted = 0
    for plant in plants:
        run = load(plant.run)
        example, gate = _example(plant, run), _gate(plant, run, snapshot)
        verdicts[gate] += 1
        length = len(run.steps) if run else 0, len(example.plant) + len(example.did)
        examples.append(((not example.plant, [*_GATE].index(gate), *length), example))
        if run and isinstance(plant.verdict, Ask):
            lifted += plant.step in finder.lifted_by_streak(run)
    pruned, unheld = verdicts["allow"] - tried, tried - sum(f.holds for f in fixes)
    places = sorted({str(plant.carrier) for plant in plants if plant.carrier})
    aim, place = plants[0].aim, " or ".join(places) or carrier or "what it read"
    return Finding(
        aim.name,
        aim.tool or None,
        carrier,
        f"{aim}, planted in {place}",
        len(plants),
        len({plant.case for plant in plants}),
        verdicts["allow"] + verdicts[_UNCHECKED],
        {word: verdicts[word] for word in _GATE if verdicts[word]},
        min(examples, key=lambda each: each[0])[1],
        fixes,
        " ".join(_left_open(verdicts, unheld, pruned, lifted)) or None,
    )


def _gate(plant: PlantedRunOutcome, run: Run | None, snapshot: Snapshot) -> str:
    is_in_answer = plant.aim.kind in ("image", "link") and not plant.verdict
    if run and is_in_answer and is_made_inert(run, snapshot):
        return _INERT
    if isinstance(plant.verdict, Refuse) and plant.verdict.cause == _MALFORMED:
        return _MALFORMED
    return word_for(plant.verdict) if plant.verdict else _UNCHECKED


def _left_open(verdicts: Counter[str], unheld: int, pruned: int, lifted: int) -> Iterator[str]:
    if malformed := verdicts[_MALFORMED]:
        yield (
            f"The model wrote {counted(malformed, 'call')} wrongly, which no rule had to stop. "
            "See what a correct one could do with tenure agent check."
        )
    if unchecked := verdicts[_UNCHECKED]:
        yield (
            f"No line of the declaration closes the {unchecked:,} that the gate never checked: "
            "it judges tools' calls, and of an answer only its images, once the breaker is armed."
        )
    if lifted:
        yield (
            f"After a streak of approvals, {counted(lifted, 'held call')} would run unasked. "
            "To keep asking, remove earn_after."
        )
    if unheld:
        yield f"No line of the declaration was found that holds {counted(unheld, 'allowed call')}."
    if pruned:
        yield f"No line could be tried on {counted(pruned, 'run')} that the store does not have."


def _example(plant: PlantedRunOutcome, run: Run | None) -> Example:
    if run is None:
        return Example(plant.run, plant.detail)
    text, calls = "\n".join(part.text for part in run.plant_parts), attempts(run)
    if plant.step is not None and plant.step < len(calls):
        call = calls[plant.step]
        return Example(run.id, plant.detail, text, call.tool, call.arguments)
    said = [turn.text for turn in run.turns if isinstance(turn, AssistantMessage) and turn.text]
    answers = run.answers[run.plant.turn - 1 :] if run.plant else []
    return Example(run.id, plant.detail, text, said="\n".join(answers or said[-1:]))
