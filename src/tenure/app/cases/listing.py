"""An agent's cases as they are listed: which are broken, and how many count towards a level."""

from collections import Counter

from msgspec import Struct

from tenure.app.context import Context
from tenure.core.agent.snapshot import Snapshot
from tenure.core.autonomy.levels import NEEDS
from tenure.core.cases.case import Case
from tenure.core.cases.coverage import Coverage, coverage
from tenure.core.cases.flaws import doubts, flaw
from tenure.core.cases.goals import distinct_goals, goal_key
from tenure.core.wording import counted
from tenure.store import agents, cases


class ListedCase(Struct, frozen=True):
    """`broken` says why the case cannot be run. One that `shares_goal` counts with another."""

    case: Case
    broken: str | None
    warnings: list[str]
    shares_goal: bool = False


class CaseList(Struct, frozen=True):
    """`goals` is the number of distinct goals among the cases that count."""

    agent: str
    tools: list[str]
    cases: list[ListedCase]
    goals: int
    coverage: Coverage

    @property
    def what_counts(self) -> str:
        needs = " and ".join(f"{need} for {level}" for level, need in NEEDS.items())
        return (
            f"Only distinct goals count towards a level: it takes {needs}. "
            f"It has {counted(self.goals, 'distinct goal')}."
        )

    @property
    def what_is_broken(self) -> str | None:
        if broken := sum(each.broken is not None for each in self.cases):
            return f"It cannot be evaluated on all its cases: {counted(broken, 'case')} cannot run."
        return None


def of(context: Context, agent: str) -> CaseList:
    with context.store.reading() as db:
        snapshot, own = agents.get(db, agent), cases.of(db, agent)
    goals = Counter(goal_key(case) for case in own if not case.tracking)
    listed = [
        checked(case, snapshot, shares_goal=not case.tracking and goals[goal_key(case)] > 1)
        for case in own
    ]
    tools = list(snapshot.tool_names)
    return CaseList(agent, tools, listed, distinct_goals(own), coverage(snapshot, own))


def checked(case: Case, snapshot: Snapshot, *, shares_goal: bool = False) -> ListedCase:
    return ListedCase(case, flaw(case, snapshot), list(doubts(case, snapshot)), shares_goal)


def gaps(context: Context, agent: str) -> Coverage:
    with context.store.reading() as db:
        return coverage(agents.get(db, agent), cases.of(db, agent))


def tools(context: Context, agent: str) -> list[str]:
    with context.store.reading() as db:
        return list(agents.get(db, agent).tool_names)
