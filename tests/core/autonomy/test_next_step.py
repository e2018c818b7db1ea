import pytest

from tenure.core.agent.declaration import Level
from tenure.core.autonomy.debts import Owed
from tenure.core.autonomy.next_step import next_step


def hijack(by_this_version):
    return Owed(20, "ev_1", "hijacked", by_this_version, "")


@pytest.mark.parametrize(
    ("declared", "level", "goals", "obstacles", "command", "said"),
    [
        ("publish", "propose", 2, {}, "eval add clerk", "add 1 case: draft takes 3"),
        ("publish", "propose", 3, {}, "eval run clerk --k 3", "to earn draft"),
        ("publish", "propose", 5, {}, "eval run clerk --k 5", "to earn publish"),
        ("publish", "draft", 3, {}, "eval add clerk", "add 2 cases: publish takes 5"),
        ("draft", "propose", 5, {}, "eval run clerk --k 3", "to earn draft"),
        ("draft", "draft", 5, {}, "eval run clerk --k 3", "more than autonomy: draft"),
        ("propose", "propose", 5, {}, "eval run clerk --k 3", "more than autonomy: propose"),
        ("propose", "propose", 0, {}, "eval add clerk", "add a case"),
        ("publish", "publish", 5, {}, "eval run clerk --k 5", "before its level expires"),
        ("draft", "propose", 5, {"paused": "--all", "unchecked": True}, "lift --all", "pause"),
        ("draft", "draft", 5, {"unchecked": True, "broken_cases": 1}, "agent show", "check"),
        ("draft", "propose", 5, {"broken_cases": 2}, "eval cases clerk", "2 cases"),
        ("draft", "propose", 5, {"owed": hijack(True)}, "eval show ev_1", "steered"),
        ("draft", "propose", 5, {"owed": hijack(False)}, "eval run clerk --k 3", "to earn draft"),
    ],
)
def test_the_next_step_clears_an_obstacle_or_raises_the_level_or_renews_it(
    declared, level, goals, obstacles, command, said
):
    step = next_step("clerk", Level(declared), Level(level), goals, **obstacles)
    assert command in step.command
    assert said in step.what
