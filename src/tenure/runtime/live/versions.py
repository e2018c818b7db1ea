"""Which version of an agent is the declared one."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Literal

from msgspec.structs import replace
from sqlalchemy import Connection

from tenure.core.agent.builtin_tools import DEEPEST, own_tools
from tenure.core.agent.declaration import Declaration
from tenure.core.agent.snapshot import Delegate, Snapshot, changed_parts
from tenure.core.autonomy.grants import NEW_VERSION
from tenure.core.errors import BadInput, Unreachable
from tenure.models.servers import is_set, servers_in, variables_for, variables_of
from tenure.runtime.agent import Agent
from tenure.runtime.doubles import refuse_live
from tenure.runtime.file_stamps import can_change, edited_since, stamped
from tenure.runtime.live.fingerprint_upgrade import carried_over
from tenure.runtime.live.granting import end_grant
from tenure.runtime.live.sanctions import watching_levels
from tenure.runtime.open_agent import open_agent
from tenure.store import agents, audit, declared_versions, evidence, source_checks
from tenure.store.database import Store
from tenure.store.source_checks import SourceCheck

Asks = Literal["all", "advisers", "none"]
"""Which of an agent's models a process will send requests to."""
_EVALUATIONS_SEARCHED = 50
_CHECK_NOTED_EVERY = 60


@asynccontextmanager
async def open_declared(
    store: Store,
    name: str,
    asks: Asks = "all",
    *,
    goes_on: bool = False,
    with_entry: bool = True,
    live: bool = True,
) -> AsyncIterator[Agent]:
    """The declared agent. A tool that its source has changed makes it a new version.

    So does another server for a model that this process `asks`, unless it `goes_on` with a run.
    An agent that is a test double cannot be opened for `live` runs.
    """
    stored = await store.read(lambda db: agents.get(db, name))
    declared = stored.declaration
    if live:
        refuse_live(declared)
    advisers = variables_for(declared.model_specs[1:])
    used = {"all": variables_of(declared), "advisers": advisers, "none": set()}[asks]
    check = await asyncio.to_thread(_check_to_note, store, stored) if can_change(stored) else None
    async with open_agent(stored, with_entry=with_entry and asks == "all") as agent:
        if variables_of(declared):
            stored = await asyncio.to_thread(carried_over, store, stored, used)
            servers = stored.servers | servers_in(used)
            _refuse_other_servers(stored, servers, goes_on=goes_on)
            firsts = {"first_servers": stored.first_servers, "first_code": stored.first_code}
            agent = agent.as_version(replace(agent.snapshot, servers=servers, **firsts))
        if agent.snapshot_id != stored.id:
            await store.write(lambda db: _follow(db, stored, agent.snapshot))
        if check:
            with suppress(Unreachable):  # a store that cannot be written can still be read
                await store.write(lambda db: _note_check(db, agent, check))
        yield agent


def _check_to_note(store: Store, stored: Snapshot) -> SourceCheck | None:
    """None, if the last one is recent and still true. So most runs write nothing for it."""
    with store.reading() as db:
        last = source_checks.of(db, stored.declaration.name)
    is_recent = last and 0 <= time.time() - last.at < _CHECK_NOTED_EVERY
    if last and is_recent and not edited_since(last, Path(stored.base)):
        return None
    return stamped(stored)


def _note_check(db: Connection, agent: Agent, check: SourceCheck) -> None:
    if agents.snapshot_id(db, agent.name) == agent.snapshot_id:
        source_checks.keep(db, agent.name, check)


def follow_first_start(db: Connection, started: Snapshot) -> None:
    """Declaring starts no entry. So the same file, once it is started, is the declared version."""
    stored = agents.find(db, started.declaration.name)
    if stored and started.wire and replace(started, wire={}, tools=stored.tools).id == stored.id:
        _follow(db, stored, started)


def as_evaluated(db: Connection, declared: Snapshot, before: Snapshot | None) -> Snapshot:
    """Declaring starts no entry. So its requests are taken from an evaluation of the same files.

    If those files were declared `before`, what has been seen of them since is newer, and stays.
    """

    def unstarted(snapshot: Snapshot) -> dict[str, str]:
        served = tuple(tool for tool in snapshot.tools if tool.name not in own)
        return replace(snapshot, wire={}, tools=served).parts

    if not declared.declaration.is_on_the_wire:
        return declared
    own = {name for name, rule in declared.declaration.tools.items() if rule.source is None}
    files = unstarted(declared)
    was_started = before is not None and bool(before.wire) and unstarted(before) == files
    for each, is_later in agents.evaluated(db, declared.declaration.name, _EVALUATIONS_SEARCHED):
        if each.wire and unstarted(each) == files and (is_later or not was_started):
            return replace(declared, wire=each.wire, tools=each.tools)
    return declared


def _follow(db: Connection, stored: Snapshot, found: Snapshot) -> None:
    name = stored.declaration.name
    if agents.snapshot_id(db, name) == stored.id:
        changed = changed_parts(stored.parts, found.parts)
        audit.record(db, "tenure", "agent.changed", name, changed=changed)
        install(db, found)


def _refuse_other_servers(stored: Snapshot, servers: dict[str, str], *, goes_on: bool) -> None:
    declared = stored.declaration
    name, advisers = declared.name, variables_for(declared.model_specs[1:])
    for variable in changed_parts(stored.servers, servers):
        # An entry may have no use for a variable. Any other model would go to the wrong server.
        is_missing = not is_set(variable) and (variable in advisers or not declared.entry)
        if goes_on or is_missing:
            how = "names another server" if is_set(variable) else "is not set"
            raise BadInput(
                f"{variable} {how} here, so this is not the version of {name} that last ran",
                next=f"set {variable} as it was, or declare {name} again from here",
            )


def install(db: Connection, snapshot: Snapshot) -> None:
    """Make this the declared version. Each agent that delegates to it is a new version too."""
    name = snapshot.declaration.name
    before = agents.find(db, name)
    is_new = before is None or before.fingerprint != snapshot.fingerprint
    with watching_levels(db, [name]):
        if before is None or is_new:
            evidence.mark_declared(db, name, snapshot.fingerprint)
            end_grant(db, name, NEW_VERSION)
        elif snapshot.declaration.trust_other_clients > before.declaration.trust_other_clients:
            end_grant(db, name, "it was not given for other clients, which are now trusted")
        agents.declare(db, snapshot)
    if is_new:
        declared_versions.add(db, snapshot)
    for above in delegating_to(db, name):
        renewed = replace(above, delegates=delegates_of(db, above.declaration))
        kept = [tool for tool in above.tools if tool.name in above.declaration.tools]
        install(db, replace(renewed, tools=(*kept, *own_tools(renewed))))


def delegates_of(db: Connection, declaration: Declaration) -> dict[str, Delegate]:
    _check_chains(db, _longest_chain_to(db, declaration.name), declaration)
    found = {name: agents.get(db, name) for name in declaration.delegates}
    return {
        name: Delegate(each.fingerprint, each.declaration.description)
        for name, each in found.items()
    }


def delegating_to(db: Connection, name: str) -> list[Snapshot]:
    declared = (agents.get(db, other) for other in agents.names(db))
    return [each for each in declared if name in each.delegates]


def _longest_chain_to(db: Connection, name: str) -> list[str]:
    chains = (_longest_chain_to(db, each.declaration.name) for each in delegating_to(db, name))
    return [*max(chains, key=len, default=[]), name]


def _check_chains(db: Connection, chain: list[str], last: Declaration) -> None:
    for name in last.delegates:
        longer = [*chain, name]
        if name in chain:
            raise BadInput(f"delegation would go round in a circle: {' > '.join(longer)}")
        if len(chain) > DEEPEST:
            raise BadInput(
                f"delegation may go {DEEPEST} deep, and this is deeper: {' > '.join(longer)}"
            )
        _check_chains(db, longer, agents.get(db, name).declaration)
