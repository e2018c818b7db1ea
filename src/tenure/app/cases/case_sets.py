"""An agent's test cases."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from msgspec import Struct
from sqlalchemy import Connection

from tenure.app.context import Context
from tenure.core.agent.snapshot import Snapshot
from tenure.core.cases import flaws
from tenure.core.cases.case import Case
from tenure.core.cases.drafts import UNEDITED, is_unedited
from tenure.core.errors import BadInput
from tenure.core.values import Json
from tenure.files.cases import parse_case, read_cases
from tenure.store import agents, audit, cases, evidence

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
    return store(context, agent, [("the case", parse_case(fields, "the case"))])


def import_file(context: Context, agent: str, path: Path) -> Added:
    return store(context, agent, read_cases(path))


def listed(context: Context, agent: str) -> list[Case]:
    with context.store.reading() as db:
        agents.get(db, agent)
        return cases.of(db, agent)


def find(context: Context, agent: str, case_id: str) -> Case | None:
    return next((case for case in listed(context, agent) if case.id == case_id), None)


def remove(context: Context, agent: str, case_id: str, why: str) -> Case:
    if not why.strip():
        raise BadInput("removing a case needs a reason", next="give one with --why")
    with context.store.writing() as db:
        return _take_out(db, context.actor, agent, case_id, why)


def change(context: Context, agent: str, case_id: str, edited: Case, why: str) -> bool:
    """A removal and an addition in one, so it takes a reason. The old case's debts stay owed.

    Says whether there was anything to change.
    """
    with context.store.writing() as db:
        if edited.id == case_id and edited in cases.of(db, agent):
            return False
        if not why.strip():
            raise BadInput("changing a case needs a reason")
        _take_out(db, context.actor, agent, case_id, why)
        put(db, context.actor, agent, [("the case", edited)])
        evidence.hand_on(db, agent, case_id, edited)
    return True


def _take_out(db: Connection, actor: str, agent: str, case_id: str, why: str) -> Case:
    agents.get(db, agent)
    [case] = pick(cases.of(db, agent), [case_id], agent)
    cases.remove(db, agent, case_id)
    audit.record(db, actor, "case.removed", agent, id=case_id, why=why, case=case)
    return case


def named(stored: Iterable[Case]) -> list[Placed]:
    """A stored case has no file and line, so messages call it by its name."""
    return [(case.name, case) for case in stored]


def pick(among: Sequence[Case], ids: Sequence[str], agent: str) -> list[Case]:
    by_id = {case.id: case for case in among}
    if unknown := [each for each in ids if each not in by_id]:
        raise BadInput(f'{agent} has no case "{unknown[0]}"', next=f"tenure eval cases {agent}")
    return [by_id[each] for each in dict.fromkeys(ids)]


def checked(placed: Sequence[Placed], snapshot: Snapshot) -> dict[str, Case]:
    """Each case once, by its id. If one is flawed, none is taken."""
    found: dict[str, Case] = {}
    for where, case in placed:
        if is_unedited(case):
            raise BadInput(
                f'{where}: it is a skeleton, whose goal still begins "{UNEDITED}"',
                next="write its goal, or delete the case",
            )
        if why := flaws.flaw(case, snapshot):
            raise BadInput(f"{where}: {why}")
        if not case.tracking or case.id not in found:
            found[case.id] = case
    return found


def doubts(placed: Sequence[Placed], snapshot: Snapshot) -> Iterator[str]:
    return (f"{where}: {why}" for where, case in placed for why in flaws.doubts(case, snapshot))


def store(context: Context, agent: str, placed: Sequence[Placed]) -> Added:
    with context.store.writing() as db:
        return put(db, context.actor, agent, placed)


def put(db: Connection, actor: str, agent: str, placed: Sequence[Placed]) -> Added:
    snapshot = agents.get(db, agent)
    given = checked(placed, snapshot)
    present = {case.id: case for case in cases.of(db, agent)}
    new = {key: case for key, case in given.items() if present.get(key) != case}
    for key in new.keys() & present.keys():
        if new[key].tracking:
            raise BadInput(
                f"{new[key].name} counts towards the level, and making it a tracking case "
                "removes it",
                next=f"tenure eval remove {agent} {key} --why TEXT, then add it again",
            )
        cases.remove(db, agent, key)
    cases.add(db, agent, list(new.values()))
    if new:
        first = next(iter(new.values())).name
        what = f"{first} and {len(new) - 1:,} more" if len(new) > 1 else first
        audit.record(db, actor, "case.added", agent, added=what, cases=list(new))
    ids = list(given)
    return Added(agent, ids[0], ids, len(new), len(ids) - len(new), list(doubts(placed, snapshot)))
