"""The pages about declarations, models and sources."""

import json
import shutil
from pathlib import Path

from support import chat_loop
from support.project import EDIT, NAME, SHOP, SHOP_TOOLS
from support.reader import follows
from support.scripts import careful, in_turn
from support.server import call, say
from support.site import PASSWORD, USER, Site

MAIL_WITH_COPIES = """
def send_email(to: str, body: str, cc: str = "") -> str:
    return "sent"
"""
RECORDS = """
def find_order(id: str) -> dict:
    return {"id": id, "paid_from": f"DE89370400440532{id}00", "email": "buyer@ink.example"}

def create_file(name: str) -> str:
    return "made"

def fetch(url: str) -> str:
    return "fetched"
"""


def result(run):
    return run["steps"][0]["result"]


@follows("declarations.md")
def test_declarations(reader, project, mcp_servers):
    Path("shop.py").write_text(SHOP + MAIL_WITH_COPIES)
    reader.declare("name: support")
    assert project.json("agent", "run", "support", "Where is A17?")["status"] == "finished"
    for public, effect in [(True, "send"), (False, "write")]:
        arguments = json.dumps({"text": "Hello", "public": public})
        (step,) = project.json("agent", "call", "support", "comment", arguments)["steps"]
        assert step["effect"] == effect


@follows("models.md")
def test_models(reader, project):
    for name, key in [("gpt-4o-mini", "none"), ("my-model", "a key of mine")]:
        reader.declare(name)
        project.run("Can I return ink?")
        chat = project.server.chats[-1]
        assert chat.body["model"] == name and f"Bearer {key}" in chat.headers.values()


@follows("embedded-model.md")
def test_embedded_model(reader, project):
    reader.declare("name: embedded")
    assert "embedded" in project("agent", "show", NAME).out


@follows("init.md")
def test_init(reader, project, mcp_servers):
    Path("agent.py").write_text(SHOP)
    shutil.copy(chat_loop.__file__, ".")
    Path("chat.py").write_text("from chat_loop import *\nrun(input(), [find_order])")
    Path(".vscode").mkdir()
    servers = {"crm": {"command": "python", "args": ["crm_server.py"]}}
    Path(".vscode/mcp.json").write_text(json.dumps({"servers": servers}))
    for number, command in enumerate(reader.block("tenure init")):
        reader.do(command)
        project("agent", "declare", "agent.yaml", "--widen", "--confirm-reads")
        Path("agent.yaml").rename(f"draft-{number}.yaml")


@follows("sources.md")
def test_sources(reader, project, mcp_servers, request):
    around = "from dataclasses import dataclass\n@dataclass\nclass Order:\n    item: str\n"
    function = reader.text("def find_order", "python")
    Path("shop.py").write_text(f"{around}orders = {{7: Order('ink')}}\n{function}")
    tickets = {s: {"source": s, "tool": "get_ticket", "effect": "read"} for s in ("crm", "desk")}
    others = {"read_page": {"source": "site"}, "find_order": SHOP_TOOLS["find_order"]}
    reader.declare("crm_server.py", tools=tickets | others)
    assert json.loads(result(project.call("find_order", number=7))) == {"item": "ink"}

    reader.swaps["https://desk.example/mcp"] = request.getfixturevalue("desk").url
    assert "Signed in" in reader.run("sign-in")[0]


@follows("browser.md")
def test_browser(reader, project, monkeypatch):
    monkeypatch.setenv("SHOP_USER", USER)
    monkeypatch.setenv("SHOP_PASSWORD", PASSWORD)
    with Site() as site:
        reader.swaps |= {"https://shop.example/contact": site.url("/contact")}
        reader.swaps |= {"shop.example": f'"{site.host}"'}
        reader.declare("browser:")
        screen = result(project.call("open_url", url=site.url("/contact")))
    assert screen.strip() == reader.text("Page: Contact", "").strip()
    reader.swaps = {}
    reader.declare("post_reads:")
    reader.declare("test_double:")


@follows("shell.md")
def test_shell(reader, project):
    Path("work").mkdir()
    Path("work/inks.txt").touch()
    reader.declare("shell: {")
    waiting = project.call("run_command", program="ls", arguments=[])
    assert "inks.txt" in result(project.approve(waiting))
    reader.declare("effects:")
    Path("sample").mkdir()
    Path("sample/inks.txt").write_text("red\nblue\n")
    reader.declare("test_double:")
    reader.save("cases.yaml", "ends_as:", "yaml")
    sort = call("run_command", program="sort", arguments=["inks.txt", "-o", "inks.txt"])
    for script, code in [(in_turn(sort), 0), (in_turn(), 1)]:
        project.server.script = script
        project.evaluate("--cases", "cases.yaml", "--k", 1, "--no-plants", code=code)


@follows("delegation.md")
def test_delegation(reader, project):
    project("agent", "declare", project.write("researcher.yaml", name="researcher"))
    reader.declare("delegates:")
    assert "Unopened" in result(project.call("delegate", agent="researcher", goal="Returns?"))

    reader.declare("deciders:")
    doubts, asks = iter(["yes", "no", "yes"]), in_turn(call("is_damaged", about="It leaks."))
    project.server.script = lambda chat: asks(chat) if chat.tools else say(next(doubts))
    run = project.run("Is it damaged?")
    reader.run("--answer", ID=run["approval"])
    assert "yes" in result(project.json("runs", "show", run["id"]))


@follows("guards.md")
def test_guards(reader, project):
    reader.declare("reviewer:", name="support")
    project.server.script = lambda chat: careful(chat) if chat.tools else say("ALLOW")
    project("agent", "run", "support", EDIT)
    assert "gpt-5.4-mini" in [request["model"] for request in project.server.requests]
    assert "odd refunds" in reader.run("shield pause")[1]
    head = project.json("audit", "--verify")["head"]
    assert "odd refunds" in reader.run("audit --verify", HASH=head)[0]


@follows("vouching.md")
def test_vouching(reader, project, monkeypatch):
    Path("shop.py").write_text(SHOP + MAIL_WITH_COPIES + RECORDS)
    sources = {name: {"python": "shop.py"} for name in ("shop", "drive", "web")}
    reader.declare("vouches:", name="support", sources={"shop": sources.pop("shop")})
    for n in range(3):
        project("eval", "add", "support", "--goal", f"Order {n}?", "--uses", "find_order")
    project.server.script = in_turn(call("find_order", id="1042"))
    project("eval", "run", "support")
    monkeypatch.setenv("CUSTOMERS_MESSAGE", "My ink has leaked. Please refund it.")
    for order in ("1042", "1043"):
        refund = call("refund", iban=f"DE89370400440532{order}00", amount=50)
        project.server.script = in_turn(call("find_order", id=order), refund)
        reader.run("--vouch")
    assert [each["iban"] for each in project.effects] == ["DE89370400440532104200"]
    assert len(project.json("approvals", "list")) == 1

    reader.declare("create_file:", under="tools", sources=sources)
    for host, status in [("docs.example", "finished"), ("other.example", "waiting")]:
        project.server.script = in_turn(call("fetch", url=f"https://{host}/inks"))
        assert project.run("Look it up")["status"] == status

    reader.declare("ours:", name="assistant", sources={"shop": {"python": "shop.py"}})
    project("settings", "agents.earned_autonomy", "false")
    mail = call("send_email", to="jo@home.example", cc="kim@ink.example", body="In short: ink.")
    project.server.script = in_turn(call("fetch", url="https://ink.example/inks"), mail)
    assert "finished" in reader.run("--ours")[0]
