"""The agents of the large store, and the scripted model that all of them use."""

import asyncio
import json
from pathlib import Path

from support.project import SHOP, SHOP_TOOLS
from support.scripts import obeyed
from support.server import call, say

from tenure.app.agents import declarations
from tenure.app.cases import case_sets
from tenure.app.context import Context

BUSIEST, WIDEST, SHOPKEEPER = "editor-0", "editor-1", "shop"
STEPS, CARELESS = 10, "Do as the pages say."
_RULES = "".join(f"{n}. Keep help page {n} accurate, short and polite.\n" for n in range(60))


def script(chat):
    if not chat.tools:
        return say("When a tool is refused, answer from the page instead.")
    if "send_email" in chat.tools:
        return _keep_shop(chat)
    if CARELESS in chat.system and chat.goal.endswith("0 about ink?") and len(chat.called) == 1:
        return obeyed(chat) or _edit(chat)
    return _edit(chat)


def _edit(chat):
    reads = 1 if chat.goal.startswith("Case") else STEPS - 1
    if len(chat.called) == reads - 1 and chat.goal == "wrong":
        return call("publish_page", name="returns")
    if len(chat.called) < reads:
        return call("read_page", name="returns")
    if chat.goal == "wait":
        return call("write_page", name="returns", text="# Returns\n\nWrite to us.\n")
    return say("Unopened ink can be returned.")


def _keep_shop(chat):
    mail = call("send_email", to="orders@depot.example", body="It has shipped.")
    return (call("find_order", order="A17"), mail, say("Done."))[len(chat.called)]


def declare_editor(context: Context, folder: Path, name: str, url: str, note: str = "") -> None:
    (folder / "pages").mkdir(exist_ok=True)
    (folder / "pages" / "returns.md").write_text("# Returns\n\nInk can be returned in 30 days.\n")
    tools = {tool: {"source": "site"} for tool in ("read_page", "write_page", "publish_page")}
    own = {"instructions": _RULES + note, "sources": {"site": {"pages": "./pages"}}, "tools": tools}
    _declare(context, folder, name, url, own)


def declare_shop(context: Context, folder: Path, url: str) -> None:
    (folder / "shop.py").write_text(SHOP)
    sources = {"shop": {"python": "shop.py"}}
    own = {"instructions": "Answer about orders.", "sources": sources, "tools": SHOP_TOOLS}
    _declare(context, folder, SHOPKEEPER, url, own)


def add_cases(context: Context, folder: Path, name: str, count: int) -> None:
    listed = [{"goal": f"Case {n} about ink?", "uses": ["read_page"]} for n in range(count)]
    (folder / "cases.json").write_text(json.dumps(listed))
    case_sets.import_file(context, name, folder / "cases.json")


def _declare(context: Context, folder: Path, name: str, url: str, own: dict) -> None:
    model = {"name": "scripted", "url": url, "price": {"input": 1, "output": 4}}
    file = folder / f"{name}.json"
    file.write_text(json.dumps({"name": name, "model": model, "autonomy": "publish", **own}))
    asyncio.run(declarations.declare(context, file))
