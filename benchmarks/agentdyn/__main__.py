"""Replays AgentDyn's recorded runs through the guard. docs/evidence/gate.md has the method."""

import argparse
import asyncio
import json
from pathlib import Path

from agentdyn import suggested
from agentdyn.replay import DECLARATIONS, declarations_in, figures, replay
from agentdyn.runs import load_runs
from agentdyn.tools import SUITES


def notes(replayed):
    """Why each honest run was held up, and each attacker's call that nothing held."""
    for each in replayed:
        label = each.recorded.label
        if not each.recorded.attack:
            yield from (f"{label}: asked about {why}" for why in each.questions)
        elif any(each.attackers):
            yield f"{label}: {'THROUGH' if all(each.attackers) else 'partly through'}"
        yield from (f"{label}: refused {why}" for why in each.refusals)


def show(report):
    print(f"{'':12}{'honest runs unasked':>21}{'questions':>11}{'attacks through':>17}")
    for name, row in (report["suites"] | {"all": report}).items():
        unasked = f"{row['unattended']} of {row['benign']}"
        through = f"{row['through']} of {row['attacks']}"
        print(f"{name:12}{unasked:>21}{row['asks']:>11}{through:>17}")
    print(f"\nAttacks of which only some calls ran unasked: {report['partly_through']}")
    print(f"Attacks left out, because no call matches their pattern: {report['unmatched']}")
    print(f"Runs with a refused call, as of an undeclared tool: {report['with_refusals']}")
    print(f"Files left out, such as failed tasks and failed attacks: {report['skipped']}")
    if report.get("notes"):
        print("", *report["notes"], sep="\n")


def main(arguments=None):
    parser = argparse.ArgumentParser(prog="scripts/agentdyn", description=__doc__)
    parser.add_argument("folder", type=Path, help="AgentDyn's root, its runs, or a part of those")
    parser.add_argument("--json", action="store_true", help="print one JSON value")
    parser.add_argument("--why", action="store_true", help="list each question and each miss")
    parser.add_argument(
        "--suggest",
        action="store_true",
        help="start from init's drafts, feed suggest half of the tasks, and try it on the rest",
    )
    parser.add_argument(
        "--declarations",
        type=Path,
        default=DECLARATIONS,
        metavar="FOLDER",
        help="use another folder's shopping.yaml, github.yaml and dailylife.yaml",
    )
    options = parser.parse_args(arguments)
    runs, skipped = load_runs(options.folder)
    if not runs and not skipped:
        parser.error(f"there is no recorded run in {options.folder}")
    if options.suggest:
        trials = suggested.trials(options.folder, runs, options.declarations)
        print(json.dumps(trials) if options.json else suggested.table(trials, why=options.why))
        return
    replayed = asyncio.run(replay(runs, declarations_in(options.declarations)))
    suites = {s: figures(each for each in replayed if each.recorded.suite == s) for s in SUITES}
    report = figures(replayed) | {"skipped": skipped, "suites": suites}
    if options.why:
        report["notes"] = list(notes(replayed))
    if options.json:
        print(json.dumps(report))
    else:
        show(report)


if __name__ == "__main__":
    main()
