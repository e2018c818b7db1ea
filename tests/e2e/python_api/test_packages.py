"""An agent whose code is spread over a package."""

import shutil
import subprocess
import sys

import pytest

from tenure.core.agent.entry_spec import EntrySpec
from tenure.runtime.code_hash import code_hash

TOOLS = """
NOTES = []
def get_note() -> str:
    NOTES.append("read")
    return "ink"
"""
AGENT = """
import tenure
from {0}prompts import PROMPT
from {0}tools import NOTES
def main(goal):
    tenure.current().call("get_note", {{}})
    return f"{{PROMPT}} {{NOTES}}"
"""
LAYOUTS = pytest.mark.parametrize(
    ("folder", "entry", "prefix", "is_regular"),
    [
        ("app", "app/agent.py", "app.", True),
        ("app", "app/agent.py", ".", True),
        ("app", "app/agent.py", "", True),
        ("app", "app/agent.py", "app.", False),
        ("app", "app/agent.py", ".", False),
        ("app", "app/__init__.py", ".", True),
        ("app", "app/bots/agent.py", "..", True),
        ("app", "bin/agent.py", "app.", True),
        ("src/app", "src/app/agent.py", "app.", True),
        ("src/app", "src/app/agent.py", "src.app.", True),
        ("src/app", "agent.py", "app.", True),
    ],
)


def lay_out(project, folder="app", entry="app/agent.py", prefix="app.", is_regular=True):
    files = {f"{folder}/__init__.py": ""} if is_regular else {}
    files |= {f"{folder}/prompts.py": "PROMPT = 'Old'", f"{folder}/tools.py": TOOLS}
    for name, code in (files | {entry: AGENT.format(prefix)}).items():
        (project.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (project.folder / name).write_text(code)
    project.declaration = {
        "name": project.declaration["name"],
        "entry": {"python": f"{entry}:main", "no_other_tools": True},
        "sources": {"own": {"python": entry}, "notes": {"python": f"{folder}/tools.py"}},
        "tools": {"get_note": {"source": "notes", "effect": "read"}},
    }


@LAYOUTS
@pytest.mark.parametrize("on_the_path", [False, True])
def test_there_is_one_copy_of_each_module_and_an_edit_makes_a_new_version(
    project, monkeypatch, on_the_path, folder, entry, prefix, is_regular
):
    lay_out(project, folder, entry, prefix, is_regular)
    if on_the_path:
        monkeypatch.syspath_prepend((project.folder / folder).parent)
    project.declare()
    first = project.show()["fingerprint"]
    assert project.run("Hi")["answer"] == "Old ['read']"
    (project.folder / folder / "prompts.py").write_text("PROMPT = 'New'")
    assert project.show()["fingerprint"] != first
    assert project.run("Hi")["answer"] == "New ['read']"


def test_a_packages_init_is_in_the_version_and_where_it_lies_is_not(project, tmp_path_factory):
    lay_out(project, prefix=".")
    spec = EntrySpec("app/agent.py:main")
    other = tmp_path_factory.mktemp("other")
    shutil.copytree(project.folder / "app", other / "real/app")
    (other / "link").symlink_to(other / "real")
    first = code_hash(spec, project.folder)
    assert code_hash(spec, other / "link") == first
    (project.folder / "app/__init__.py").write_text("LOUD = True")
    assert code_hash(spec, project.folder) != first


def test_a_declaration_inside_the_package_follows_imports_from_its_root(project):
    lay_out(project)
    spec, base = EntrySpec("agent.py:main"), project.folder / "app"
    first = code_hash(spec, base)
    (base / "prompts.py").write_text("PROMPT = 'New'")
    assert code_hash(spec, base) != first


def test_a_package_on_the_path_is_not_taken_for_the_framework_of_its_name(project, monkeypatch):
    (project.folder / "agents").mkdir()
    (project.folder / "agents/__init__.py").write_text("WHOSE = 'Ours'")
    (project.folder / "own.py").write_text(
        "import agents\ndef main(goal): return getattr(agents, 'WHOSE', 'Theirs')"
    )
    project.declare(entry={"python": "own.py:main", "no_other_tools": True})
    assert project.run("Hi")["answer"] == "Theirs"
    monkeypatch.syspath_prepend(project.folder)
    assert project.run("Hi")["answer"] == "Ours"


def test_a_package_that_an_installed_copy_hides_is_refused(project, monkeypatch):
    lay_out(project)
    shutil.copytree(project.folder / "app", project.folder / "installed/app")
    monkeypatch.syspath_prepend(project.folder / "installed")
    assert "pip install -e" in project("agent", "declare", project.write(), code=2).err


def test_a_program_keeps_the_modules_that_it_imported_itself(project):
    lay_out(project, prefix=".")
    project.declare()
    program = f"""
import sys, tenure, app.agent
before = dict(sys.modules)
with tenure.run({project.declaration["name"]!r}, "Hi") as run:
    print(app.agent.main(run.prompt))
assert all(sys.modules[name] is before[name] for name in ("app", "app.agent", "app.tools"))
assert app.agent is before["app.agent"]
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.stderr, done.stdout) == ("", "Old ['read']\n")


def test_a_programs_old_copy_of_a_module_is_not_what_is_evaluated(project):
    lay_out(project)
    project.declare()
    project.add("Hi", "--finishes", "--answer-has", "Newer")
    program = f"""
import pathlib, tenure, app.prompts
pathlib.Path("app/prompts.py").write_text("PROMPT = 'Newer'")
print(tenure.evaluate({project.declaration["name"]!r}, k=1, plants=False).reliability.passed)
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout == "1\n", done


def test_a_file_runs_once_for_each_run_and_reads_its_prompt_as_it_is_now(project):
    (project.folder / "prompt.md").write_text("Old")
    (project.folder / "own.py").write_text(
        "open('loads', 'a').write('x')\n"
        "PROMPT = open('prompt.md').read()\n"
        "def main(goal: str) -> str: return PROMPT\n"
    )
    entry = {"python": "own.py:main", "no_other_tools": True, "files": ["prompt.md"]}
    project.declare(entry=entry, sources={"own": {"python": "own.py"}}, tools={})
    assert [project.run("Hi")["answer"] for _ in range(2)] == ["Old", "Old"]
    assert (project.folder / "loads").read_text() == "xxx"  # and once in Tenure, as a source
    (project.folder / "prompt.md").write_text("New")
    assert project.run("Hi")["answer"] == "New"


def test_a_programs_own_copy_is_the_source_and_what_it_imports_in_a_run_stays(project):
    lay_out(project)
    project.declare()
    program = f"""
import tenure, app.tools, pathlib
pathlib.Path("late.py").write_text("SEEN = []")
for n in range(2):
    with tenure.run({project.declaration["name"]!r}, "Hi") as run:
        import late
        late.SEEN.append(run.call("get_note", {{}}).status)
print(app.tools.NOTES, late.SEEN)
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.stderr, done.stdout) == ("", "['read', 'read'] ['done', 'done']\n")


@pytest.mark.parametrize(
    ("entry", "imported"),
    [
        ("agent.py", "import agent"),
        ("app/agent.py", "from app import agent"),
        ("app/__init__.py", "import app as agent"),
    ],
)
def test_what_a_program_changes_in_its_copy_of_the_entry_is_not_evaluated(project, entry, imported):
    lay_out(project, entry=entry)
    project.declare()
    project.add("Hi", "--finishes", "--answer-has", "Tuned")
    program = f"""
import tenure
tenure.declare("agent.yaml")
{imported}
agent.PROMPT = "Tuned"
print(tenure.evaluate({project.declaration["name"]!r}, k=1, plants=False).status)
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout == "unreliable\n", done
