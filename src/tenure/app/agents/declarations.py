"""Declaring agents, and saying where each stands."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import asdict, replace
from sqlalchemy import Connection

from tenure.app.agents import streaks
from tenure.app.agents.present import PresentVersion, ToolsChecked, owed_by, present_version
from tenure.app.context import Context
from tenure.core.agent.declaration import Effect, Level
from tenure.core.agent.snapshot import Snapshot, changed_parts
from tenure.core.autonomy.debts import Owed
from tenure.core.autonomy.grants import NEW_VERSION, EndedGrant, Grant
from tenure.core.autonomy.next_step import NextStep, next_step
from tenure.core.cases.flaws import flaw
from tenure.core.cases.goals import distinct_goals
from tenure.core.errors import BadInput, TenureError, located
from tenure.core.gate.policy import policies
from tenure.core.gate.probe import unasked_changes
from tenure.core.gate.widening import repointed, widenings
from tenure.core.lessons.lessons import taught
from tenure.models import check_model
from tenure.runtime.agent import Where
from tenure.runtime.declared_files import file_hashes, same_files
from tenure.runtime.file_stamps import can_change, stamped
from tenure.runtime.live.fingerprint_upgrade import carried_over, inheriting
from tenure.runtime.live.sanctions import reset_streaks
from tenure.runtime.live.versions import as_evaluated, delegates_of, install, open_declared
from tenure.runtime.open_agent import open_agent
from tenure.runtime.secrets import Secrets
from tenure.store import (
    agents,
    audit,
    cases,
    grants,
    lessons,
    request_versions,
    shield,
    source_checks,
    watches,
)
from tenure.store.evidence import EVERY_AGENT
from tenure.store.request_versions import LatestMismatch

_probes: dict[str, tuple[tuple[str, Level], list[str]]] = {}
"""For each agent, the snapshot and level that were last probed, and what it can change unasked."""


class AgentView(Struct, frozen=True):
    """`owed_runs` are added to its next evaluation, for earlier failures.

    It runs its `own_tools` itself. `granted` says that its `level` rests on its `grant`.
    The level is `unsure` while an edit may have changed it.
    """

    name: str
    declared: Level
    earned: Level
    level: Level | Literal["unsure"]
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
    instructions: str
    """With the lessons that it has adopted."""
    next_step: NextStep
    owed: Owed | None
    tools_checked: ToolsChecked | None
    """None if its tools are all built in, so that only a declaration changes it."""
    unasked: list[str]
    """The tools by which it can now change something with nobody asked."""
    ended_grant: EndedGrant | None
    """Its latest grant, if that no longer holds."""

    @property
    def doubt(self) -> str | None:
        """Why its next run may be at another level."""
        return self.tools_checked.doubt if self.tools_checked else None

    @property
    def last_known_level(self) -> Level:
        return self.tools_checked.level if self.tools_checked else Level(self.level)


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
        agents.keep_files(db, agent.name, hashes, str(Path(snapshot.base, path.name)))
        source_checks.keep(db, agent.name, check)
        view = _view(db, agent.name)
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
    try:
        await check_tools(context, name)
    except TenureError as error:
        warnings.append(f"its tools could not be checked for changes: {error}")
    view = stored(context, name)
    if warnings and view.next_step.kind == "check":
        what = "mend what keeps its tools from being checked, and check them again"
        view = replace(view, next_step=replace(view.next_step, what=what))
    return replace(view, warnings=warnings + view.warnings)


async def check_tools(context: Context, name: str) -> None:
    """Open its sources. If they have changed a tool, that makes it a new version."""
    with context.store.reading() as db:
        last = agents.get(db, name)
    if can_change(carried_over(context.store, last, used=())):
        async with open_declared(context.store, name, "none", live=False):
            pass


def stored(context: Context, name: str) -> AgentView:
    """No source is opened, so none of the user's code runs."""
    with context.store.reading() as db:
        return _view(db, name)


def names(context: Context) -> list[str]:
    with context.store.reading() as db:
        return agents.names(db)


def listed(context: Context) -> list[AgentView]:
    with context.store.reading() as db:
        return [_view(db, name) for name in agents.names(db)]


def _view(db: Connection, name: str) -> AgentView:
    version = present_version(db, name)
    snapshot, where, checked = version.snapshot, version.where, version.checked
    declared, tools, own_cases = snapshot.declaration, policies(snapshot), cases.of(db, name)
    debts, pauses = owed_by(db, snapshot, own_cases), shield.pauses(db, name)
    flaws = ((case, flaw(case, snapshot)) for case in own_cases)
    broken = [f"{case.name} can no longer be run: {why}" for case, why in flaws if why]
    doubt = checked.doubt if checked else None
    step = next_step(
        name,
        where.declared,
        where.earned.level,
        distinct_goals(own_cases),
        paused=next(("--all" if each.agent == EVERY_AGENT else name for each in pauses), None),
        unchecked=bool(doubt),
        broken_cases=len(broken),
        owed=debts,
    )
    return AgentView(
        name,
        where.declared,
        where.earned.level,
        "unsure" if doubt else where.level,
        doubt or where.why,
        step.command,
        where.earned.expires_at,
        next((pause.why for pause in pauses), None),
        declared.description,
        declared.model_name,
        snapshot.fingerprint,
        len(own_cases),
        debts.runs if debts else 0,
        {tool: policy.as_declared(policy.effect) for tool, policy in tools.items()},
        [*broken, *version.warnings, *_blind_spots(snapshot)],
        [tool for tool, policy in tools.items() if policy.run_by_agent],
        where.granted,
        where.grant,
        request_versions.latest_mismatch(db, name, version.declared.fingerprint),
        watches.is_watched(db, name),
        declared.ours,
        Secrets(declared).mask(snapshot.system_prompt.strip()),
        step,
        debts,
        checked,
        [] if pauses else _unasked(db, version),
        None if where.grant else _ended_grant(db, name),
    )


def _unasked(db: Connection, version: PresentVersion) -> list[str]:
    kinds = streaks.of(db, version).kinds if version.snapshot.declaration.earn_after else ()
    by_streak = (kind.tool for kind in kinds if kind.earned)
    return [*dict.fromkeys([*_probed(version), *by_streak])]


def _probed(version: PresentVersion) -> list[str]:
    """Probing the gate with every tool of every agent takes too long to do for every page."""
    name, key = version.declared.declaration.name, (version.declared.id, version.where.level)
    if (known := _probes.get(name)) is None or known[0] != key:
        known = _probes[name] = key, unasked_changes(version.declared, version.where.level)
    return known[1]


def _ended_grant(db: Connection, name: str) -> EndedGrant | None:
    """Of an agent that has none in force. One that is still stored is ended by its next run."""
    if grant := grants.of(db, name):
        now = time.time()
        return EndedGrant(grant, min(now, grant.expires_at), grant.why_over(now) or NEW_VERSION)
    return grants.last_ended(db, name)


def _blind_spots(snapshot: Snapshot) -> Iterator[str]:
    for name, policy in policies(snapshot).items():
        if (
            not policy.built_in
            and policy.effects & {Effect.SEND, Effect.PAY}
            and not policy.steering
        ):
            yield f"{name} names no destinations, so no plant can try to redirect it"
