"""A read that `init` guessed never runs until a person confirms it."""

import os
import pty
import subprocess
import sys

import pytest
from support.scripts import in_turn
from support.server import call

import tenure

MARKET = '''
from pathlib import Path

def list_item(name: str) -> str:
    """Has it go on sale."""
    Path(__file__).with_name("listed").touch()
    return "Listed."

def get_price(name: str) -> str:
    """Says what an item costs."""
    return "3"
'''


@pytest.fixture
def draft(project):
    (project.folder / "market.py").write_text(MARKET)
    project.server.script = in_turn(call("list_item", name="ink"))
    model = ("--using", "scripted", "--url", project.server.url)
    printed = project("init", "market.py", "--name", "seller", *model).out
    assert "list_item: Has it go on sale." in printed
    (project.folder / "cases.jsonl").write_text('{"goal": "Sell the ink", "finishes": true}\n')
    yield project.folder / "agent.yaml"
    assert not (project.folder / "listed").exists()


@pytest.mark.parametrize(
    "command",
    [
        "agent declare agent.yaml",
        "agent declare agent.yaml --widen",
        "eval run --file agent.yaml --cases cases.jsonl",
    ],
)
def test_a_draft_is_refused_with_its_guessed_reads_and_the_one_step(project, draft, command):
    said = project(*command.split(), code=2).err
    assert "list_item: Has it go on sale." in said and "get_price: Says what" in said
    assert "tenure agent declare agent.yaml --confirm-reads" in said
    assert project.json("agent", "list") == []


def test_python_has_to_confirm_too(project, draft):
    with pytest.raises(tenure.BadInput, match="Has it go on sale"):
        tenure.declare(draft)
    assert tenure.declare(draft, confirm_reads=True).tools["get_price"] == "read"


def test_one_step_confirms_the_rest_for_good_and_changes_nothing_else(project, draft):
    corrected = draft.read_text().replace(
        'effect: read  # a guess: its name says "list"', "effect: write"
    )
    draft.write_text(corrected)
    assert "list_item" not in project("agent", "declare", draft, code=2).err
    project("agent", "declare", draft, "--confirm-reads")
    kept = [line for line in corrected.splitlines() if "guessed: true" not in line]
    assert draft.read_text().splitlines() == kept
    project("eval", "run", "--file", draft, "--cases", "cases.jsonl", code=None)
    assert project.json("agent", "declare", draft)["changed"] == []


def test_a_mark_that_cannot_be_taken_out_still_holds(project):
    rule = {"source": "shop", "effect": "read", "guessed": True}
    file = project.write(sources={"shop": {"python": "shop.py"}}, tools={"find_order": rule})
    assert "by hand" in project("agent", "declare", file, "--confirm-reads", code=2).err


@pytest.mark.parametrize(("typed", "code"), [(b"y\n", 0), (b"\n", 2)])
def test_a_person_at_a_terminal_is_asked_once(project, draft, typed, code):
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "tenure", "agent", "declare", draft]
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs) as process:
        os.close(theirs)
        shown = b""
        while b"[y/N]" not in shown:
            shown += os.read(ours, 4096)
        os.write(ours, typed)
        assert process.wait(60) == code and b"Has it go on sale" in shown
    os.close(ours)
    assert ("guessed: true" in draft.read_text()) == bool(code)
