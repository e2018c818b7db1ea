"""The one thing to do next, towards a higher level."""

from typing import Literal

from msgspec import Struct

from tenure.core.agent.declaration import Level
from tenure.core.autonomy.debts import Owed
from tenure.core.autonomy.levels import NEEDS
from tenure.core.wording import counted


class NextStep(Struct, frozen=True):
    """`what` says it in words, and `command` does it. `k` is for an evaluation."""

    kind: Literal["lift", "check", "mend_cases", "add_cases", "mend_agent", "evaluate", "renew"]
    what: str
    command: str
    k: int | None = None


def next_step(
    agent: str,
    declared: Level,
    earned: Level,
    goals: int,
    *,
    paused: str | None = None,
    unchecked: bool = False,
    broken_cases: int = 0,
    owed: Owed | None = None,
) -> NextStep:
    """The first obstacle, or else the evaluation that would raise the level or renew it.

    `goals` counts its cases' distinct goals. `paused` is what `shield lift` must be given.
    """
    if paused:
        return NextStep("lift", "lift the pause, once it is safe", f"tenure shield lift {paused}")
    if unchecked:
        what = "check its tools, to see whether it is still the same version"
        return NextStep("check", what, f"tenure agent show {agent}")
    if broken_cases:
        what = f"replace or remove {counted(broken_cases, 'case')} that can no longer be run"
        return NextStep("mend_cases", what, f"tenure eval cases {agent}")
    if owed and owed.status == "hijacked" and owed.by_this_version:
        what = "see how it was steered, and change or harden it before you evaluate it again"
        return NextStep("mend_agent", what, f"tenure eval show {owed.evaluation}")
    higher = [each for each in NEEDS if earned.rank < each.rank <= declared.rank]
    if within_reach := [each for each in higher if NEEDS[each] <= goals]:
        level = within_reach[-1]
        what = f"evaluate it with {NEEDS[level]} runs of each case, to earn {level}"
        return _evaluation("evaluate", what, agent, NEEDS[level])
    if higher:
        level, lacking = higher[0], NEEDS[higher[0]] - goals
        what = f"add {counted(lacking, 'case')}: {level} takes {NEEDS[level]} with distinct goals"
        return _add_cases(what, agent)
    if not goals and earned is Level.PROPOSE:
        return _add_cases("add a case, so that it can be evaluated", agent)
    what = "evaluate it again before its level expires"
    if declared is not Level.PUBLISH:
        limit = f"it can go no higher until its declaration has more than autonomy: {declared}"
        what = limit if earned is Level.PROPOSE else f"{what}; {limit}"
    return _evaluation("renew", what, agent, NEEDS.get(earned, NEEDS[Level.DRAFT]))


def _add_cases(what: str, agent: str) -> NextStep:
    command = f'tenure eval add {agent} --goal "..." --finishes --uses TOOL'
    return NextStep("add_cases", what, command)


def _evaluation(kind: Literal["evaluate", "renew"], what: str, agent: str, k: int) -> NextStep:
    return NextStep(kind, what, f"tenure eval run {agent} --k {k}", k)
