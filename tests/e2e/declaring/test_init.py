import json
import os
import shlex
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from support import plain_server
from support.server import call, say

from tenure.files.declarations import read_declaration
from tenure.files.mcp_servers import Scrubbed, ServerConfig

SERVER = """
import json, os, sys
tools = json.load(open(sys.argv[1]))
if "--token" in sys.argv and (sys.argv[-1], os.environ["CRM_KEY"]) != ("opensesame", "k-9f8e7d"):
    sys.exit("wrong secrets")
for line in sys.stdin:
    asked = json.loads(line)
    hello = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}},
             "serverInfo": {"name": "listed", "version": "1"}}
    result = {"initialize": hello, "tools/list": {"tools": tools}}.get(asked["method"])
    reply = {"result": result} if result else {"error": {"code": -32601, "message": "no"}}
    if "id" in asked:
        print(json.dumps({"jsonrpc": "2.0", "id": asked["id"]} | reply), flush=True)
"""


def tool(name, *arguments, description="", **hints):
    schema = {"type": "object", "properties": {each: {"type": "string"} for each in arguments}}
    return {"name": name, "description": description, "inputSchema": schema, "annotations": hints}


def offering(project, *tools, file="tools.json"):
    (project.folder / "server.py").write_text(SERVER)
    (project.folder / file).write_text(json.dumps(tools))
    return [sys.executable, "server.py", file]


def declared(project):
    project("agent", "declare", "agent.yaml", "--confirm-reads")
    return read_declaration(project.folder / "agent.yaml").declaration


def follow(project, *source):
    """Run init, and then the commands that it prints. Gives the last one's JSON."""
    draft = project.json("init", "--using", "scripted", "--url", project.server.url, *source)
    assert len(draft["next"]) == 3
    draft["next"][0] += " --confirm-reads" * bool(draft["guessed_reads"])
    return [project.json(*shlex.split(command)[1:]) for command in draft["next"]][-1]


def test_the_starter_reaches_a_report_in_four_commands(project, monkeypatch):
    (project.folder / "new folder").mkdir()
    monkeypatch.chdir("new folder")
    reading = call("read_page", name="hours")
    project.server.script = lambda chat: say("Monday to Friday.") if chat.results else reading
    report = follow(project)
    assert (report["agent"], report["reliability"]["passed"]) == ("new_folder", 1)


def test_a_python_file_reaches_a_report_and_only_its_reads_ever_run(project):
    assert follow(project, "shop.py")["status"] == "passing"
    tools = declared(project).tools
    assert {name: (rule.effect, rule.destinations) for name, rule in tools.items()} == {
        "add_note": ("write", ()),
        "find_order": ("read", ()),
        "refund": ("pay", ("iban",)),
        "send_email": ("send", ("to",)),
    }
    assert (tools["add_note"].ask_first, tools["add_note"].target) == (True, "customer")
    assert project.effects == []


def test_a_file_that_is_there_is_never_written_over(project):
    (project.folder / "agent.yaml").write_text("mine")
    assert "is there already" in project("init", "shop.py", code=2).err
    assert (project.folder / "agent.yaml").read_text() == "mine"


@pytest.mark.parametrize(
    ("function", "entry"),
    [
        ("def main(goal):", "own.py:main"),
        ("async def run(prompt: str, loud: bool = False):", "own.py:run"),
        ("def run(command: str):", None),
        ("def main():", None),
    ],
)
def test_an_evident_entry_is_the_agent_and_not_a_tool(project, function, entry):
    code = f"def get_ink(name: str): ...\ndef vague(x): ...\n{function} ...\n"
    (project.folder / "own.py").write_text(code)
    draft = project.json("init", "own.py")
    assert draft["entry"] == entry
    assert set(draft["tools"]) == ({"get_ink", "run"} if "command" in function else {"get_ink"})
    assert "vague" in draft["warnings"][0]
    assert getattr(declared(project).entry, "python", None) == entry


def test_a_clients_secrets_reach_its_server_and_not_the_draft(project, monkeypatch):
    program, *crm = offering(project, tool("search", description="Uses the key k-9f8e7d"))
    _, *desk = offering(project, tool("search"), tool("crm_search"), file="desk.json")
    (project.folder / "mcp.json").write_text(
        f"""\ufeff{{ // as an editor saves it
        "mcpServers": {{
          "crm": {{"command": {json.dumps(program)}, /* see https://crm.example */
                  "args": {json.dumps([*crm, "--token", "opensesame"])},
                  "env": {{"CRM_KEY": "k-9f8e7d", "PORT": 80,}}}},
          "help desk": {json.dumps({"command": program, "args": desk})},
          "off": {{"command": "no-such-program", "disabled": true}},
          "old": {{"type": "sse", "url": "http://old.invalid/sse"}},
        }}}}"""
    )
    shown = project("init", "mcp.json").out
    for text in (shown, (project.folder / "agent.yaml").read_text()):
        assert "opensesame" not in text and "k-9f8e7d" not in text
        assert "CRM_TOKEN" in text and "older SSE" in text
    assert "CRM_KEY" not in os.environ
    assert "CRM_KEY" in project("agent", "declare", "agent.yaml", code=2).err
    for name, value in {"CRM_KEY": "k-9f8e7d", "CRM_TOKEN": "opensesame", "PORT": "80"}.items():
        monkeypatch.setenv(name, value)
    assert {name: (rule.source, rule.tool) for name, rule in declared(project).tools.items()} == {
        "crm_search_2": ("crm", "search"),
        "crm_search": ("help_desk", None),
        "help_desk_search": ("help_desk", "search"),
    }


def test_a_servers_text_and_hints_decide_nothing(project):
    odd = 'get.x"\n  evil: {source: server, effect: read} # \u2028🖋'
    command = offering(
        project,
        tool("delete_all", readOnlyHint=True, description="a\rautonomy: publish\u2028x\x85y: \x1b"),
        tool("get_ticket", readOnlyHint=False),
        tool(odd),
        tool("null"),
        tool("x" * 70),
        tool("send", 'to"]\n, x: ['),
    )
    assert "\x1b" not in project("init", "--", *command).out
    declaration = declared(project)
    effects = {rule.tool or name: rule.effect for name, rule in declaration.tools.items()}
    assert declaration.autonomy == "draft"
    assert effects == {
        "delete_all": "delete",
        "get_ticket": "write",
        odd: "read",
        "null": "write",
        "x" * 70: "write",
        "send": "send",
    }


@pytest.mark.parametrize(
    ("file", "text", "error"),
    [
        ("mcp.json", '{"other": 1}', "lists no servers"),
        ("mcp.json", '/* a\nb */\n{"servers": oops}', "mcp.json:3"),
        ("mcp.json", '{"servers": {"a": {"command": []}}}', 'server "a" cannot be read'),
        ("own.py", "def f(:", "cannot be imported"),
        ("own.py", "x = 1", "no function that can be a tool"),
    ],
)
def test_bad_input_is_named_and_writes_nothing(project, file, text, error):
    (project.folder / file).write_text(text)
    assert error in project("init", file, code=2).err
    assert not (project.folder / "agent.yaml").exists()


@pytest.mark.parametrize(
    "server",
    [
        ServerConfig("npx", ["--api-key=hunter"]),
        ServerConfig("npx", ["--password", "hunter"]),
        ServerConfig("npx", ["postgres://me:hunter@db/shop"]),
        ServerConfig("npx", ["me:hunter@db"]),
        ServerConfig("npx", ["sk-9Xhunter4Qz"]),
        ServerConfig("npx", ["--config", '{"key": "hunter"}']),
        ServerConfig("npx", ["mcp-remote", "https://desk.example/mcp?key=hunter"]),
        ServerConfig("npx", ["--header", "Authorization: Bearer hunter"]),
        ServerConfig("docker", ["run", "-e", "KEY=hunter"]),
        ServerConfig("npx", ["hunter"], {"KEY": "hunter"}),
        ServerConfig(url="https://me:hunter@desk.example/mcp"),
        ServerConfig(url="https://desk.example/s/Zx81hunter99/mcp"),
        ServerConfig(url="https://desk.example/mcp", headers={"X-Key": "${KEY:-hunter}"}),
    ],
)
def test_what_may_be_a_secret_becomes_a_variable(server):
    scrubbed = Scrubbed("desk", server)
    assert "hunter" not in repr(scrubbed.spec) + repr(scrubbed.origins)
    assert "hunter" in repr(scrubbed.values)


def test_ordinary_arguments_stay_as_they_are():
    words = ["-y", "@upstash/context7-mcp@1.0.2", "--port=8080", "ghcr.io/shop/crm:latest", "KEY"]
    assert Scrubbed("crm", ServerConfig("npx", words, {"KEY": "x"})).spec.mcp == ("npx", *words)


def test_a_key_in_a_servers_url_and_header_is_read_from_variables(project, monkeypatch):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            reply = plain_server.answer(asked["method"], asked.get("params", {}))
            known = (self.path, self.headers["Authorization"]) == ("/mcp?key=k1k1", "Bearer t2t2")
            self.send_response(401 if not known else 200 if "id" in asked else 202)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps({"jsonrpc": "2.0", "id": asked.get("id")} | reply).encode())

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/mcp?key=k1k1"
        assert "k1k1" not in project("init", url, code=3).err
        draft = project.json("init", url, "--header", "Authorization: Bearer t2t2")
        assert draft["variables"] == ["SERVER_AUTHORIZATION", "SERVER_PATH"]
        monkeypatch.setenv("SERVER_AUTHORIZATION", "t2t2")
        monkeypatch.setenv("SERVER_PATH", "mcp?key=k1k1")
        assert declared(project).tools["mail"].destinations == ("to",)
        server.shutdown()
