"""How soon a file past a limit is refused, by a process that may have 1 GB."""

from support.oversized import AGENT, CAPPED, FILES

from speed import workload
from speed.measuring import TENURE, URL, at_most, run, scratch, table


def refuse() -> bool:
    costs = {}
    with scratch() as folder:
        workload.write(folder, URL, 1)
        (folder / "agent.yaml").write_text(workload.declaration(URL).replace(workload.AGENT, AGENT))
        run([TENURE, "agent", "declare", "agent.yaml"], folder)
        for name, (command, text, _) in FILES.items():
            (folder / name).write_text(text())
            costs[name], _ = run([*CAPPED, TENURE, *command, name], folder, exits=2)
    table(["", "wall s", "CPU s", "MB"], [(name, *cost) for name, cost in costs.items()])
    return at_most("Seconds for the slowest refusal", max(c.wall for c in costs.values()), 2)
