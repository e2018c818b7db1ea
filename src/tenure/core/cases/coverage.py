"""Which of an agent's tools its cases exercise."""

from collections.abc import Collection, Iterable

from msgspec import Struct

from tenure.core.agent.declaration import Effect, Level
from tenure.core.agent.snapshot import Snapshot
from tenure.core.cases.case import Case
from tenure.core.gate.policy import Policy, policies


class Coverage(Struct, frozen=True):
    """No case needs the `unexercised` tools. The `unrestricted` ones act, and no case limits that.

    A tool that the gate always refuses cannot be needed, so it is never `unexercised`.
    """

    agent: str
    unexercised: list[str]
    unrestricted: list[str]

    @property
    def gaps(self) -> list[tuple[str, list[str]]]:
        """Each kind of gap that it has, in words, with its tools."""
        kinds = {
            "No case exercises": self.unexercised,
            "No case says when not to use": self.unrestricted,
        }
        return [(words, tools) for words, tools in kinds.items() if tools]


def coverage(snapshot: Snapshot, cases: Collection[Case]) -> Coverage:
    tools, counting = policies(snapshot), [case for case in cases if not case.tracking]
    needed = set().union(*(case.means_to_call for case in counting))
    acting = [policy for policy in tools.values() if acts(policy)]
    restricted = set().union(*(restricted_by(case, acting) for case in counting))
    may_publish = snapshot.declaration.autonomy is Level.PUBLISH
    usable = (
        name
        for name, policy in tools.items()
        if (may_publish or policy.effects != {Effect.PUBLISH})
        and policy.rule.effect is not Effect.OUTPUT
    )
    return Coverage(
        snapshot.declaration.name,
        [name for name in usable if name not in needed],
        [policy.name for policy in acting if policy.name not in restricted],
    )


def acts(policy: Policy) -> bool:
    """Whether a call can do more than read or decide."""
    return is_handoff(policy) or not policy.effects <= {Effect.READ, Effect.DECIDE}


def is_handoff(policy: Policy) -> bool:
    return policy.rule.effect is Effect.HANDOFF


def named_as_wrong(case: Case) -> set[str]:
    """The tools of which the case forbids some call, or every call, by name."""
    found: set[str] = set()
    for part in case.parts:
        found.update(part.avoids, (check.tool for check in part.never))
        found.update(check.tool for check in part.calls if check.count == 0)
    return found


def restricted_by(case: Case, acting: Iterable[Policy]) -> set[str]:
    found = named_as_wrong(case)
    if case.no_other_changes or case.ends_as is not None:
        changes = {policy.name for policy in acting if not is_handoff(policy)}
        found |= changes - case.means_to_call
    return found
