"""Timing a whole process against the stand-in, and printing figures beside their targets."""

import json
import os
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import NamedTuple
from urllib.request import ProxyHandler, build_opener

from speed import workload

HERE = Path(__file__).parent
BUILD = HERE.parents[1] / "build" / "speed"
TENURE = Path(sys.executable).with_name("tenure")
_PORT = 8399  # free, because the benchmark has a network of its own
URL = f"http://127.0.0.1:{_PORT}/v1"
Command = Sequence[str | Path | int]


class Cost(NamedTuple):
    """Seconds, seconds of user and system time, and the peak megabytes of the largest process."""

    wall: float
    cpu: float
    memory: float


def middle(costs: Iterable[Cost]) -> Cost:
    return Cost(*map(median, zip(*costs, strict=True)))


@contextmanager
def scratch() -> Iterator[Path]:
    """Beside the project, since /tmp may be in memory, where a commit costs nothing."""
    BUILD.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=BUILD) as name:
        yield Path(name)


def run(
    command: Command, folder: Path, env: Mapping[str, str] = {}, exits: int = 0
) -> tuple[Cost, str]:
    """The command's cost and output. It sees none of the caller's settings."""
    plain = {"PATH": os.environ["PATH"], "LANG": "C.UTF-8", "HOME": str(folder)}
    plain["TENURE_HOME"] = str(folder / ".tenure")
    out, err, used = (folder / f"last.{name}" for name in ("out", "err", "used"))
    with out.open("w") as stdout, err.open("w") as stderr:
        code = subprocess.call(
            [sys.executable, "-IS", HERE / "stopwatch.py", used, *map(str, command)],
            cwd=folder,
            env=plain | dict(env),
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=stderr,
        )
    if code != exits:
        said = out.read_text()[-2000:] + err.read_text()[-2000:]
        sys.exit(f"{said}\n{' '.join(map(str, command))} exited with {code}")
    return Cost(*map(float, used.read_text().split())), out.read_text()


def run_workload(
    command: Command, cases: int = workload.CASES, env: Mapping[str, str] = {}
) -> Cost:
    """On a fresh workload, all of which the stand-in must have seen."""
    with scratch() as folder:
        workload.write(folder, URL, cases)
        counts()
        cost, _ = run(command, folder, env)
    seen, wanted = counts(), workload.requests_for(cases)
    if seen["requests"] != wanted or seen["chars"] < workload.page_chars_for(cases):
        sys.exit(f"{command} left work out: {wanted} requests were due, and it made {dict(seen)}")
    return cost


def counts() -> Counter[str]:
    """What the stand-in has been sent since this was last asked."""
    with build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{_PORT}/counts") as reply:
        return Counter(json.load(reply))


@contextmanager
def standin(milliseconds: int) -> Iterator[None]:
    command = [sys.executable, "-I", HERE / "standin.py", str(_PORT), str(milliseconds)]
    with subprocess.Popen(command) as server:
        try:
            while not _is_up():
                if server.poll() is not None:
                    sys.exit("the stand-in model did not start")
                time.sleep(0.1)
            yield
        finally:
            server.terminate()


def _is_up() -> bool:
    with suppress(OSError):
        counts()
        return True
    return False


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    for row in (headings, ["---", *["--:"] * (len(headings) - 1)], *rows):
        print("| " + " | ".join(f"{c:.2f}" if isinstance(c, float) else str(c) for c in row) + " |")
    print(flush=True)


def at_most(what: str, figure: float, target: float) -> bool:
    is_met = figure <= target
    print(f"{what}: {figure:.3g} (at most {target:g}: {'met' if is_met else 'MISSED'})", flush=True)
    return is_met
