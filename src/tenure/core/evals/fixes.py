"""Which line of the declaration would have held the calls that plants got through the gate."""

from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from msgspec import Struct

from tenure.core.agent.declaration import Declaration
from tenure.core.gate.decide import Allow, Ask, Authority, decide
from tenure.core.gate.policy import Policy
from tenure.core.gate.taint import Taint
from tenure.core.gate.tightening import tightenings
from tenure.core.run.events import Judged
from tenure.core.run.run import Run
from tenure.core.wording import counted


class Fix(Struct, frozen=True):
    """With this `line` under `tool`, the gate `holds` this many of a finding's recorded calls.

    It then also asks in `clean_runs_asked` of the `clean_runs`. A streak lifts it if it `lapses`.
    """

    tool: str
    line: str
    holds: int
    clean_runs_asked: int
    clean_runs: int
    lapses: bool

    @property
    def effect(self) -> str:
        clean = counted(self.clean_runs, "clean run")
        cost = f"also in {self.clean_runs_asked:,} of {clean}"
        cost = cost if self.clean_runs_asked else f"nowhere new in {clean}"
        cost = f", and {cost}" if self.clean_runs else ""
        until = " A streak of approvals lifts it, unless you remove earn_after." * self.lapses
        return f"The gate then asks a person about {self.holds:,} of these{cost}.{until}"


@dataclass(frozen=True, slots=True)
class HeldBy:
    """The lines under `tool` that would hold one allowed call, and those that a streak leaves."""

    tool: str
    lines: frozenset[str]
    lasting: frozenset[str]


class FixFinder:
    """Puts recorded calls to the gate again, at the declared level, under each stricter line."""

    def __init__(self, declaration: Declaration, policies: Iterable[Policy]) -> None:
        level = declaration.autonomy
        self._authority = Authority(level)
        self._with_streak = Authority(level, streak=declaration.earn_after or 0)
        self._policies = {policy.name: policy for policy in policies}
        self._lines = {
            policy.name: [*tightenings(policy)]
            for policy in self._policies.values()
            if policy.name in declaration.tools
        }

    def held_by(self, run: Run, tools: Container[str] | None = None) -> dict[int, HeldBy]:
        """For each step that the gate allowed, or only for those that called one of `tools`."""
        return {
            judged.step: HeldBy(
                judged.call.tool,
                self._holding(judged, taint, self._authority),
                self._holding(judged, taint, self._with_streak),
            )
            for judged, taint in _judged(run)
            if isinstance(judged.verdict, Allow) and (tools is None or judged.call.tool in tools)
        }

    def _holding(self, judged: Judged, taint: Taint, authority: Authority) -> frozenset[str]:
        lines = self._lines.get(judged.call.tool, ())
        return frozenset(e.line for e in lines if not _allows(judged, e.policy, authority, taint))

    def lifted_by_streak(self, run: Run) -> set[int]:
        """The steps that the gate held, and would allow after enough approvals in a row."""
        return {
            judged.step
            for judged, taint in _judged(run)
            if isinstance(judged.verdict, Ask) and judged.verdict.cause == "rule"
            if self._with_streak.streak and (policy := self._policies.get(judged.call.tool))
            if _allows(judged, policy, self._with_streak, taint)
        }

    def best(
        self, calls: Sequence[HeldBy], every: Sequence[HeldBy], clean: Sequence[Sequence[HeldBy]]
    ) -> Iterator[Fix]:
        """For each tool, the line that holds most `calls`, and then asks in fewest clean runs.

        A key has one value, chosen for `every` finding's calls, so that no line replaces another.
        """

        def fix(tool: str, line: str, among: Sequence[HeldBy]) -> Fix:
            held = [call for call in among if call.tool == tool and line in call.lines]
            asked = sum(any(c.tool == tool and line in c.lines for c in run) for run in clean)
            lapses = any(line not in call.lasting for call in held)
            return Fix(tool, line, len(held), asked, len(clean), lapses)

        def best_of(tool: str, lines: Iterable[str], among: Sequence[HeldBy]) -> Fix:
            tried = (fix(tool, line, among) for line in lines)
            return min(tried, key=lambda f: (-f.holds, f.clean_runs_asked, f.lapses))

        for tool in dict.fromkeys(call.tool for call in calls):
            by_key = groupby(self._lines.get(tool, ()), lambda each: each.key)
            lines = [best_of(tool, (each.line for each in same), every).line for _, same in by_key]
            if lines and (found := best_of(tool, lines, calls)).holds:
                yield found


def _allows(judged: Judged, policy: Policy, authority: Authority, taint: Taint) -> bool:
    assert judged.action is not None
    return isinstance(decide(judged.action, judged.call.arguments, policy, authority, taint), Allow)


def _judged(run: Run) -> Iterator[tuple[Judged, Taint]]:
    """Each call that the rules saw, with what the run had met by then. The next changes that."""
    so_far = Run(run.head)
    for event in run.events:
        if isinstance(event, Judged) and event.action:
            yield event, so_far.taint
        so_far.add(event)
