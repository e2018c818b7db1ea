import os

import pytest
from hypothesis import settings
from support.project import Project
from support.scripts import careful
from support.server import ModelServer

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture
def server():
    with ModelServer(careful) as running:
        yield running


@pytest.fixture
def project(tmp_path, monkeypatch, server):
    """A folder with the ink shop in it, whose model is `server`. Nothing is declared yet."""
    for name in [name for name in os.environ if name.startswith("TENURE_")]:
        monkeypatch.delenv(name)
    monkeypatch.chdir(tmp_path)
    return Project(tmp_path, server, monkeypatch)


@pytest.fixture
def editor(project):
    """The returns editor, declared at publish, with three cases."""
    project.declare()
    project.add_questions(3)
    return project
