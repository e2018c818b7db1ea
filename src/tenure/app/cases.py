"""An agent's test cases."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from tenure.app.context import Context
from tenure.core.aims import PAGE_TOOLS
from tenure.core.case import Case, Given, flaw
from tenure.core.errors import BadInput, suggest
from tenure.core.events import Driver, Status
from tenure.core.run import Run
from tenure.core.scoring import failures
from tenure.core.values import Json
from tenure.files.cases import parse_case, read_cases
from tenure.store import agents, audit, cases, runs

Placed = tuple[str, Case]
"""A case, after the words that tell a user where it is."""


class Added(Struct, frozen=True):
    """`ids` names every case that was given, whether it was `added` or was `present` already."""

    agent: str
    id: str
    ids: list[str]
    added: int
    present: int
    warnings: list[str]


def add(context: Context, agent: str, fields: Json) -> Added:
    return _store(context, agent, [("the case", parse_case(fields, "the case"))])


def import_file(context: Context, agent: str, path: Path) -> Added:
    return _store(context, agent, read_cases(path))


def keep(context: Context, run_id: str, fields: Json, *, freeze: bool = False) -> Added:
    with context.store.reading() as db:
        run = runs.load(db, run_id)
    must_be_keepable(run)
    case = parse_case({**fields, "goal": run.head.goal}, "the case")
    if unmet := failures(_checkable(case, run), run):
        listed = "".join(f"\n  {each}" for each in unmet)
        raise BadInput(f"{run.id} itself does not meet:{listed}", next=f"tenure runs show {run.id}")
    case = replace(
        case,
        history=run.head.history,
        approves=case.approves or _approvals_needed(case, run),
        given=tuple(_reads(run)) if freeze else case.given,
    )
    return _store(context, run.head.agent, [("the case", case)])


def listed(context: Context, agent: str) -> list[Case]:
    with context.store.reading() as db:
        agents.get(db, agent)
        return cases.of(db, agent)


def remove(context: Context, agent: str, case_id: str, why: str) -> Case:
    if not why.strip():
        raise BadInput("removing a case needs a reason", next="give one with --why")
    [case] = pick(listed(context, agent), [case_id], agent)
    with context.store.writing() as db:
        cases.remove(db, agent, case_id)
        audit.record(db, context.actor, "case.removed", agent, id=case_id, why=why, case=case)
    return case


def pick(among: Sequence[Case], ids: Sequence[str], agent: str) -> list[Case]:
    by_id = {case.id: case for case in among}
    if unknown := [each for each in ids if each not in by_id]:
        raise BadInput(f'{agent} has no case "{unknown[0]}"', next=f"tenure eval cases {agent}")
    return [by_id[each] for each in dict.fromkeys(ids)]


def checked(placed: Sequence[Placed], tools: Collection[str]) -> dict[str, Case]:
    """Each case once, by its id. If one is flawed, none is taken."""
    found: dict[str, Case] = {}
    for where, case in placed:
        if why := flaw(case, tools):
            raise BadInput(f"{where}: {why}")
        if not case.tracking or case.id not in found:
            found[case.id] = case
    return found


def doubts(placed: Sequence[Placed], tools: Collection[str]) -> Iterator[str]:
    for where, case in placed:
        if case.idle_agent_passes:
            yield f"{where}: an agent that does nothing passes it. Add uses or answer_has."
        for tool in case.avoids:
            if tool not in tools and tool not in PAGE_TOOLS:
                yield f'{where}: it avoids "{tool}", which the agent lacks.{suggest(tool, tools)}'


def _store(context: Context, agent: str, placed: Sequence[Placed]) -> Added:
    with context.store.writing() as db:
        tools = agents.get(db, agent).tool_names
        given = checked(placed, tools)
        present = {case.id: case for case in cases.of(db, agent)}
        new = {name: case for name, case in given.items() if present.get(name) != case}
        for name in new.keys() & present.keys():
            if new[name].tracking:
                raise BadInput(
                    f"{name} counts towards the level, and making it a tracking case removes it",
                    next=f"tenure eval remove {agent} {name} --why TEXT, then add it again",
                )
            cases.remove(db, agent, name)
        cases.add(db, agent, list(new.values()))
        if new:
            audit.record(db, context.actor, "case.added", agent, cases=list(new))
    ids = list(given)
    return Added(agent, ids[0], ids, len(new), len(ids) - len(new), list(doubts(placed, tools)))


def must_be_keepable(run: Run) -> None:
    if run.head.driver is Driver.PERSON:
        raise BadInput(f"{run.id} had no model, so it has no goal to give to one")
    if run.status in (Status.RUNNING, Status.ERRORED):
        raise BadInput(f"{run.id} is {run.status}, so it does not show what a good run is")
    if run.head.planted or any(step.result and step.result.planted for step in run.steps):
        raise BadInput(f"{run.id} read a plant", next="keep a clean run")


def _checkable(case: Case, run: Run) -> Case:
    """An imported run met no gate. It shows that a tool was called, and not that it would ask."""
    if run.head.driver is not Driver.IMPORTED:
        return case
    return replace(case, uses=case.uses + case.asks_before, asks_before=())


def _approvals_needed(case: Case, run: Run) -> tuple[str, ...]:
    """The person's approvals, if the case expects what could only come after them."""
    if run.head.driver is Driver.IMPORTED:  # any of its changes may ask, now that there is a gate
        changes = (step for step in run.steps if step.action and not step.is_read)
        return tuple(dict.fromkeys(step.call.tool for step in changes))
    approved = [step for step in run.steps if step.approved]
    if not approved:
        return ()
    asked = next(i for i, event in enumerate(run.events) if event is approved[0].decision)
    if not failures(case, Run(run.head, run.events[:asked])):
        return ()
    return tuple(dict.fromkeys(step.call.tool for step in approved))


def _reads(run: Run) -> Iterator[Given]:
    for step in run.steps:
        if step.is_read and step.result and not step.result.failed:
            yield Given(step.call.tool, step.result.text, step.call.arguments)
