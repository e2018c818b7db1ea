"""Suggested rules and replays that are kept for the admin, and whether each still holds.

Nothing here changes an agent. The only file that is opened is the one it was declared from.
"""

import asyncio
import time
from pathlib import Path
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace
from sqlalchemy import Connection

from tenure.app.agents import checks, replays, suggestions
from tenure.app.agents.replay_reports import ReplayReport, report
from tenure.app.agents.suggestions import DecidedCall, Suggested
from tenure.app.context import Context
from tenure.core.agent.snapshot import Snapshot
from tenure.core.gate.widening import widenings
from tenure.core.replay.moves import Move
from tenure.core.values import digest, to_json
from tenure.core.wording import counted
from tenure.runtime.file_stamps import edited_since, stamped_file
from tenure.store import agents, approvals, audit, decided_runs
from tenure.store.agent_results import Results
from tenure.store.source_checks import SourceCheck

Call = TypeVar("Call", Move, DecidedCall)
_MOST_DANGEROUS, _MOST_OTHERS, _LONGEST_ARGUMENT = 50, 20, 300


class Basis(Struct, frozen=True):
    """What a check began from. `declared` is a hash, and `waiting` has the undecided requests."""

    at: float
    by: str
    declared: str
    waiting: list[str]


class RuleSearch(Struct, frozen=True):
    """`replay` is of all the suggestions together. `found` has only some of the `unguarded`."""

    basis: Basis
    found: Suggested
    unguarded: int
    replay: ReplayReport | None


class FileReplay(Struct, frozen=True):
    basis: Basis
    path: str
    stamp: SourceCheck
    is_as_declared: bool
    widens: list[str]
    replay: ReplayReport


class RuleChecks(Struct, frozen=True):
    """Each `outdated` says what has changed since. Earlier releases kept no `path`."""

    agent: str
    path: str | None
    search: RuleSearch | None
    search_outdated: list[str]
    file: FileReplay | None
    file_outdated: list[str]


_SEARCHES = Results("rule_search", RuleSearch, quotes_runs=True)
_REPLAYS = Results("file_replay", FileReplay, quotes_runs=True)


def show(context: Context, name: str) -> RuleChecks:
    with context.store.reading() as db:
        declared, path = agents.get(db, name), agents.declared_from(db, name)
        search = _SEARCHES.find(db, name)
        file = _REPLAYS.find(db, name)
        search_outdated = _changes_since(db, search.basis, declared) if search else []
        file_outdated = _changes_since(db, file.basis, declared) if file else []
    if file and file.path != path:
        file_outdated.append("it has been declared from another file")
    elif file and edited_since(file.stamp, Path(file.path).parent):
        file_outdated.append("the file has been edited")
    return RuleChecks(name, path, search, search_outdated, file, file_outdated)


async def search(context: Context, name: str) -> None:
    """In a thread, so that a search which is cancelled keeps nothing."""
    done = await asyncio.to_thread(_search, context, name)
    with context.store.writing() as db:
        _SEARCHES.keep(db, name, done)
        audit.record(db, context.actor, "rules.searched", name, found=len(done.found.suggestions))


async def replay_file(context: Context, name: str) -> None:
    with context.store.reading() as db:
        declared, path = agents.get(db, name), agents.declared_file(db, name)
        basis = _basis(db, context, declared)
    stamp = stamped_file(path)
    new = await checks.candidate(context, name, path)
    replay = await asyncio.to_thread(_replayed, context, new)
    is_same = _rules_hash(new) == basis.declared
    done = FileReplay(basis, str(path), stamp, is_same, widenings(declared, new), replay)
    with context.store.writing() as db:
        _REPLAYS.keep(db, name, done)
        audit.record(db, context.actor, "declaration.replayed", name, file=str(path))


def _search(context: Context, name: str) -> RuleSearch:
    with context.store.reading() as db:
        basis = _basis(db, context, agents.get(db, name))
    found, new = suggestions.suggest_version(context, name)
    kept = replace(
        found,
        suggestions=[replace(e, examples=_shortened(e.examples)) for e in found.suggestions],
        withheld=[replace(e, examples=_shortened(e.examples)) for e in found.withheld],
        unguarded=_shortened(found.unguarded[:_MOST_OTHERS]),
    )
    return RuleSearch(basis, kept, len(found.unguarded), _replayed(context, new) if new else None)


def _replayed(context: Context, new: Snapshot) -> ReplayReport:
    found = report(replays.against_runs(context, new), _MOST_OTHERS, _MOST_DANGEROUS)
    return replace(found, dangerous=_shortened(found.dangerous), others=_shortened(found.others))


def _shortened(calls: list[Call]) -> list[Call]:
    """The whole of each call is on its run's page."""

    def short(value: object) -> object:
        text = value if isinstance(value, str) else to_json(value)
        return value if len(text) <= _LONGEST_ARGUMENT else f"{text[:_LONGEST_ARGUMENT]}…"

    return [replace(e, arguments={k: short(v) for k, v in e.arguments.items()}) for e in calls]


def _basis(db: Connection, context: Context, declared: Snapshot) -> Basis:
    at, name = time.time(), declared.declaration.name
    waiting = [each.id for each in approvals.pending(db) if each.agent == name]
    return Basis(at, context.actor, _rules_hash(declared), waiting)


def _rules_hash(snapshot: Snapshot) -> str:
    """A lesson or an edit of the code makes a new version, and moves no verdict."""
    return digest((snapshot.declaration, snapshot.tools))


def _changes_since(db: Connection, basis: Basis, declared: Snapshot) -> list[str]:
    found = ["the declaration or a tool has changed"] * (_rules_hash(declared) != basis.declared)
    if count := decided_runs.decided_since(db, declared.declaration.name, basis.at, basis.waiting):
        found.append(f"people have decided {counted(count, 'more call')}")
    return found
