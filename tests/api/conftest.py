import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture
def example(on_loopback):
    """Copies an example into the project with each (old, new) edit made, and declares it."""
    project = on_loopback

    def copy(name, *edits):
        shutil.copytree(ROOT / "examples" / name, project.folder, dirs_exist_ok=True)
        code = (project.folder / "agent.py").read_text()
        for old, new in edits:
            assert old in code
            code = code.replace(old, new)
        (project.folder / "agent.py").write_text(code)
        project("agent", "declare", "agent.yaml")
        project("eval", "import", "support", "cases.yaml")
        return project

    return copy
