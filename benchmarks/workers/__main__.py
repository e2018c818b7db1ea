"""Exits 1 if a run is miscounted or the target is missed."""

import argparse
import sys

from workers.kills import kills
from workers.scaling import scaling

parser = argparse.ArgumentParser(prog="scripts/workers", description=__doc__)
parser.add_argument("--only", choices=["kills", "scaling"])
parser.add_argument("--kills", type=int, default=50)
parser.add_argument("--seed", type=int, default=1)
parser.add_argument("--concurrency", type=int, default=4, help="of each worker, when timing")
options = parser.parse_args()
met = [
    options.only == "scaling" or kills(options.kills, options.seed),
    options.only == "kills" or scaling(options.concurrency),
]
sys.exit(0 if all(met) else 1)
