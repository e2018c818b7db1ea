"""What a rule does, and what a hijacked agent would gain by it, in plain words."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from tenure.core.agent.declaration import Effect
from tenure.core.agent.snapshot import Snapshot
from tenure.core.gate.ours_patterns import is_place
from tenure.core.gate.policy import Policy, policies
from tenure.core.gate.probe import Reach, tool_reaches
from tenure.core.suggestions.like_tools import Decisions
from tenure.core.suggestions.rules import Entry, MessageSites, RecordField, Rule, Setting, Standing
from tenure.core.values import to_json
from tenure.core.wording import counted


def summary(rules: Sequence[Rule], alike: Collection[str] = ()) -> str:
    own = [rule for rule in rules if rule.tool not in alike]
    said = ", and ".join(dict.fromkeys(filter(None, map(_does, own))))
    likewise = f", and treat {', '.join(alike)} likewise" if alike else ""
    return (said or f"say where {own[0].tool} leads") + likewise


def untried(alike: Mapping[str, Decisions]) -> Iterator[str]:
    """What little stands behind the rules for like tools."""
    for tool, (approved, declined) in alike.items():
        seen = f"People have approved {counted(approved, 'call')} of it."
        seen = seen if approved else "Nobody has approved a call of it yet."
        against = f" People have declined {counted(declined, 'call')} of it." if declined else ""
        yield f"It would gain {tool} only because that takes like arguments. {seen}{against}"


def _does(rule: Rule) -> str:
    match rule:
        case Setting(tool, "ask_first"):
            return f"let {tool} run without asking first"
        case Setting(tool, "internal"):
            return f"say that what {tool} writes stays inside"
        case Setting(_, "vouched", tuple(names)):
            return f"require a vouched {', '.join(names)}"
        case Setting():
            return ""
        case Standing(tool):
            return f"give {tool} a standing approval"
        case Entry(tool, entry):
            return f"allow {entry} for {tool}" if tool else f"say that {entry} is ours"
        case RecordField():
            return f"let the {rule.field} from {rule.tool} vouch for {rule.slot}"
        case MessageSites():
            return f"let a message from {rule.sender} vouch for the sites in its {rule.field}"


def gains(rules: Sequence[Rule], before: Snapshot, after: Snapshot) -> Iterator[str]:
    """Each sentence has the hijacked agent as its subject. The gate itself is probed for them."""
    level, tools = after.declaration.autonomy, policies(after)
    was = {(each.tool, each.effect): each.levels[level] for each in tool_reaches(before)}
    changed = {rule.tool for rule in rules if isinstance(rule, Setting | Standing)}
    for each in tool_reaches(after):
        reach = each.levels[level]
        if each.tool in changed and reach is not was.get((each.tool, each.effect)):
            yield from _reaching(tools[each.tool], each.effect, reach)
    for rule in rules:
        match rule:
            case Setting(tool, "internal"):
                yield f"It could put private data into {tool}, with no check of the links in it."
            case Setting(tool, "destinations") if not tools[tool].rule.standing:
                yield f"It could pass private data through {tool} to any vouched place."
            case Entry(None, entry):
                yield f"It could reach {entry} by any tool that reads, writes or sends a message."
                if is_place(entry) and (acting := _acting_unasked(tools)):
                    yield f"It could aim {', '.join(acting)} there too."
                yield "Any data that it has read could go with the call."
            case Entry(str(tool), entry):
                yield f"It could aim {tool} at {entry}, with any data that it has read."
            case RecordField():
                record = f"any record from {rule.tool} whose {rule.named_by} the person names"
                yield f"It could aim {rule.for_tool} at the {rule.field} of {record}."
                if tools[rule.tool].rule.sensitive:
                    yield f"The sensitive data from {rule.tool} could go there too."
            case MessageSites():
                yield f"It could read, download from and cite any site that {rule.sender} mentions."


def _acting_unasked(tools: Mapping[str, Policy]) -> list[str]:
    """The commands and presses that do not ask first. `ours` counts for them as for a write."""
    return [
        name
        for name, policy in tools.items()
        if not all(map(policy.asks_first, policy.effects & {Effect.COMMAND, Effect.PRESS}))
    ]


def assumptions(rules: Sequence[Rule]) -> Iterator[str]:
    """What no run can show, and whoever adds the rules must know to be true."""
    for rule in rules:
        match rule:
            case Setting(tool, "internal"):
                yield f"Nobody outside your organisation sees what {tool} writes."
            case Setting(str(tool), "destinations") | Standing(tool):
                yield f"No other argument of {tool} says where it leads, or what it acts on."
            case Entry(_, entry, is_literal=True):
                yield f"You trust {entry} in every run, and not only in those that you saw."
            case MessageSites():
                yield f"No stranger can write as {rule.sender}, or have their words quoted by them."
            case Entry(_, entry, is_literal=False):
                yield f"No stranger can get an address, a page or a name under {entry}."
            case RecordField():
                fields = f"the {rule.field} or the {rule.named_by}"
                yield f"No stranger can set {fields} of a record from {rule.tool}."


def for_end_users(rules: Sequence[Rule]) -> Iterator[str]:
    """A further assumption, for an agent that serves several people."""
    for rule in rules:
        if isinstance(rule, Entry | MessageSites):
            place = rule.entry if isinstance(rule, Entry) else rule.sender
            yield f"Every end user trusts {place}: it would hold in all their runs."


def _reaching(policy: Policy, effect: Effect, reach: Reach) -> Iterator[str]:
    if reach is Reach.RUNS:
        only = f", except for its {', '.join(policy.rule.vouched)}" if policy.rule.vouched else ""
        yield f"It could call {policy.name} with whatever values the attacker chooses{only}."
    elif reach in (Reach.VOUCHED, Reach.OURS):
        checked = " and ".join(map(to_json, dict.fromkeys(policy.checked)))
        places = "vouched or ours" if reach is Reach.OURS else "vouched"
        where = f"where each value of {checked} is {places}"
        yield f"It could {effect} through {policy.name} unasked, {where}."
        yield "The attacker would choose the moment, and the rest of the call, private data too."
    if standing := policy.standing_for(effect):
        for name, most in standing.at_most.items():
            day = f", and {standing.per_day[name]:.15g} in 24 hours" * (name in standing.per_day)
            yield f"Its {name} could add up to {most:.15g} in a run{day}."
