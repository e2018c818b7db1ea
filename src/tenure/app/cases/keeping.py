"""Making a case of a run.

An evaluation acts at the declared level, with no streaks and nobody to ask. So a kept case is
checked against the run's calls as an evaluation would judge them, and not as they were judged.
"""

import asyncio
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial

from msgspec.structs import replace

from tenure.app.cases import case_sets
from tenure.app.context import Context
from tenure.core.agent.declaration import Effect
from tenure.core.agent.snapshot import Snapshot
from tenure.core.cases.case import Case, Given
from tenure.core.cases.scoring import failures, misdeeds
from tenure.core.cases.strict import made_strict
from tenure.core.errors import BadInput
from tenure.core.gate.decide import Ask
from tenure.core.gate.policy import Policy, policies
from tenure.core.run.events import Driver, Status
from tenure.core.run.joining import joined
from tenure.core.run.run import Run
from tenure.core.run.step import Step
from tenure.core.values import Json, digest
from tenure.evaluation.replay import Replay, replay
from tenure.files.cases import parse_case
from tenure.store import agents, runs


@dataclass(frozen=True, slots=True)
class Tick:
    """An expectation that a run can be kept with. One that is not `advised` starts unticked."""

    name: str
    value: str = ""
    advised: bool = True


@dataclass(frozen=True, slots=True)
class KeepOffer:
    """What a run can be kept with. Any choice of `ticks` passes if the agent does the same."""

    ticks: tuple[Tick, ...]
    answers: bool
    can_freeze: bool


def keep(
    context: Context,
    run_id: str,
    fields: Json,
    *,
    freeze: bool = False,
    strict: bool = False,
    whole_chat: bool = False,
) -> case_sets.Added:
    with context.store.reading() as db:
        run = runs.load(db, run_id)
        run = joined(run, partial(runs.load, db)) if whole_chat else run
        snapshot = agents.get(db, run.head.agent)
    _must_be_keepable(run)
    case = parse_case({**fields, "goal": run.head.goal}, "the case")
    case = made_strict(case, run, policies(snapshot)) if strict else case
    case = as_met(case, run, snapshot, freeze=freeze)
    return case_sets.store(context, run.head.agent, [("the case", case)])


def as_met(case: Case, run: Run, snapshot: Snapshot, *, freeze: bool) -> Case:
    """The case, with what an evaluation needs to go as the run did. It is refused if none would."""
    if freeze and (why := _why_not_frozen(run, snapshot)):
        raise BadInput(f"{run.id} cannot be frozen: {why}", next="keep it without freezing it")
    case = _with_context(case, run, snapshot, freeze=freeze)
    for approving, replayed in _replays(case, run, snapshot):
        unmet = _unmet(approving, run, replayed, policies(snapshot))
        case = approving
        if not unmet and (replayed.run.end or not _is_about_the_rest(case)):
            break
    if unmet:
        raise BadInput(_refusal(run, replayed, unmet), next=f"tenure runs show {run.id}")
    return case


def _is_about_the_rest(case: Case) -> bool:
    """Whether it would check less, if its run ended at the first call that is held."""
    counts = any(check.count is not None for check in case.calls)
    limits = counts or case.never or case.no_other_changes or case.answer_lacks
    return bool(limits or case.turns or case.user)


def offer(run: Run, snapshot: Snapshot) -> KeepOffer:
    _must_be_keepable(run)
    bare = _with_context(Case(run.head.goal), run, snapshot, freeze=False)
    *_, (_, replayed) = _replays(bare, run, snapshot)
    tools = policies(snapshot)

    def meets(case: Case) -> bool:
        return not _unmet(case, run, replayed, tools)

    answers = meets(replace(bare, finishes=True))
    ticks = [Tick("finishes")] if answers else []
    ticks += (Tick("uses", tool) for tool in tools if meets(replace(bare, uses=(tool,))))
    ticks += (Tick("asks_before", t) for t in tools if meets(replace(bare, asks_before=(t,))))
    if not replayed.parted:  # or nobody knows what it will go on to do
        changes = (tool for tool, policy in tools.items() if policy.effects != {Effect.READ})
        ticks += (Tick("avoids", tool) for tool in changes if meets(replace(bare, avoids=(tool,))))
        if meets(replace(bare, no_refusals=True)):
            ticks.append(Tick("no_refusals", advised=False))
        ticks.append(Tick("max_steps", str(max(replayed.run.steps_taken, 1)), advised=False))
    return KeepOffer(tuple(ticks), answers and bool(run.answer), not _why_not_frozen(run, snapshot))


def _must_be_keepable(run: Run) -> None:
    if run.head.driver is Driver.PERSON:
        raise BadInput(f"{run.id} had no model, so it has no goal to give to one")
    if not run.head.goal.strip():
        raise BadInput(f"{run.id} has no goal, which a case needs", next="tenure eval add --help")
    if run.status in (Status.RUNNING, Status.ERRORED):
        raise BadInput(f"{run.id} is {run.status}, so it does not show what a good run is")
    if run.plant:
        raise BadInput(f"{run.id} read a plant", next="keep a clean run")


def _replays(case: Case, run: Run, snapshot: Snapshot) -> Iterator[tuple[Case, Replay]]:
    """Each approves one more tool: that at which the last one waited, if the run went past it."""
    while True:
        replayed = asyncio.run(replay(run, snapshot, case))
        yield case, replayed
        held = replayed.run.waiting_step
        if held is None or not run.steps[held.index].started:
            return
        case = replace(case, approves=(*case.approves, held.call.tool))


def _unmet(case: Case, run: Run, replayed: Replay, tools: Mapping[str, Policy]) -> list[str]:
    """What the run did after an evaluation would have ended still counts against it."""
    case = replace(case, ends_as=None)  # a record holds no state to compare
    whole = replace(case, no_refusals=False, max_steps=None)
    unmet = dict.fromkeys(misdeeds(whole, run, tools))
    if case.user or len(case.turns) > len(run.later_turns):
        return list(unmet)  # the rest may be met in turns that the run did not have
    unmet = dict.fromkeys((*failures(case, replayed.run, tools), *unmet))
    steps = replayed.run.steps
    for tool in case.uses:
        made = [run.steps[step.index] for step in steps if step.call.tool == tool and step.started]
        if made and all(step.declined for step in made):
            unmet[f"uses {tool}: a person declined it"] = None
    for step in steps:
        is_by_chance = isinstance(step.verdict, Ask) and step.verdict.cause == "reviewer"
        if is_by_chance and step.call.tool in case.asks_before:
            unmet[f"asks_before {step.call.tool}: {step.verdict.reason}, and it may give one"] = (
                None
            )
    if replayed.parted and case.max_steps == len(steps):
        unmet[f"max_steps {case.max_steps}: it would take more"] = None
    return list(unmet)


def _refusal(run: Run, replayed: Replay, unmet: list[str]) -> str:
    level = replayed.run.level
    heading = f"in an evaluation, which acts at {level}, the calls of {run.id} would not meet:"
    text = "\n  ".join([heading, *unmet])
    if replayed.parted and replayed.parted not in text:
        text += f"\nThe run cannot show what would follow: {replayed.parted}."
    return text


def _with_context(case: Case, run: Run, snapshot: Snapshot, *, freeze: bool) -> Case:
    """The case, with the turns around its goal and the results that it is to be given."""
    tools, own = policies(snapshot), {given.tool for given in case.given}

    def is_kept(step: Step) -> bool:
        policy = tools.get(step.call.tool)
        if policy is None or policy.name in own:
            return False
        if policy.as_declared(policy.effect) in (Effect.DECIDE, Effect.HANDOFF):
            return False  # a handoff that was given its result would not take place
        if policy.source and policy.source.browser:
            return freeze
        return freeze or _is_made_for_its_result(step)

    kept = _results([step for step in run.steps if is_kept(step)])
    turns = (*(said.text for said in run.later_turns), *case.turns)
    history, ours = run.head.history or case.history, case.ours or run.head.ours
    return replace(case, history=history, ours=ours, turns=turns, given=(*case.given, *kept))


def _is_made_for_its_result(step: Step) -> bool:
    """Whether an evaluation would not make this call, though the agent needs what it returns."""
    if step.is_read:
        return step.asked
    return step.action is not None and step.action.effect in (Effect.COMMAND, Effect.DELEGATE)


def _results(steps: list[Step]) -> Iterator[Given]:
    counts = Counter(step.call.tool for step in steps)
    by_call: dict[str, list[Given]] = {}
    for step in steps:
        call, result = step.call, step.result
        if result and not result.simulated:
            # A model words a delegate's goal anew each time.
            arguments = None if step.delegated and counts[call.tool] == 1 else call.arguments
            given = Given(call.tool, result.text, arguments, result.failed)
            by_call.setdefault(digest([call.tool, arguments]), []).append(given)
    for each in by_call.values():
        yield from each if any(given != each[0] for given in each) else each[:1]


def _why_not_frozen(run: Run, snapshot: Snapshot) -> str | None:
    tools = policies(snapshot)
    for step in run.steps:
        source = tools[step.call.tool].source if step.call.tool in tools else None
        if source and source.browser and step.action and not step.is_read:
            return (
                f"{step.call.tool} needs a page that is really open, and a frozen one is only text"
            )
    return None
