import gc
import os
import signal
from functools import cache

import pytest
from hypothesis import settings
from support.paths import ROOT
from support.project import Project
from support.scripts import careful
from support.server import ModelServer

gc.disable()  # until the tests are collected: imports make many objects, and little garbage
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
# A background job inherits an ignored Ctrl-C, and would pass that on to the commands under test.
signal.signal(signal.SIGINT, signal.default_int_handler)
# No test, and no process that one starts, may look for credentials at a metadata address.
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"

SLOW = [
    "sources/browser",
    "models/embedded/test_embedded.py",
    "e2e/python_api",
    "e2e",
    "docs",
    "models/embedded/test_weights.py",
    "models/test_llama_cpp.py",
    "models/test_provider_evaluations.py",
]
"""Folders and files in which every test is marked `slow`. Those with the longest files lead."""


@cache
def _place(path):
    places = (n for n, name in enumerate(SLOW) if path.is_relative_to(ROOT / "tests" / name))
    return next(places, len(SLOW))


def pytest_itemcollected(item):
    if _place(item.path) < len(SLOW):
        item.add_marker("slow")


def pytest_collection_modifyitems(items):
    """The quick tests go last, where they keep every core busy to the end."""
    items.sort(key=lambda item: (_place(item.path), not item.get_closest_marker("slow")))


def pytest_collection_finish():
    """Keeps the garbage collector from going through every imported framework again and again."""
    gc.freeze()
    gc.set_threshold(20_000)
    gc.enable()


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


@pytest.fixture
def on_loopback(project, monkeypatch):
    """The frameworks reach the scripted model, and nothing else."""
    for name, value in {
        "OPENAI_BASE_URL": project.server.url,
        "OPENAI_API_BASE": project.server.url,
        "OPENAI_API_KEY": "none",
        "OPENAI_AGENTS_DISABLE_TRACING": "1",
        "LANGSMITH_TRACING": "false",
        "PYDANTIC_AI_NO_VERSION_CHECK": "1",
        "PYDANTIC_AI_NO_BANNER": "1",
        "DO_NOT_TRACK": "1",
    }.items():
        monkeypatch.setenv(name, value)
    answer = project.server.answer

    def with_all_fields(chat):
        reply = answer(chat)
        if isinstance(reply.body, dict) and "choices" in reply.body:
            reply.body.update(id="reply", created=1, model="scripted")
            usage = reply.body["usage"]
            usage["total_tokens"] = usage["prompt_tokens"] + usage["completion_tokens"]
        return reply

    monkeypatch.setattr(project.server, "answer", with_all_fields)
    return project
