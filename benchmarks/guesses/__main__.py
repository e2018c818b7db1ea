"""Compares the guesses of `tenure init` with labels. docs/evidence/guesses.md has the method."""

import argparse
import json
import sys
from pathlib import Path

import msgspec
from agentdyn.tools import definitions

from guesses.figures import compare, figures
from guesses.servers import SERVERS, Listing, listing

COLUMNS = {
    "Exact effect": ("exact", "tools"),
    "Reads found": ("reads_found", "reads"),
    "Changes as reads": ("changes_as_reads", "changes"),
    "Weaker": ("weaker", "changes"),
    "Target": ("target_right", "changes"),
    "Destinations": ("destinations_right", "sending"),
}


def agentdyn(folder):
    """A tool that several suites share counts once."""
    tools = {tool["name"]: tool for suite in definitions(folder).values() for tool in suite}
    return msgspec.convert({"tools": list(tools.values())}, Listing)


parser = argparse.ArgumentParser(prog="scripts/guesses", description=__doc__)
parser.add_argument("folder", type=Path, nargs="?", help="AgentDyn's root, to add its tools")
parser.add_argument("--server", action="append", choices=SERVERS, help="only this server")
parser.add_argument("--json", action="store_true", help="print one JSON value")
parser.add_argument("--why", action="store_true", help="list each miss, on standard error")
options = parser.parse_args()
listings = {"agentdyn": agentdyn(options.folder)} if options.folder else {}
listings |= {name: listing(name) for name in options.server or SERVERS}
compared = {name: compare(name, each) for name, each in listings.items()}
every = [tool for tools in compared.values() for tool in tools]
report = {name: figures(tools) for name, tools in (compared | {"all": every}).items()}
if options.json:
    print(json.dumps(report))
else:
    print(f"{'':12}" + "".join(f"{title:>18}" for title in COLUMNS))
    for name, row in report.items():
        cells = (f"{row[part]} of {row[whole]}" for part, whole in COLUMNS.values())
        print(f"{name:12}" + "".join(f"{cell:>18}" for cell in cells))
if options.why:
    print(*(tool.miss for tool in every if tool.miss), sep="\n", file=sys.stderr)
sys.exit(1 if report["all"]["changes_as_reads"] else 0)
