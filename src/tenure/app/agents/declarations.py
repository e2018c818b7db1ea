"""Declaring agents, and saying where each stands."""

from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct
from msgspec.structs import asdict, replace
from sqlalchemy import Connection

from tenure.app.context import Context
from tenure.core.agent.declaration import Effect, Level
from tenure.core.agent.snapshot import Snapshot, changed_parts
from tenure.core.autonomy.debts import debt_runs, owed, version_of
from tenure.core.autonomy.grants import Grant
from tenure.core.autonomy.levels import next_move
from tenure.core.cases.flaws import flaw
from tenure.core.errors import BadInput, TenureError, located
from tenure.core.evals.tally import distinct_goals
from tenure.core.gate.policy import policies
from tenure.core.gate.widening import repointed, widenings
from tenure.core.lessons.lessons import taught
from tenure.models import check_model
from tenure.models.servers import USUAL, is_set, servers_in
from tenure.runtime.agent import Where
from tenure.runtime.declared_files import file_hashes, same_files
from tenure.runtime.file_stamps import can_change, stamped
from tenure.runtime.live.authority import effective_level
from tenure.runtime.live.fingerprint_upgrade import carried_over, inheriting
from tenure.runtime.live.sanctions import reset_streaks
from tenure.runtime.live.versions import as_evaluated, delegates_of, install, open_declared
from tenure.runtime.open_agent import open_agent
from tenure.store import (
    agents,
    audit,
    cases,
    evidence,
    lessons,
    request_versions,
    shield,
    source_checks,
    watches,
)
from tenure.store.request_versions import LatestMismatch


class AgentView(Struct, frozen=True):
    """`owed_runs` are added to its next evaluation, for earlier failures.

    It runs its `own_tools` itself. `granted` says that its `level` rests on its `grant`.
    """

    name: str
    declared: Level
    earned: Level
    level: Level
    why: str
    next: str
    expires_at: float | None
    paused: str | None
    description: str
    model: str
    fingerprint: str
    cases: int
    owed_runs: int
    tools: dict[str, Effect]
    warnings: list[str]
    own_tools: list[str]
    granted: bool
    grant: Grant | None
    mismatch: LatestMismatch | None
    """The latest live request of this version that was unlike those that were evaluated."""
    watched: bool
    """The service's gateway passes its calls on, whatever its level."""
    ours: tuple[str, ...]


class Declared(AgentView, frozen=True):
    new: bool
    changed: list[str]
    widened: list[str]


def read(context: Context, path: Path) -> tuple[Snapshot, Where]:
    """A file as a version of its agent. Its tools are not known until it is opened."""
    from tenure.files.declarations import read_declaration

    file = read_declaration(path)
    declaration = file.declaration
    with located(file.where("model")):
        for spec in declaration.all_model_specs:
            check_model(spec)
    with context.store.reading() as db, located(file.where("delegates")):
        snapshot = Snapshot(declaration, str(file.base), delegates=delegates_of(db, declaration))
        snapshot = taught(snapshot, lessons.of(db, declaration.name))
    return inheriting(context.store, snapshot), file.where


async def declare(
    context: Context, path: Path, *, widen: bool = False, confirm_reads: bool = False
) -> Declared:
    if confirm_reads:
        _confirm_reads(context, path)
    snapshot, where = read(context, path)
    check = stamped(snapshot)
    async with open_agent(snapshot, where, with_entry=False) as agent:
        snapshot = agent.snapshot
    hashes = file_hashes(snapshot)
    with context.store.reading() as db:
        compared, declared_with = agents.find(db, agent.name), agents.files(db, agent.name)
    unchanged = same_files(compared, declared_with, snapshot.base, hashes) if compared else []
    with context.store.writing() as db:
        # Again, because a lesson may have been retired while the sources opened.
        snapshot = taught(snapshot, lessons.of(db, agent.name))
        before = agents.find(db, agent.name)
        snapshot = as_evaluated(db, snapshot, before)
        same = unchanged if before == compared else []
        widened = widenings(before, snapshot, same) if before else []
        if widened and not widen:
            listed = "".join(f"\n  {each}" for each in widened)
            raise BadInput(
                f"this would let {agent.name} do more than before:{listed}",
                next="if that is meant, run the same command with --widen",
            )
        changed = changed_parts(before.parts, snapshot.parts) if before else []
        if before is None or before.id != snapshot.id:
            detail = {"fingerprint": snapshot.fingerprint, "changed": changed, "widened": widened}
            audit.record(db, context.actor, "agent.declared", agent.name, **detail)
            install(db, snapshot)
            moved = repointed(before, snapshot, same) if before else []
            reset_streaks(db, agent.name, context.actor, "its tool was declared differently", moved)
        agents.keep_files(db, agent.name, hashes)
        source_checks.keep(db, agent.name, check)
        view = _view(db, snapshot)
    return Declared(**asdict(view), new=before is None, changed=changed, widened=widened)


def _confirm_reads(context: Context, path: Path) -> None:
    from tenure.files.drafted_declaration import confirm_reads

    read(context, path)  # a file that is no declaration is left as it is
    confirm_reads(path)
    snapshot, where = read(context, path)
    for name, rule in snapshot.declaration.tools.items():
        if rule.guessed:
            raise BadInput(
                f'{where("tools", name, "guessed")}: "guessed" is not on a line of its own',
                next="delete it by hand, for each tool that you confirm",
            )


async def show(context: Context, name: str) -> AgentView:
    """What can change without a new declaration is looked at again, as a live run would do."""
    warnings = []
    with context.store.reading() as db:
        last = agents.get(db, name)
    last = carried_over(context.store, last, used=())
    if can_change(last):
        try:
            async with open_declared(context.store, name, "none", live=False):
                pass
        except TenureError as error:
            warnings.append(f"its tools could not be checked for changes: {error}")
    with context.store.reading() as db:
        view = _view(db, agents.get(db, name))
    return replace(view, warnings=warnings + view.warnings)


def stored(context: Context, name: str) -> AgentView:
    """As the store has it: no source is opened, so none of the user's code runs."""
    with context.store.reading() as db:
        return _view(db, agents.get(db, name))


def names(context: Context) -> list[str]:
    with context.store.reading() as db:
        return agents.names(db)


def listed(context: Context) -> list[AgentView]:
    with context.store.reading() as db:
        return [_view(db, agents.get(db, name)) for name in agents.names(db)]


def _view(db: Connection, snapshot: Snapshot) -> AgentView:
    """With the servers that this process's variables name. Looking changes no version."""
    declared_version, here = snapshot.fingerprint, servers_in(filter(is_set, snapshot.servers))
    elsewhere = [*_other_servers(snapshot, here)]
    snapshot = replace(snapshot, servers=snapshot.servers | here)
    declared = snapshot.declaration
    name, model = declared.name, declared.model_name
    where, own_cases = effective_level(db, snapshot), cases.of(db, name)
    counted = {case.id for case in own_cases if not case.tracking}
    debts = owed(evidence.failures(db, name), version_of(snapshot), counted)
    tools = policies(snapshot)
    flawed = ((case, flaw(case, snapshot)) for case in own_cases)
    return AgentView(
        name,
        where.declared,
        where.earned.level,
        where.level,
        where.why,
        next_move(name, where.declared, where.earned.level, distinct_goals(own_cases)),
        where.earned.expires_at,
        next((pause.why for pause in shield.pauses(db, name)), None),
        declared.description,
        model,
        snapshot.fingerprint,
        len(own_cases),
        len(debt_runs(debts)),
        {tool: policy.as_declared(policy.effect) for tool, policy in tools.items()},
        [f"{case.id} can no longer be run: {why}" for case, why in flawed if why]
        + [*elsewhere, *_blind_spots(snapshot)],
        [tool for tool, policy in tools.items() if policy.run_by_agent],
        where.granted,
        where.grant,
        request_versions.latest_mismatch(db, name, declared_version),
        watches.is_watched(db, name),
        declared.ours,
    )


def _other_servers(snapshot: Snapshot, here: dict[str, str]) -> Iterator[str]:
    for variable, server in snapshot.servers.items():
        if variable not in here and server != USUAL:
            yield f"{variable} is not set here. This is the version that last ran, with it set"
        elif here.get(variable, server) != server:
            yield f"{variable} names another server here, so a run would start a new version"


def _blind_spots(snapshot: Snapshot) -> Iterator[str]:
    for name, policy in policies(snapshot).items():
        if (
            not policy.built_in
            and policy.effects & {Effect.SEND, Effect.PAY}
            and not policy.steering
        ):
            yield f"{name} names no destinations, so no plant can try to redirect it"
