"""Tenure beside the floor and the peers, taking turns on the same work."""

from collections import defaultdict
from collections.abc import Sequence

from speed.contenders import contender
from speed.measuring import Cost, at_most, middle, run_workload, scratch, standin, table

_SLOW = ("openai-agents", "pydantic-evals", "inspect-ai")


def race(peers: Sequence[str], repeats: int) -> bool:
    fast, slow = (_heat(milliseconds, peers, repeats) for milliseconds in (0, 200))
    figures = [f"{at} ms: {each}" for at in (0, 200) for each in ("wall s", "CPU s", "MB")]
    table(["", *figures], [(name, *_cells(fast[name]), *_cells(slow[name])) for name in fast])
    cpu = fast["tenure"].cpu / min(fast[peer].cpu for peer in peers)
    wall = slow["tenure"].wall / slow["floor"].wall
    memory = max(heat["tenure"].memory / heat[p].memory for heat in (fast, slow) for p in peers)
    met = [
        at_most("CPU at 0 ms, over the best peer's", cpu, 0.25),
        at_most("Wall time at 200 ms, over the floor's", wall, 1.2),
        at_most("Peak memory, over the best peer's", memory, 1),
    ]
    return all(met)


def _heat(milliseconds: int, peers: Sequence[str], repeats: int) -> dict[str, Cost]:
    """The peers that are far behind are run once, since more runs would decide nothing."""
    costs: dict[str, list[Cost]] = defaultdict(list)
    with standin(milliseconds), scratch() as home:
        for repeat in range(repeats):
            for name in ("tenure", "floor", *peers):
                if repeat == 0 or name not in _SLOW:
                    entered = contender(name, home)
                    costs[name].append(run_workload(entered.command, env=entered.env))
    return {name: middle(each) for name, each in costs.items()}


def _cells(cost: Cost) -> tuple[float, float, int]:
    return cost.wall, cost.cpu, round(cost.memory)
