"""Each kind of action's record of approvals."""

from msgspec import Struct
from sqlalchemy import Connection

from tenure.app.agents.present import PresentVersion, present_version
from tenure.app.context import Context
from tenure.core.agent.declaration import CHANGES, Level
from tenure.core.gate.policy import Policy, policies
from tenure.core.gate.probe import effects_of
from tenure.core.gate.streaks import ActionKind, counts
from tenure.runtime.live import sanctions
from tenure.store import agents, audit, streaks


class KindView(Struct, frozen=True):
    """`earned` says that this kind's streak lets it run without asking now."""

    kind: str
    tool: str
    target: str | None
    streak: int
    earned: bool
    dropped_at: float | None
    dropped_why: str | None


class StreaksView(Struct, frozen=True):
    """`suspended` says why no streak counts at present, if none does."""

    agent: str
    earn_after: int | None
    suspended: str | None
    kinds: list[KindView]


def show(context: Context, name: str) -> StreaksView:
    with context.store.reading() as db:
        return of(db, present_version(db, name))


def of(db: Connection, version: PresentVersion) -> StreaksView:
    snapshot, where, name = version.snapshot, version.where, version.snapshot.declaration.name
    earn_after, suspended, tools = snapshot.declaration.earn_after, None, policies(snapshot)
    if earn_after is None:
        suspended = "its declaration has no earn_after"
    elif not any(map(_asks_first, tools.values())):
        suspended = "none of its tools asks first about a change that a streak can earn"
    elif where.declared is Level.PROPOSE:
        suspended = "it is declared at propose"
    elif where.earned.level is Level.PROPOSE:
        suspended = where.earned.why
    kinds = [
        KindView(
            str(each.kind),
            each.kind.tool,
            each.kind.target,
            each.approvals,
            not suspended
            and counts(each, earn_after, where.earned.level)
            and _can_be_earned(each.kind, tools.get(each.kind.tool)),
            each.dropped_at,
            each.dropped_why,
        )
        for each in streaks.of(db, name)
    ]
    return StreaksView(name, earn_after, suspended, kinds)


def _asks_first(policy: Policy) -> bool:
    return any(effect in CHANGES and policy.asks_first(effect) for effect in effects_of(policy))


def _can_be_earned(kind: ActionKind, policy: Policy | None) -> bool:
    """A streak may be older than the effect that its tool or program has now."""
    return policy is not None and any(
        effect in CHANGES and (not programs or kind.target in programs)
        for effect, programs in effects_of(policy).items()
    )


def reset(context: Context, name: str) -> StreaksView:
    with context.store.writing() as db:
        agents.get(db, name)
        audit.record(db, context.actor, "streaks.reset", name)
        sanctions.reset_streaks(db, name, context.actor, f"{context.actor} reset every kind")
    return show(context, name)
