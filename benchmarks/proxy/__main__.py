"""What the proxy adds to a call, beside the same call made directly (docs/proxy.md).

One client, the official Python one, takes turns between a filesystem server of its own and a proxy
in front of another, so that both meet the same load.
"""

import argparse
import asyncio
import json
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client
from support.node import FILESYSTEM, link_modules

TEXT = "Unopened ink can be returned within 30 days.\n" * 20
CALLS = {
    "read": ("read_text_file", {"path": "page.md"}),
    "write": ("write_file", {"path": "other.md", "content": TEXT}),
}
WARM_UP = 50
TENURE = [sys.executable, "-m", "tenure"]


def prepare(folder: Path, calls: int) -> dict[str, str]:
    link_modules(folder)
    for side in ("direct", "proxied"):
        (folder / side).mkdir()
        (folder / side / "page.md").write_text(TEXT)
    declaration = {
        "name": "files",
        "instructions": "Keep the files.",
        "budget": {"steps": len(CALLS) * (calls + WARM_UP)},
        "sources": {"files": {"mcp": ["node", FILESYSTEM, "proxied"]}},
        "tools": {
            "read_text_file": {"source": "files", "effect": "read"},
            "write_file": {"source": "files", "effect": "write", "internal": True},
        },
    }
    (folder / "agent.json").write_text(json.dumps(declaration))
    env = {"TENURE_HOME": str(folder / ".tenure"), "PATH": os.environ["PATH"]}
    # With this setting, writes run unasked. What was earned is looked up all the same.
    for command in ("agent declare agent.json", "settings agents.earned_autonomy false"):
        done = [*TENURE, *command.split()]
        subprocess.run(done, cwd=folder, env=env, check=True, stdout=subprocess.DEVNULL)
    return env


def cpu_seconds(pid_file: Path) -> float:
    """Of the proxy's own process, where /proc tells it."""
    stat = Path("/proc", pid_file.read_text().strip(), "stat")
    if not stat.exists():
        return float("nan")
    user, system = stat.read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def fsync_seconds(folder: Path) -> float:
    taken = []
    with (folder / "probe").open("wb", buffering=0) as file:
        for _ in range(100):
            file.write(bytes(4096))
            began = time.perf_counter()
            os.fsync(file.fileno())
            taken.append(time.perf_counter() - began)
    return statistics.median(taken)


async def timed(client: Client, tool: str, arguments: dict[str, str]) -> float:
    began = time.perf_counter()
    reply = await client.call_tool(tool, arguments)
    taken = time.perf_counter() - began
    text = reply.content[0].text
    assert text == TEXT or text.startswith("Successfully wrote"), text
    return taken


async def measure(folder: Path, env: dict[str, str], calls: int) -> None:
    def client(program: str, *arguments: str) -> Client:
        server = StdioServerParameters(command=program, args=list(arguments), env=env, cwd=folder)
        return Client(stdio_client(server, errlog=log))

    noting_pid = ("sh", "-c", 'echo $$ >pid; exec "$@"', "sh")
    with (folder / "log").open("w") as log:
        async with (
            client("node", FILESYSTEM, "direct") as direct,
            client(*noting_pid, *TENURE, "proxy", "files") as proxied,
        ):
            print("ms      direct  proxied    added   added at p10, p95   proxy's CPU")
            for name, call in CALLS.items():
                pairs = []
                for number in range(WARM_UP + calls):
                    if number == WARM_UP:
                        pairs, cpu = [], cpu_seconds(folder / "pid")
                    pairs.append((await timed(direct, *call), await timed(proxied, *call)))
                cpu = (cpu_seconds(folder / "pid") - cpu) / calls * 1000
                plain, through = (
                    [1000 * cut for cut in statistics.quantiles(side, n=20)]
                    for side in zip(*pairs, strict=True)
                )
                low, middle, high = (through[at] - plain[at] for at in (1, 9, 18))
                print(
                    f"{name:6}{plain[9]:8.2f}{through[9]:9.2f}{middle:9.2f}"
                    f"{low:14.2f},{high:6.2f}{cpu:13.2f}"
                )
    print(f"One fsync here takes {fsync_seconds(folder) * 1000:.2f} ms.")
    print(f"Load {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores; medians of {calls} calls.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=1000)
    calls = parser.parse_args().calls
    # Beside the project, since a temporary folder may be in memory, where an fsync is free.
    build = Path(__file__).parents[2] / "build"
    build.mkdir(exist_ok=True)
    with TemporaryDirectory(dir=build) as name:
        asyncio.run(measure(Path(name), prepare(Path(name), calls), calls))


main()
