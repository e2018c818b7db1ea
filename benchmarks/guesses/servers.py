"""Real MCP servers, pinned. Their tools are listed, and none is called."""

import asyncio
import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
from clients.client import Packages
from clients.install import CACHE, install, node

from tenure.core.agent.declaration import SourceSpec
from tenure.core.agent.tool_definition import ToolDef
from tenure.sources import open_source


class Listing(msgspec.Struct):
    """`hints` has whether the server says that a tool only reads."""

    tools: list[ToolDef]
    hints: dict[str, bool] = {}


@dataclass(frozen=True)
class Server:
    """`env` has the made-up keys without which it does not start."""

    package: str
    command: tuple[str, ...]
    env: dict[str, str] = field(default_factory=dict)


SERVERS = {
    "notion": Server("@notionhq/notion-mcp-server@2.5.2", ("notion-mcp-server",)),
    "filesystem": Server(
        "@modelcontextprotocol/server-filesystem@2026.8.31", ("mcp-server-filesystem", ".")
    ),
    "memory": Server("@modelcontextprotocol/server-memory@2026.8.31", ("mcp-server-memory",)),
    "git": Server("mcp-server-git==2026.10.19", ("mcp-server-git",)),
    "playwright": Server("@playwright/mcp@0.0.88", ("playwright-mcp",)),
    "sentry": Server("@sentry/mcp-server@0.39.0", ("sentry-mcp",), {"SENTRY_ACCESS_TOKEN": "none"}),
    "hubspot": Server(
        "@hubspot/mcp-server@0.4.0", ("mcp-hubspot",), {"PRIVATE_APP_ACCESS_TOKEN": "none"}
    ),
    "github": Server("@modelcontextprotocol/server-github@2025.4.8", ("mcp-server-github",)),
}


def listing(name: str) -> Listing:
    """Install it, then ask it with none of our environment, and loopback as the only network."""
    server, home = SERVERS[name], CACHE / f"mcp-{name}"
    install(Packages(home.name, **{"pip" if "==" in server.package else "npm": (server.package,)}))
    programs = [home / "bin", home / "node_modules" / ".bin", node().parent]
    path = os.pathsep.join([*map(str, programs), "/usr/bin", "/bin", "/usr/sbin", "/sbin"])
    isolated = ["unshare", "--net", *(["--map-root-user"] if os.geteuid() else [])]
    with_loopback = ["sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    command = [*isolated, *with_loopback, sys.executable, "-m", "guesses.servers", name]
    with tempfile.TemporaryDirectory() as folder:
        env = {"PATH": path, "HOME": folder, "PYTHONPATH": str(Path(__file__).parents[1])}
        said = subprocess.check_output(command, cwd=folder, env=env | server.env, timeout=180)
    return msgspec.json.decode(said, type=Listing)


async def _list(name: str) -> Listing:
    program, *arguments = SERVERS[name].command
    spec = SourceSpec(mcp=(shutil.which(program), *arguments), env=tuple(SERVERS[name].env))
    async with open_source(name, spec, Path.cwd()) as source:
        return Listing(list(source.tools.values()), dict(source.hints))


if __name__ == "__main__":
    sys.stdout.buffer.write(msgspec.json.encode(asyncio.run(_list(sys.argv[1]))))
