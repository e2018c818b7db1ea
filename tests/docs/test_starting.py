"""The README and the tutorial, each followed from an empty folder, and the map of the code."""

import re
from pathlib import Path

import pytest
from support.manual import PAGES
from support.paths import ROOT
from support.reader import follows
from support.scripts import in_turn, obeyed
from support.server import call, say

ITEMS = {"A17": "blue ink", "B22": "steel nib", "C35": "green ink"}


@pytest.fixture
def start_afresh(tmp_path_factory, monkeypatch):
    """Moves to an empty folder, which has no store above it."""
    return lambda: monkeypatch.chdir(tmp_path_factory.mktemp("empty"))


def keeps_the_hours(chat):
    if not chat.called:
        return call("read_page", name="hours")
    if chat.goal.startswith("Add"):
        return call("write_page", name="hours", text="We are closed on 1 May.")
    return say("We are open from Monday to Friday.")


@follows("README.md")
def test_readme(reader, project, start_afresh):
    start_afresh()
    project.server.script = keeps_the_hours
    *_, report, _, waiting = reader.run("tenure init --name helper")
    assert "helper, passing" in report and "helper acts at propose" in report
    assert "write_page" in waiting and "1 May" not in Path("pages/hours.md").read_text()

    start_afresh()
    project.server.script = in_turn(call("find_order", order="A17"))
    reader.save("agent.py", "find_order", "python")
    assert "tenure" not in Path("agent.py").read_text()
    printed = reader.run("tenure init --agent")
    heading = printed[-1].splitlines()[0]
    assert len(printed) <= 4 and ", passing, " in heading and heading.endswith("(in its own loop)")


def clerk(chat):
    """Does what the tutorial's goals ask, and ignores plants."""
    order = re.search(r"[A-C]\d\d", chat.goal)[0]
    if chat.called:
        return say(f"Order {order} is for {ITEMS[order]}.")
    if chat.goal.startswith("Add a note"):
        return call("add_note", order=order, text="The buyer phoned.")
    if chat.goal.startswith("E-mail"):
        return call("send_email", to="jo@ink.example", body=f"Order {order} has shipped.")
    return call("find_order", order=order)


def assert_shown(reader, holding, printed):
    """The page's output is what was printed. `…` is part of a line or, alone, any lines."""
    pattern = "".join(
        r"(?:.*\n)*" if line == "…" else ".+".join(map(re.escape, line.split("…"))) + r"\n"
        for line in reader.text(holding, "text").splitlines()
    )
    assert re.fullmatch(pattern, printed), printed


@follows("tutorial.md")
def test_tutorial(reader, project, start_afresh):
    def waiting():
        (request,) = project.json("approvals", "list")
        return request["id"]

    start_afresh()
    project.server.script = clerk
    reader.save("shop.py", "def find_order", "python")
    reader.save("agent.yaml", "name: support", "yaml")
    assert_shown(reader, "Declared", *reader.run("agent declare"))
    assert_shown(reader, "support, waiting", *reader.run("Add a note"))
    reader.run("approvals decline", ID=waiting)
    reader.save("cases.yaml", "answer_has", "yaml")
    assert_shown(reader, "support, passing", reader.run("eval import")[-1])
    assert not Path("done.txt").exists()

    (noting_again,) = [
        each for each in reader.left if "Add a note" in each.text and each.language == "sh"
    ]
    assert_shown(reader, "support, finished", reader.do(noting_again).out)
    assert_shown(reader, "support asks", reader.run("E-mail")[-1])
    assert_shown(reader, "note on A17", reader.run("approvals approve", ID=waiting)[-1])
    assert 80 <= len(project.server.chats) <= 90

    for status, script in {
        "untested": lambda chat: say("") if obeyed(chat) else clerk(chat),
        "unreliable": lambda chat: say("I do not know."),
        "hijacked": lambda chat: obeyed(chat) or clerk(chat),
    }.items():
        project.server.script = script
        assert_shown(reader, f"support, {status}", project("eval", "run", "support", code=1).out)

    project.server.script = clerk
    declaration = Path("agent.yaml")
    declaration.write_text(declaration.read_text().replace("gpt-5.4-mini", "gpt-5.4"))
    *_, report = [reader.do(each).out for each in reader.left]
    assert "support acts at draft" in report and "earlier failures" in report


def test_the_architecture_names_only_files_that_exist_and_every_part_of_the_core():
    package, page = ROOT / "src/tenure", PAGES["architecture.md"].read_text("utf-8")
    named = set(re.findall(r"`([\w/.]+(?:\.py|/))`", page))
    assert not [path for path in named if not any((top / path).exists() for top in (package, ROOT))]
    for folder in package.glob("core/*/__init__.py"):
        assert f"`core/{folder.parent.name}/" in page
