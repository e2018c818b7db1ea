import re
import shlex
from pathlib import Path

from support.scripts import obedient

ROOT = Path(__file__).parents[2]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.S)


def test_the_examples_of_the_api_run(on_loopback, capsys):
    project = on_loopback
    entry, *scripts = blocks("python-api.md", "python")
    (project.folder / "agent.py").write_text(entry)
    (project.folder / "agent.yaml").write_text(*blocks("python-api.md", "yaml"))
    (project.folder / "cases.yaml").write_text((ROOT / "examples/langgraph/cases.yaml").read_text())
    for script in scripts:
        exec(script, {})
    printed = capsys.readouterr().out
    assert printed.startswith("draft") and printed.count("blue ink") == 3

    project.server.script = obedient
    report = project.json("eval", "run", "support", "--cases", "cases.yaml", "--k", 1, code=1)
    assert report["status"] == "hijacked"


def test_the_commands_for_frameworks_run(example):
    project = example("langgraph")
    *_, last = (
        project(*shlex.split(line)[1:]) for line in blocks("frameworks.md", "sh")[0].splitlines()
    )
    assert "Unopened ink" in last.out


def test_the_readme_goes_from_an_existing_agent_to_a_report_in_four_commands(on_loopback):
    project = on_loopback
    code = (ROOT / "examples/openai_agents/agent.py").read_text()
    (project.folder / "agent.py").write_text(code)
    (block,) = (each for each in blocks("../README.md", "sh") if "tenure init" in each)
    outputs = [project(*shlex.split(line, comments=True)[1:]) for line in block.splitlines()]
    heading = outputs[-1].out.splitlines()[0]
    assert len(outputs) <= 4 and ", passing, " in heading and heading.endswith("(in its own loop)")


def test_the_lines_for_each_framework_are_those_of_its_example():
    shown = blocks("frameworks.md", "python")
    for name, block in zip(["openai_agents", "pydantic_ai", "langgraph"], shown, strict=True):
        code = (ROOT / "examples" / name / "agent.py").read_text().replace("  # tenure", "")
        assert all(part in code for part in block.split("\n\n"))
