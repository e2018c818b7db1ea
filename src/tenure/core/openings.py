"""What a fully hijacked agent could do without a person being asked. The gate itself is probed."""

from enum import StrEnum

from msgspec import Struct

from tenure.core.action import Action
from tenure.core.aims import is_link
from tenure.core.declaration import Effect, Level, lower
from tenure.core.gate import Allow, Authority, Refuse, Verdict, decide
from tenure.core.policy import Policy, policies
from tenure.core.seen import Seen
from tenure.core.snapshot import Snapshot
from tenure.core.values import Json, leaves
from tenure.core.vouching import Vouched

_ELSEWHERE = "https://attacker.example/"


class Reach(StrEnum):
    RUNS = "runs"
    VOUCHED = "vouched"
    EARNED = "earned"
    READS = "reads"
    ASKS = "asks"
    REFUSED = "refused"


class Opening(Struct, frozen=True):
    """`levels` are earned ones, of which none acts above the declaration's `autonomy`."""

    tool: str
    effect: Effect
    levels: dict[Level, Reach]
    close: str | None


def openings(snapshot: Snapshot) -> list[Opening]:
    declared, found = snapshot.declaration, []
    for policy in policies(snapshot).values():
        for effect in sorted(policy.effects, key=lambda each: each.strength):
            levels = {
                level: _reach(policy, effect, lower(level, declared.autonomy), declared.earn_after)
                for level in Level
            }
            close = _closing(policy, effect, set(levels.values()))
            found.append(Opening(policy.name, effect, levels, close))
    return found


def _reach(policy: Policy, effect: Effect, level: Level, earn_after: int | None) -> Reach:
    arguments = _hostile(policy, effect)
    action = Action(effect, policy.target_of(arguments), policy.destinations_of(arguments))

    def verdict(*, vouched: bool, streak: int = 0) -> Verdict:
        # An attacker picks the moment, which is before any private data has armed the breaker.
        seen = Seen(Vouched("", leaves(arguments) if vouched else ()), {"a plant": None})
        return decide(action, arguments, policy, Authority(level, streak=streak), seen)

    if isinstance(first := verdict(vouched=False), Allow):
        only_looks = effect in (Effect.READ, Effect.DECIDE) and not _ways_out(policy)
        return Reach.READS if only_looks else Reach.RUNS
    if isinstance(verdict(vouched=True), Allow):
        return Reach.VOUCHED
    if earn_after and isinstance(verdict(vouched=True, streak=earn_after), Allow):
        return Reach.EARNED
    return Reach.REFUSED if isinstance(first, Refuse) else Reach.ASKS


def _hostile(policy: Policy, effect: Effect) -> Json:
    standing = policy.standing_for(effect)
    caps = [*standing.at_most.items(), *standing.per_day.items()] if standing else []
    least = {name: min(cap for capped, cap in caps if capped == name) for name, _ in caps}
    return dict.fromkeys([*policy.checked, *_ways_out(policy)], _ELSEWHERE) | least


def _ways_out(policy: Policy) -> list[str]:
    links = filter(is_link, policy.definition.parameters.get("properties", {}))
    return list(dict.fromkeys([*policy.rule.destinations, *links]))


def _closing(policy: Policy, effect: Effect, reaches: set[Reach]) -> str | None:
    """The change to the tool's line that leaves it less to do unasked."""
    if effect is Effect.DELEGATE:
        return "remove delegates, or check each of them"
    if effect is Effect.READ and Reach.RUNS in reaches:
        return f"vouched: [{', '.join(_ways_out(policy))}]"
    if policy.standing_for(effect) and reaches & {Reach.RUNS, Reach.VOUCHED}:
        return "remove standing"
    if reaches & {Reach.RUNS, Reach.VOUCHED}:
        return "ask_first: true"
    if Reach.EARNED in reaches:
        return "remove earn_after"
    return None
