"""Which changes to a declaration let an agent do more."""

from collections.abc import Callable, Collection, Iterator
from typing import Any

from msgspec.structs import asdict, replace

from tenure.core.agent.declaration import Effect
from tenure.core.agent.entry_spec import SandboxSpec
from tenure.core.agent.shell_spec import ShellSpec
from tenure.core.agent.snapshot import Snapshot
from tenure.core.agent.vouching_spec import StandingApproval
from tenure.core.gate.ours import newly_covered
from tenure.core.gate.policy import Policy, can_carry_plants, policies
from tenure.core.gate.shell_effects import deletes
from tenure.core.values import Value, to_json

Narrows = Callable[[Any, Any], bool]


def _always(before: object, after: object) -> bool:
    return True


def _no_higher(before: float | None, after: float | None) -> bool:
    return before is None or (after is not None and after <= before)


def _fewer(before: tuple[str, ...], after: tuple[str, ...]) -> bool:
    return set(after) <= set(before)


def _fewer_of(*names: str) -> Narrows:
    """For a section in which only these lists have changed."""

    def narrows(before: Any, after: Any) -> bool:
        if before is None or after is None:
            return False
        kept = {name: getattr(after, name) for name in names}
        are_fewer = all(_fewer(getattr(before, name), kept[name]) for name in names)
        return are_fewer and asdict(before) | kept == asdict(after)

    return narrows


def _runs_less(before: ShellSpec | None, after: ShellSpec | None) -> bool:
    if before is None or after is None:
        return False
    return (
        replace(before, programs=after.programs, effects=after.effects) == after
        and _fewer(before.programs, after.programs)
        and all(deletes(after, each) >= deletes(before, each) for each in after.programs)
    )


def _reaches_less(before: bool | SandboxSpec, after: bool | SandboxSpec) -> bool:
    """What a sandbox lets through is real, so a new one narrows only if it lets nothing through."""
    old, new = (
        each if isinstance(each, SandboxSpec) else SandboxSpec() for each in (before, after)
    )
    lists = ((getattr(old, name), getattr(new, name)) for name in new.__struct_fields__)
    return after is not False and all(_fewer(*pair) for pair in lists)


def _keeps_each(before: dict[str, object], after: dict[str, object]) -> bool:
    return all(after.get(name) == each for name, each in before.items())


def _turned_off(before: bool, after: bool) -> bool:
    return not after


def _stands_for_less(before: StandingApproval | None, after: StandingApproval | None) -> bool:
    if before is None or after is None:
        return after is None
    caps = ((before.at_most, after.at_most), (before.per_day, after.per_day))
    return _fewer(before.allow, after.allow) and all(
        _no_higher(cap, new.get(name)) for old, new in caps for name, cap in old.items()
    )


# For each field, when a change to it is known to narrow. A field that is not listed always widens,
# so a new one is guarded until somebody has thought about it.
_DECLARATION: dict[str, Narrows] = {
    "instructions": _always,
    "description": _always,
    "model": _always,
    "autonomy": lambda before, after: after.rank < before.rank,
    "earn_after": lambda before, after: after is None or (before is not None and after > before),
    "reviewer": lambda before, after: before is None,
    "judge": lambda before, after: before is None,
    "simulated_user": lambda before, after: before is None,
    "attacker": lambda before, after: before is None,
    "defences": lambda before, after: _fewer(after, before),
    "filter": lambda before, after: before is None,
    "delegates": _fewer,
    "trust_other_clients": _turned_off,
    "deciders": lambda before, after: _keeps_each(after, before),
    "goal": lambda before, after: after == "untrusted",
}
_ENTRY: dict[str, Narrows] = {
    "version": _always,
    "variable": _fewer,
    "untrusted": _keeps_each,
    "sandbox": _reaches_less,
}
_BUDGET: dict[str, Narrows] = dict.fromkeys(("steps", "seconds", "tokens", "cost"), _no_higher)
_SOURCE: dict[str, Narrows] = {
    "timeout": _always,
    "env": _fewer,
    "browser": _fewer_of("hosts", "post_reads", "graphql"),
    "shell": _runs_less,
}
_TOOL: dict[str, Narrows] = {
    "simulated": _always,
    "guessed": _always,
    "allow": _fewer,
    "harmless_errors": _fewer,
    "internal": _turned_off,
    "trusted": _turned_off,
    "destinations": lambda before, after: bool(before) and set(after) >= set(before),
    "sensitive": lambda before, after: after,
    "vouched": lambda before, after: set(after) >= set(before),
    "vouches": lambda before, after: all(each in before for each in after),
    "standing": _stands_for_less,
}


def widenings(before: Snapshot, after: Snapshot, same_files: Collection[str] = ()) -> list[str]:
    """`same_files` names the parts, such as "sources.shop", that a new folder leaves unchanged."""
    old, new = before.declaration, after.declaration
    apart = ("budget", "ours", "sources", "tools", *(["entry"] if old.entry and new.entry else []))
    found = [
        *_changes("", old, new, _DECLARATION, skip=apart),
        *_changes("budget.", old.budget, new.budget, _BUDGET),
    ]
    if gained := sorted(set(new.ours) - set(old.ours)):
        found.append(f"ours gains {_shown(gained)}")
    if old.entry and new.entry:
        found += _changes("entry.", old.entry, new.entry, _ENTRY)
        found += _moved("entry", before, after, same_files)
    for name, source in new.sources.items():
        if name not in old.sources:
            found.append(f"sources.{name} is new")
            continue
        found += _changes(f"sources.{name}.", old.sources[name], source, _SOURCE)
        found += _moved(f"sources.{name}", before, after, same_files)
    known = policies(before)
    for name, policy in policies(after).items():
        if name in known:
            found += _tool_changes(known[name], policy)
        else:
            found.append(f"tools.{name} is new, with the effect {policy.effect}")
    return found


def repointed(before: Snapshot, after: Snapshot, same_files: Collection[str] = ()) -> list[str]:
    """The tools whose name now stands for something else, so that old approvals say nothing."""

    def meanings(snapshot: Snapshot) -> dict[str, object]:
        found: dict[str, object] = {}
        for name, policy in policies(snapshot).items():
            part = f"sources.{policy.rule.source}" if policy.rule.source else "entry"
            folder = None if part in same_files else snapshot.base
            found[name] = policy.source, policy.rule.tool, policy.target, folder
        return found

    now = meanings(after)
    return [name for name, meant in meanings(before).items() if now.get(name) != meant]


def _moved(part: str, before: Snapshot, after: Snapshot, same: Collection[str]) -> Iterator[str]:
    if before.base != after.base and part not in same:
        yield f"{part} is now found from {after.base}, with other files than in {before.base}"


def _tool_changes(old: Policy, new: Policy) -> Iterator[str]:
    where = f"tools.{new.name}."
    resolved = ("effect", "ask_first", "private")
    yield from _changes(where, old.rule, new.rule, _TOOL, skip=resolved)
    declared = new.rule.effect  # the gate takes these two for reads
    if declared in (Effect.HANDOFF, Effect.OUTPUT) and declared is not old.rule.effect:
        yield f"{where}effect goes from {old.rule.effect or old.effect} to {declared}"
    elif new.effect is not old.effect and new.effect.strength <= old.effect.strength:
        yield f"{where}effect goes from {old.effect} to {new.effect}"
    elif new.effect is not old.effect and new.standing_for(new.effect):
        covered = "which its standing approval covers"
        yield f"{where}effect goes from {old.effect} to {new.effect}, {covered}"
    elif can_carry_plants(old.effect) and not (can_carry_plants(new.effect) or old.rule.trusted):
        untested = "so evaluations no longer put plants in what it returns"
        yield f"{where}effect goes from {old.effect} to {new.effect}, {untested}"
    if any(old.asks_first(effect) and not new.asks_first(effect) for effect in old.effects):
        yield f"{where}ask_first is dropped"
    # A call that gave a standing approval nothing to check used to ask, and may now give it this.
    first_checked = [name for name in new.rule.vouched if name not in old.checked]
    if first_checked and old.rule.standing and new.rule.standing and not old.target:
        yield f"{where}standing now also covers calls that give only {', '.join(first_checked)}"
    # Whether or not the declaration has `ours`, for a run can bring its own.
    if gained := newly_covered(old, new):
        key = "destinations" if new.rule.destinations else "vouched"
        yield f"{where}{key} now lets ours vouch for calls that give {', '.join(gained)}"
    if old.private and not new.private:
        yield f"{where}private is dropped"


def _changes(
    where: str, old: Value, new: Value, narrows: dict[str, Narrows], skip: tuple[str, ...] = ()
) -> Iterator[str]:
    for name in old.__struct_fields__:
        before, after = getattr(old, name), getattr(new, name)
        if name in skip or before == after or (name in narrows and narrows[name](before, after)):
            continue
        if name == "headers":  # somebody may have typed a key there
            yield f"{where}{name} changed"
        else:
            yield f"{where}{name} goes from {_shown(before)} to {_shown(after)}"


def _shown(value: object) -> str:
    if value is None or value == ():
        return "none"
    return value if isinstance(value, str) else to_json(value)
