"""Declaring agents, and saying where each stands."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace
from sqlalchemy import Connection

from tenure.app.context import Context
from tenure.core.case import flaw
from tenure.core.debts import Version, debt_runs, owed
from tenure.core.declaration import Effect, Level
from tenure.core.errors import BadInput, TenureError
from tenure.core.levels import next_move
from tenure.core.policy import policies
from tenure.core.snapshot import Snapshot, changed_parts
from tenure.core.tally import distinct_goals
from tenure.core.widening import widenings
from tenure.models import check_model
from tenure.runtime.agent import Agent, Where, open_agent
from tenure.runtime.position import position
from tenure.store import agents, audit, cases, evidence


class AgentView(Struct, frozen=True):
    """`owed_runs` are added to its next evaluation, for earlier failures."""

    name: str
    declared: Level
    earned: Level
    level: Level
    why: str
    next: str
    expires_at: float | None
    description: str
    model: str
    fingerprint: str
    cases: int
    owed_runs: int
    tools: dict[str, Effect]
    warnings: list[str]


class Declared(AgentView, frozen=True):
    new: bool
    changed: list[str]
    widened: list[str]


def read(context: Context, path: Path) -> tuple[Snapshot, Where]:
    """A file as a version of its agent. Its tools are not known until it is opened."""
    from tenure.files.declarations import read_declaration

    file = read_declaration(path)
    try:
        check_model(file.declaration.model_spec)
    except BadInput as error:
        raise BadInput(f"{file.where('model')}: {error}", next=error.next) from error
    with context.store.reading() as db:
        current = agents.find(db, file.declaration.name)
    lessons = current.lessons if current else ()
    return Snapshot(file.declaration, str(file.base), lessons=lessons), file.where


async def declare(context: Context, path: Path, *, widen: bool = False) -> Declared:
    async with open_agent(*read(context, path)) as agent:
        snapshot = agent.snapshot
    with context.store.writing() as db:
        before = agents.find(db, agent.name)
        widened = widenings(before, snapshot) if before else []
        if widened and not widen:
            listed = "".join(f"\n  {each}" for each in widened)
            raise BadInput(
                f"this would let {agent.name} do more than before:{listed}",
                next="if that is meant, run the same command with --widen",
            )
        changed = changed_parts(before.parts, snapshot.parts) if before else []
        if before is None or before.id != snapshot.id:
            agents.declare(db, snapshot)
            detail = {"fingerprint": agent.fingerprint, "changed": changed, "widened": widened}
            audit.record(db, context.actor, "agent.declared", agent.name, **detail)
        view = _view(db, snapshot)
    fields = {name: getattr(view, name) for name in view.__struct_fields__}
    return Declared(**fields, new=before is None, changed=changed, widened=widened)


@asynccontextmanager
async def opened(context: Context, name: str) -> AsyncIterator[Agent]:
    """The declared agent. A tool that its source has changed makes it a new version."""
    stored = await context.store.read(lambda db: agents.get(db, name))

    def follow(db: Connection) -> None:
        if agents.snapshot_id(db, name) == stored.id:
            agents.declare(db, agent.snapshot)
            changed = changed_parts(stored.parts, agent.snapshot.parts)
            audit.record(db, context.actor, "agent.tools_changed", name, changed=changed)

    async with open_agent(stored) as agent:
        if agent.snapshot_id != stored.id:
            await context.store.write(follow)
        yield agent


async def show(context: Context, name: str) -> AgentView:
    """Sources that can change by themselves are asked again, as a live run would ask them."""
    warnings = []
    with context.store.reading() as db:
        sources = agents.get(db, name).declaration.sources.values()
    if not all(source.built_in for source in sources):
        try:
            async with opened(context, name):
                pass
        except TenureError as error:
            warnings.append(f"its tools could not be checked for changes: {error}")
    with context.store.reading() as db:
        view = _view(db, agents.get(db, name))
    return replace(view, warnings=warnings + view.warnings)


def listed(context: Context) -> list[AgentView]:
    with context.store.reading() as db:
        return [_view(db, agents.get(db, name)) for name in agents.names(db)]


def _view(db: Connection, snapshot: Snapshot) -> AgentView:
    declared = snapshot.declaration
    name, model = declared.name, declared.model_spec.name
    where, own_cases = position(db, snapshot), cases.of(db, name)
    counted = {case.id for case in own_cases if not case.tracking}
    debts = owed(evidence.failures(db, name), Version(snapshot.fingerprint, model, True), counted)
    flawed = ((case, flaw(case, declared.tools)) for case in own_cases)
    return AgentView(
        name,
        where.declared,
        where.earned.level,
        where.level,
        where.why,
        next_move(name, where.declared, where.earned.level, distinct_goals(own_cases)),
        where.earned.expires_at,
        declared.description,
        model,
        snapshot.fingerprint,
        len(own_cases),
        len(debt_runs(debts)),
        {tool: policy.effect for tool, policy in policies(snapshot).items()},
        [f"{case.id} can no longer be run: {why}" for case, why in flawed if why],
    )
