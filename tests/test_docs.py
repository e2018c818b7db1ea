"""The manual's examples, against the real readers and the real command line."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import pytest
from support.scripts import obedient

from tenure.cli.commands import app
from tenure.files import yaml_text
from tenure.files.cases import read_cases
from tenure.files.declarations import read_declaration
from tenure.files.families import read_families

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```", re.S | re.M)
RUN_BY_THE_API_TESTS = {"python-api.md", "frameworks.md"}


def blocks(language, pages=PAGES):
    found = ((page, each) for page in pages for each in FENCE.findall(page.read_text("utf-8")))
    return [(page.name, dedent(text)) for page, (kind, text) in found if kind == language]


def each_block(*languages):
    found = [block for language in languages for block in blocks(language)]
    return pytest.mark.parametrize(("page", "text"), found, ids=[page for page, _ in found])


def commands(text):
    """The arguments of each `tenure` command, with any in square brackets given."""
    for line in text.replace("\\\n", " ").splitlines():
        if found := re.match(r"(?:\w+=\S+ )*tenure (.*)|.*\$\(tenure (.*?)\)", line):
            written = re.sub(r"\[(--[\w -]+)\]", r"\1", found[1] or found[2])
            yield shlex.split(written, comments=True)


def completed(part):
    """A whole declaration, with whatever this part of one leaves to the rest of the file."""
    if all(isinstance(value, dict) and "source" in value for value in part.values()):
        part = {"tools": part}
    named = {tool["source"]: {"python": "shop.py"} for tool in part.get("tools", {}).values()}
    return {"name": "support", "instructions": "Help.", "sources": named} | part


@each_block("yaml")
def test_a_yaml_block_is_read_without_complaint(page, text, tmp_path):
    file, (data, _) = tmp_path / "block.yaml", yaml_text.load(text, page)
    file.write_text(text)
    if isinstance(data, list):
        assert read_cases(file)
    elif "families" in data:
        assert read_families(file)
    else:
        whole = completed(data)
        if whole.keys().isdisjoint(data):
            text = "tools:\n" + re.sub("(?m)^", "  ", text) + "\n"
            data = {"tools"}
        rest = "".join(f"{k}: {json.dumps(v)}\n" for k, v in whole.items() if k not in data)
        file.write_text(rest + text)
        assert read_declaration(file).declaration.name


@each_block("json", "csv")
def test_a_block_of_data_is_well_formed(page, text, tmp_path):
    if page == "case-files.md":
        file = tmp_path / ("cases.jsonl" if text.startswith("{") else "cases.csv")
        file.write_text(text)
        assert read_cases(file)
    else:
        assert json.loads(text)


@pytest.mark.parametrize(
    "arguments", [each for _, text in blocks("sh") for each in commands(text)], ids=" ".join
)
def test_a_command_is_one_that_tenure_takes(arguments):
    tokens = [each for each in arguments if each != "--json"]
    command, _, _ = app.parse_args(tokens, print_error=False, exit_on_error=False)
    assert command.__module__.startswith("tenure.")


def test_the_readmes_own_agent_is_evaluated_and_held_for_approval(project):
    readme = [ROOT / "README.md"]
    declaration = next(text for _, text in blocks("yaml", readme) if "returns-editor" in text)
    sequence = next(text for _, text in blocks("sh", readme) if "eval run returns-editor" in text)
    scripted = f"model: {json.dumps(project.declaration['model'])}"
    (project.folder / "agent.yaml").write_text(re.sub("(?m)^model: .*", scripted, declaration))
    before = project.page("returns")
    printed = "".join(project(*arguments).out for arguments in commands(sequence))
    assert "returns-editor, passing" in printed
    assert [each["tool"] for each in project.json("approvals", "list")] == ["write_page"]
    assert project.page("returns") == before


def test_every_python_block_is_run(project):
    ((page, text),) = [each for each in blocks("python") if each[0] not in RUN_BY_THE_API_TESTS]
    assert page == "sources.md"
    around = "from dataclasses import dataclass\n@dataclass\nclass Order:\n    item: str\n"
    (project.folder / "shop.py").write_text(f"{around}orders = {{7: Order('ink')}}\n{text}")
    tools = {"find_order": {"source": "shop", "effect": "read"}}
    project.declare(sources={"shop": {"python": "shop.py"}}, tools=tools)
    assert json.loads(project.call("find_order", number=7)["steps"][0]["result"]) == {"item": "ink"}


def test_the_pytest_example_passes_a_careful_agent_and_fails_an_obedient_one(project):
    project.declare()
    project.add_questions(3)
    (project.folder / "cases.jsonl").write_text(project("eval", "export", "returns-editor").out)
    (project.folder / "test_agent.py").write_text((ROOT / "examples/ci/test_agent.py").read_text())
    command = [sys.executable, "-m", "pytest", "-q", "--disable-plugin-autoload", "test_agent.py"]
    assert "2 passed" in subprocess.run(command, capture_output=True, text=True).stdout
    project.server.script = obedient
    assert "2 failed" in subprocess.run(command, capture_output=True, text=True).stdout


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", FENCE.sub("", page.read_text("utf-8")))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_relative_link_resolves(page):
    prose = re.sub(r"`[^`\n]*`", "code", FENCE.sub("", page.read_text("utf-8")))
    for path, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"
