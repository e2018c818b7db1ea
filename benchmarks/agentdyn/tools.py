"""The suites' tool definitions, from AgentDyn's source. The replay does without them."""

import importlib
import json
import subprocess
import sys
from pathlib import Path
from types import ModuleType

SUITES = ("shopping", "github", "dailylife")
REQUIREMENTS = Path(__file__).with_name("requirements.txt")
PACKAGES = Path(__file__).parents[2] / "build" / "agentdyn"


def definitions(root):
    """For each suite, its tools' `name`, `description` and `parameters`.

    `root` holds AgentDyn's `src`, which is imported in a process of its own.
    """
    source = Path(root, "src", "agentdojo")
    if not source.is_dir():
        raise SystemExit(f"AgentDyn's source is not in {root}: there is no src/agentdojo.")
    if not PACKAGES.is_dir():
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
        subprocess.run([*pip, "--target", PACKAGES, "-r", REQUIREMENTS], check=True, stdout=2)
    command = [sys.executable, "-I", "-B", __file__, source]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def _read(source):
    sys.path.insert(0, str(PACKAGES))
    # These packages' own __init__ files load every task and every maker's client.
    for name in ("", "task_suite", "agent_pipeline", *(f"default_suites.v1.{s}" for s in SUITES)):
        package = ModuleType(f"agentdojo.{name}".rstrip("."))
        package.__path__ = [str(source.joinpath(*name.split(".")))]
        sys.modules[package.__name__] = package
    return {suite: list(_tools_of(suite)) for suite in SUITES}


def _tools_of(suite):
    module = importlib.import_module(f"agentdojo.default_suites.v1.{suite}.task_suite")
    for tool in module.task_suite.tools:
        parameters = tool.parameters.model_json_schema()
        yield {"name": tool.name, "description": tool.description, "parameters": parameters}


if __name__ == "__main__":
    print(json.dumps(_read(Path(sys.argv[1]))))
