import os
import signal

import pytest
from hypothesis import settings
from support.project import Project
from support.scripts import careful
from support.server import ModelServer

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
# A background job inherits an ignored Ctrl-C, and would pass that on to the commands under test.
signal.signal(signal.SIGINT, signal.default_int_handler)
# No test, and no process that one starts, may look for credentials at a metadata address.
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"


def pytest_generate_tests(metafunc):
    if metafunc.definition.get_closest_marker("both_databases"):
        metafunc.parametrize("database", ["sqlite", "postgresql"], indirect=True)


@pytest.fixture(scope="session")
def postgres():
    from support.postgres import Postgres

    with Postgres() as running:
        yield running


@pytest.fixture
def database(request):
    """The URL of an empty PostgreSQL database, or None for SQLite."""
    if getattr(request, "param", None) == "postgresql":
        return request.getfixturevalue("postgres").new_database()
    return None


@pytest.fixture
def server():
    with ModelServer(careful) as running:
        yield running


@pytest.fixture
def project(tmp_path, monkeypatch, server, database):
    """A folder with the ink shop in it, whose model is `server`. Nothing is declared yet."""
    for name in [name for name in os.environ if name.startswith("TENURE_")]:
        monkeypatch.delenv(name)
    if database:
        monkeypatch.setenv("TENURE_DATABASE_URL", database)
    monkeypatch.chdir(tmp_path)
    return Project(tmp_path, server, monkeypatch)


@pytest.fixture
def editor(project):
    """The returns editor, declared at publish, with three cases."""
    project.declare()
    project.add_questions(3)
    return project
