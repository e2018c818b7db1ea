"""How cost grows with the number of cases, and how soon the command line starts."""

from speed import stores, workload
from speed.contenders import ENVS, EVALUATE
from speed.measuring import (
    TENURE,
    URL,
    Cost,
    at_most,
    middle,
    run,
    run_workload,
    scratch,
    standin,
    table,
)
from speed.workload import AGENT, AT_ONCE, CASES


def scale(repeats: int) -> bool:
    with standin(0):
        pairs = [[run_workload(EVALUATE, n) for n in (CASES, 10 * CASES)] for _ in range(repeats)]
        shown = _agent_show(repeats + 2)
    small, large = map(middle, zip(*pairs, strict=True))
    helps = ([TENURE, "--help"], [ENVS / "inspect-ai" / "bin" / "inspect", "--help"])
    with scratch() as folder:
        pairs = [[run(command, folder)[0] for command in helps] for _ in range(repeats + 2)]
    ours, theirs = map(middle, zip(*pairs, strict=True))
    rows = {
        f"{CASES} cases": small,
        f"{10 * CASES} cases": large,
        "tenure --help": ours,
        "inspect --help": theirs,
        f"agent show, {stores.LARGE:,} runs": shown,
    }
    table(["", "wall s", "CPU s", "MB"], [(name, *cost) for name, cost in rows.items()])
    met = [
        at_most("CPU for ten times the cases", large.cpu / small.cpu, 11),
        at_most("Memory for ten times the cases", large.memory / small.memory, 1.5),
        at_most("Wall time of --help, over Inspect's", ours.wall / theirs.wall, 0.1),
        at_most("Seconds for agent show", shown.wall, 0.5),
    ]
    return all(met)


def _agent_show(repeats: int) -> Cost:
    with scratch() as folder:
        workload.write(folder, URL)
        for command in (
            "agent declare agent.yaml",
            f"eval import {AGENT} cases.jsonl",
            f"eval run {AGENT} --concurrency {AT_ONCE}",
        ):
            run([TENURE, *command.split()], folder)
        stores.fill(folder, stores.LARGE)
        return middle(run([TENURE, "agent", "show", AGENT], folder)[0] for _ in range(repeats))
