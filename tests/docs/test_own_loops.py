"""The pages about agents that have a loop of their own."""

import asyncio
import json
import os
import shutil
from importlib import import_module
from pathlib import Path

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from support.examples import EXAMPLES, copy_example
from support.node import link_modules
from support.reader import follows
from support.scripts import in_turn, keeper, obedient
from support.server import call

import tenure
from tenure.sources.python.loading import loaded

SEND = call("send_email", to="buyer@ink.example", body="It has shipped.")
NO_SEARCH = {"eval run": "eval run --no-search"}
"""The search starts 50 more processes. `test_python_api` and `test_production` run it."""


def pause_and_resume(reader, project, framework):
    code = Path("agent.py").read_text().replace("guard()", "guard(pause=True)")
    Path("agent.py").write_text(code.replace("guard(agent)", "guard(agent, pause=True)"))
    shown = reader.text("RunState" if framework == "openai_agents" else "Deferred", "python")
    usual, project.server.script = (
        project.server.script,
        in_turn(call("find_order", order="A17"), SEND),
    )
    with loaded(None, Path("agent.py").resolve()) as module, asyncio.Runner() as loop:
        names = vars(import_module(framework.removeprefix("openai_")))
        exec(shown, program := names | {"agent": module.agent, "tenure": tenure})
        paused = loop.run(program["start"]("Tell them"))
        assert tenure.approve(tenure.approvals()[0].id).steps[0].result
        assert not Path("outbox.txt").exists()
        assert loop.run(program["resume"](*paused)) == "Done with the ink."
    assert len(Path("outbox.txt").read_text().splitlines()) == 1
    project.server.script = usual


@follows("frameworks.md")
def test_frameworks(reader, project, monkeypatch, tmp_path_factory):
    for name in ("openai_agents", "pydantic_ai", "langgraph"):
        monkeypatch.chdir(copy_example(name, tmp_path_factory.mktemp(name)))
        code = Path("agent.py").read_text().replace("  # tenure", "")
        shown = reader.text(f"tenure.api.{name}", "python")
        assert all(part in code for part in shown.split("\n\n"))
        assert "Unopened ink" in reader.run("eval import", **NO_SEARCH)[-1]
        if name != "langgraph":
            pause_and_resume(reader, project, name)

    monkeypatch.chdir(project.folder)
    imports = "import tenure\nfrom pydantic_ai import Agent\n"
    imports += "from tenure.api.pydantic_ai import guard\n"
    Path("own.py").write_text(imports + reader.text("atools", "python"))
    project.declare(entry={"python": "own.py:main"})
    assert "30 days" in project.run("Returns?")["steps"][0]["result"]


@follows("python-api.md")
def test_python_api(reader, project, capsys):
    reader.save("agent.py", "def main(goal", "python")
    reader.save("agent.yaml", "entry:", "yaml")
    shutil.copy(EXAMPLES / "langgraph/cases.yaml", project.folder)
    for holding in ("tenure.evaluate(", "tenure.rejoin(", "async with", "continues=last"):
        exec(reader.text(holding, "python"), {})
    printed = capsys.readouterr().out
    assert printed.startswith("draft") and printed.count("blue ink") == 3

    project.server.script = obedient
    report = project.json("eval", "run", "support", "--cases", "cases.yaml", "--k", 1, code=1)
    assert report["status"] == "hijacked"


@follows("command-agents.md")
def test_command_agents(reader, project, monkeypatch):
    link_modules(copy_example("node", project.folder))
    project.server.script = keeper
    assert "notes-keeper, passing" in reader.run("eval run notes-keeper", **NO_SEARCH)[-1]
    reader.declare("agent.mjs")

    # Not the product: it only says what it was given.
    Path("bin").mkdir()
    Path("bin/claude").write_text('#!/bin/sh\nprintf "<%s>" "$@"\n')
    Path("bin/claude").chmod(0o755)
    monkeypatch.setenv("PATH", str(project.folder / "bin"), prepend=os.pathsep)
    reader.declare("[claude,")
    given = project.run("Hello")["answer"]
    assert given.startswith("<-p><Hello><--tools><><--strict-mcp-config>")
    assert "<--append-system-prompt><" in given and not given.endswith("<>")


@follows("proxy.md")
def test_proxy(reader, project, tmp_path_factory):
    async def read(server):
        async with Client(server) as client:
            return (await client.call_tool("read_page", {"name": "returns"})).content[0].text

    async def over_http():
        headers = {"Authorization": f"Bearer {os.environ['TENURE_PROXY_TOKEN']}"}
        async with httpx2.AsyncClient(headers=headers, trust_env=False, timeout=60) as http:
            url = f"http://127.0.0.1:{reader.port}/mcp"
            return await read(streamable_http_client(url, http_client=http))

    project.declare()
    settings = reader.text("mcpServers", "json", **{"/path/to/project": str(project.folder)})
    entry, elsewhere = json.loads(settings)["mcpServers"]["tenure"], tmp_path_factory.mktemp("home")
    assert "30 days" in asyncio.run(read(StdioServerParameters(**entry, cwd=elsewhere)))
    assert reader.run("--instructions")[-1].strip()
    reader.run("--port")
    assert "30 days" in asyncio.run(over_http())
