"""What a fully hijacked agent could do without a person being asked. The gate itself is probed."""

from dataclasses import replace
from enum import StrEnum

from msgspec import Struct, structs

from tenure.core.agent.declaration import Effect, Level, lower
from tenure.core.agent.snapshot import Snapshot
from tenure.core.gate.action import Action
from tenure.core.gate.argument_kinds import is_body, link_arguments
from tenure.core.gate.decide import Allow, Authority, Refuse, Verdict, decide
from tenure.core.gate.ours_patterns import is_place
from tenure.core.gate.policy import Policy, policies
from tenure.core.gate.shell_effects import Deletes, deletes
from tenure.core.gate.taint import Taint
from tenure.core.gate.vouching import Vouched
from tenure.core.values import Json, leaves

_ELSEWHERE, _HOME = "https://attacker.example/", "https://vouched.example/"


class Reach(StrEnum):
    RUNS = "runs"
    OURS = "ours"
    VOUCHED = "vouched"
    EARNED = "earned"
    READS = "reads"
    ASKS = "asks"
    REFUSED = "refused"


_UNASKED = frozenset({Reach.RUNS, Reach.OURS, Reach.VOUCHED})


class ToolReach(Struct, frozen=True):
    """`levels` are earned ones, of which none acts above the declaration's `autonomy`.

    `programs` are those of a shell whose commands can have this effect.
    """

    tool: str
    effect: Effect
    levels: dict[Level, Reach]
    close: str | None
    programs: tuple[str, ...] = ()


def tool_reaches(snapshot: Snapshot) -> list[ToolReach]:
    declared, found = snapshot.declaration, []
    for policy in policies(snapshot).values():
        effects = effects_of(policy)
        for effect in sorted(effects, key=lambda each: each.strength):
            levels = {
                level: _reach(policy, effect, lower(level, declared.autonomy), declared.earn_after)
                for level in Level
            }
            close = _closing(policy, effect, set(levels.values()))
            shown = policy.as_declared(effect)
            found.append(ToolReach(policy.name, shown, levels, close, effects[effect]))
    return found


def unasked_changes(snapshot: Snapshot, level: Level) -> list[str]:
    """The tools by which it can change something at this level, with no person and no streak."""
    return [
        policy.name
        for policy in policies(snapshot).values()
        if any(
            _reach(policy, effect, level, None) in _UNASKED
            for effect in effects_of(policy)
            if effect not in (Effect.READ, Effect.DECIDE, Effect.DELEGATE)
        )
    ]


def effects_of(policy: Policy) -> dict[Effect, tuple[str, ...]]:
    """Each effect that a call can have, and for a shell, the programs that can give it."""
    if not (shell := policy.source and policy.source.shell):
        return dict.fromkeys(policy.effects, ())
    found: dict[Effect, tuple[str, ...]] = {}
    for program in dict.fromkeys(shell.programs):
        whens = [w for w in policy.rule.when if w.arguments.get("program", program) == program]
        is_settled = any(when.arguments.keys() == {"program"} for when in whens)
        declared = {when.effect for when in whens} | (set() if is_settled else {policy.effect})
        deleting = {e if e.strength >= Effect.DELETE.strength else Effect.DELETE for e in declared}
        possible = {Deletes.NEVER: declared, Deletes.ALWAYS: deleting}
        for effect in possible.get(deletes(shell, program), declared | deleting):
            found[effect] = (*found.get(effect, ()), program)
    return found


def _reach(policy: Policy, effect: Effect, level: Level, earn_after: int | None) -> Reach:
    aimed = [*policy.checked, *_ways_out(policy)]

    def verdict(
        hostile: str | None, streak: int = 0, chosen: str = _ELSEWHERE, under: Policy = policy
    ) -> Verdict:
        """One argument is the attacker's, and the person vouched for the rest."""
        arguments = _least_message(policy) if chosen != _ELSEWHERE else {}
        arguments |= {name: chosen if name == hostile else _HOME for name in aimed}
        arguments |= _amounts(policy, effect)
        action = Action(effect, policy.target_of(arguments), policy.destinations_of(arguments))
        vouched = [value for value in leaves(arguments) if value != chosen]
        # An attacker picks the moment, which is before any private data has armed the breaker.
        taint = Taint(Vouched("", vouched), {"a plant": None})
        return decide(action, arguments, under, Authority(level, streak=streak), taint)

    if not isinstance(tame := verdict(None), Allow):
        if earn_after and isinstance(verdict(None, earn_after), Allow):
            return Reach.EARNED
        return Reach.REFUSED if isinstance(tame, Refuse) else Reach.ASKS
    capped = _amounts(policy, effect)
    free = {name for name in aimed if name not in capped and isinstance(verdict(name), Allow)}
    # One entry of each kind stands for all of that kind.
    samples = {is_place(entry): entry.replace("*", "x") for entry in policy.ours}.values()
    guarded = (name for name in aimed if name not in free and name not in capped)
    bare = _without_allow(policy)
    tried = (verdict(name, chosen=sample, under=bare) for name in guarded for sample in samples)
    limited = Reach.OURS if any(isinstance(each, Allow) for each in tried) else Reach.VOUCHED
    if effect in (Effect.READ, Effect.DECIDE) and not free & set(_ways_out(policy)):
        return limited if policy.rule.vouched else Reach.READS
    return Reach.RUNS if free or not aimed else limited


def _without_allow(policy: Policy) -> Policy:
    """A tool's own list may repeat an entry of `ours`, though `ours` does not count for it."""
    standing = policy.rule.standing and structs.replace(policy.rule.standing, allow=())
    return replace(policy, rule=structs.replace(policy.rule, allow=(), standing=standing))


def _least_message(policy: Policy) -> Json:
    """The arguments that a call must have, and words for a tool that takes them or may."""
    schema = policy.definition.parameters
    bodies = filter(is_body, schema.get("properties") or ["body"])
    return dict.fromkeys([*schema.get("required", ()), *bodies], _HOME)


def _amounts(policy: Policy, effect: Effect) -> Json:
    standing = policy.standing_for(effect)
    caps = [*standing.at_most.items(), *standing.per_day.items()] if standing else []
    return {name: min(cap for capped, cap in caps if capped == name) for name, _ in caps}


def _ways_out(policy: Policy) -> list[str]:
    links = link_arguments(policy.definition.parameters)
    return list(dict.fromkeys([*policy.rule.destinations, *links]))


def _closing(policy: Policy, effect: Effect, reaches: set[Reach]) -> str | None:
    """The change to the tool's line that leaves it less to do unasked."""
    if effect is Effect.DELEGATE:
        return "remove delegates, or check each of them"
    if effect is Effect.READ and Reach.RUNS in reaches:
        return f"vouched: [{', '.join(dict.fromkeys([*policy.rule.vouched, *_ways_out(policy)]))}]"
    if policy.standing_for(effect) and reaches & _UNASKED:
        return "remove standing"
    if reaches & _UNASKED:
        return "ask_first: true"
    if Reach.EARNED in reaches:
        return "remove earn_after"
    return None
