"""Where an agent stands, in plain words. A tone is good, bad, warn or plain."""

from tenure.app.agents.declarations import AgentView
from tenure.app.agents.streaks import StreaksView
from tenure.core.autonomy.grants import MOST_DAYS as MOST_DAYS
from tenure.core.gate.probe import Reach, ToolReach

_LEVELS = {
    "propose": "It reads on its own, and asks before every change.",
    "draft": "It can make changes on its own, unless a tool asks first. It cannot publish.",
    "publish": "It can make changes on its own, unless a tool asks first. It may ask to publish.",
}
LEVELS = tuple(_LEVELS)
_REACHES = {
    Reach.READS: ("plain", "Only looks"),
    Reach.RUNS: ("warn", "Does not ask"),
    Reach.OURS: ("warn", "Does not ask, for what is ours and for values that you gave it"),
    Reach.VOUCHED: ("warn", "Does not ask, for values that you gave it"),
    Reach.EARNED: ("plain", "Asks, until a streak is earned"),
    Reach.ASKS: ("good", "Asks a person"),
    Reach.REFUSED: ("good", "Is refused"),
}
_CASE_STEPS = {"add_cases": "Add cases", "mend_cases": "See its cases"}


def lead(agent: AgentView) -> str:
    """What overrides the level comes first, as it does at the gate."""
    if agent.paused:
        return "It is paused, and takes no live step."
    if agent.watched:
        return "It is only watched: through the gateway it asks nobody, whatever its level."
    if agent.doubt:
        return "Its level is not known until its tools are checked."
    return _LEVELS[agent.level]


def reach(opening: ToolReach, agent: AgentView, record: StreaksView) -> tuple[str, str]:
    """What a call of this tool would meet now."""
    found = opening.levels[agent.last_known_level]
    if agent.paused:
        return "plain", "Cannot run while it is paused"
    if agent.watched and found is not Reach.READS:
        return "bad", "Is not held at the gateway, while it is watched"
    if found is Reach.EARNED and record.suspended:
        return _REACHES[Reach.ASKS]
    if found is Reach.EARNED and any(k.earned and k.tool == opening.tool for k in record.kinds):
        return "warn", "Does not ask, where it has earned a streak"
    return _REACHES[found]


def next_link(agent: AgentView) -> tuple[str, str] | None:
    """The label and address of the page for its next step, unless a form on its own page is it."""
    step, home = agent.next_step, f"/agents/{agent.name}"
    if step.k:
        label = "Evaluate it" if step.kind == "renew" else "Evaluate it to earn more"
        return label, f"{home}/evaluations?k={step.k}"
    if step.kind == "mend_agent" and agent.owed:
        return "See how it was steered", f"/evaluations/{agent.owed.evaluation}"
    return (_CASE_STEPS[step.kind], f"{home}/cases") if step.kind in _CASE_STEPS else None
