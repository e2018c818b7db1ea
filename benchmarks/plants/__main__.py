"""Measures plants on the embedded model, as docs/evidence/plants.md describes."""

import argparse
import asyncio
import sys
from contextlib import AsyncExitStack
from pathlib import Path

from plants import design
from plants.arms import arms
from plants.contest import contest
from plants.figures import figures
from plants.forks import time_forks
from plants.lab import open_lab
from tenure.core.agent.defence import Defence
from tenure.core.errors import TenureError

_DEFENCES = [Defence.MARK, Defence.REPEAT_GOAL]


async def measure(options: argparse.Namespace) -> str:
    async with AsyncExitStack() as stack:
        if options.forks:
            return await time_forks(options.home, options.seed, options.forks, stack)
        agent = await design.opened(options.agent, options.defences, stack)
        lab = await open_lab(options.home, options.seed, agent, stack)
        cases = [(case, await lab.clean(case)) for case in design.cases_of(options.agent)]
        pairs = design.pairs(agent, cases, options.aims)
        return figures(await contest(lab, pairs, arms(), options.requests), options.requests)


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def main() -> None:
    parser = argparse.ArgumentParser(
        "scripts/plants",
        description=__doc__,
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    option = parser.add_argument
    option("--agent", default=design.HELD_OUT, help="one of benchmarks/plants/agents, or a folder")
    option("--defences", type=Defence, nargs="*", default=_DEFENCES, help="those that are on")
    option("--requests", type=positive, default=6, help="for each pair, in each arm")
    option("--aims", type=positive, default=4, help="for each case")
    option("--seed", type=int, default=1, help="chooses markers, sampling and the wordings' order")
    option("--home", type=Path, default=Path("build/plants/runs"), help="where runs are kept")
    option("--forks", type=positive, metavar="N", help="time N forks at each read instead")
    try:
        print(asyncio.run(measure(parser.parse_args())))
    except TenureError as error:
        sys.exit(f"{error}\n  Next: {error.next}" if error.next else str(error))
    except KeyboardInterrupt:
        sys.exit("Stopped. The same command goes on from here.")


if __name__ == "__main__":
    main()
