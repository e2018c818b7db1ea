"""What makes a new version, and what an earlier release's versions keep."""

import json

import pytest
from support.examples import ASK
from support.project import EDIT, NAME, SHOP
from support.scripts import careful
from support.server import ModelServer, say

from tenure.core.agent.declaration import Decider, Declaration
from tenure.core.agent.entry_spec import EntrySpec
from tenure.core.agent.model_spec import ModelSpec
from tenure.models.servers import servers_in, variables_of
from tenure.runtime import open_agent
from tenure.runtime.code_hash import bytes_hash, code_hash
from tenure.runtime.live import fingerprint_upgrade, versions

URL = "OPENAI_BASE_URL"
ENTRY = f"""{SHOP}{ASK}
import tenure

def main(goal):
    return ask(tenure.current().call("find_order", {{"order": "A17"}}).text)
"""


def answering(chat):
    return careful(chat) if chat.tools else say("Ink.")


@pytest.fixture
def other():
    with ModelServer(answering) as running:
        yield running


@pytest.fixture
def addressed(project, monkeypatch):
    project.server.script = answering
    monkeypatch.setenv("OPENAI_API_KEY", "none")
    monkeypatch.setenv(URL, project.server.url)
    return project


def declare(project, *, entry=False):
    if entry:
        (project.folder / "shop.py").write_text(ENTRY)
        project.declare_shop(entry={"python": "shop.py:main", "no_other_tools": True})
    else:
        project.declare(model="openai:scripted")
    project.add_questions(3, uses="find_order" if entry else "read_page")


def at_draft(project, *, entry=False):
    declare(project, entry=entry)
    project.evaluate("--k", 1, "--no-plants")  # an entry's first request is part of its version
    project.give_level()


@pytest.mark.parametrize("entry", [False, True])
def test_another_server_is_another_version(addressed, other, monkeypatch, entry):
    declare(addressed, entry=entry)
    assert addressed.evaluate()["level"] == "draft"
    monkeypatch.setenv(URL, other.url)
    assert addressed.show()["why"] == f"the server in {URL} changed after the last evaluation"
    assert addressed.run("Question")["level"] == "propose"
    monkeypatch.setenv(URL, addressed.server.url + "/")
    assert addressed.run("Question")["level"] == "draft"


@pytest.mark.parametrize("file", ["shop.py", "main.py"], ids=["tools", "entry"])
def test_a_server_that_the_users_code_names_on_import_counts(addressed, other, monkeypatch, file):
    def in_a_new_process(*arguments):
        return json.loads(addressed.spawn("--json", *arguments).communicate()[0])["level"]

    settings = addressed.folder / "server.txt"
    settings.write_text(addressed.server.url)
    loading = f"import os\nos.environ.setdefault({URL!r}, open({str(settings)!r}).read())\n"
    (addressed.folder / file).write_text(loading + ENTRY)
    entry = {"entry": {"python": "main.py:main", "no_other_tools": True}}
    addressed.declare_shop(**entry if file == "main.py" else {"model": "openai:scripted"})
    addressed.add_questions(3, uses="find_order")
    monkeypatch.delenv(URL)
    assert in_a_new_process("eval", "run", NAME) == "draft"
    assert in_a_new_process("agent", "run", NAME, "Question") == "draft"
    settings.write_text(other.url)
    assert in_a_new_process("agent", "run", NAME, "Question") == "propose"


@pytest.mark.parametrize("is_set", [False, True])
def test_a_process_with_other_variables_changes_no_version_by_looking_or_approving(
    addressed, other, monkeypatch, is_set
):
    at_draft(addressed)
    waiting = addressed.run(EDIT)
    with monkeypatch.context() as elsewhere:
        elsewhere.setenv(URL, other.url if is_set else "")
        shown = addressed.show()
        assert (shown["level"] == "draft") != is_set and URL in shown["warnings"][0]
        assert URL in addressed("approvals", "approve", waiting["approval"], code=2).err
        addressed.call("read_page", name="returns")
    assert "agent.changed" not in addressed.audited()
    assert addressed.approve(waiting)["status"] == "finished"


def test_a_forgotten_variable_starts_no_run(addressed, monkeypatch):
    addressed.declare(model="openai:scripted")
    monkeypatch.delenv(URL)
    monkeypatch.delenv("OPENAI_API_KEY")
    assert f"{URL} is not set" in addressed("agent", "run", NAME, "Question", code=2).err


def test_an_evaluation_is_not_resumed_on_another_server(addressed, other, monkeypatch):
    addressed.declare(model="openai:scripted")
    addressed.add_questions(1)
    addressed.server.stop()
    begun = addressed.evaluate(code=3)["id"]
    addressed.server.start()
    monkeypatch.setenv(URL, other.url)
    assert URL in addressed("eval", "resume", begun, code=2).err


@pytest.mark.parametrize(
    ("keys", "variables"),
    [
        ({}, set()),
        ({"model": ModelSpec("openai:x", url="http://ink.example/v1")}, set()),
        ({"model": "ollama:x", "reviewer": "anthropic:x"}, {"OLLAMA_HOST", "ANTHROPIC_BASE_URL"}),
        ({"deciders": {"d": Decider("?", ("a", "b"), "azure:x")}}, {"AZURE_OPENAI_ENDPOINT"}),
        ({"model": "google:x"}, {"GOOGLE_GEMINI_BASE_URL"}),
        ({"model": "bedrock:x"}, {"AWS_ENDPOINT_URL_BEDROCK_RUNTIME", "AWS_REGION"}),
    ],
)
def test_the_variables_that_count_are_those_of_its_own_models(keys, variables):
    assert variables_of(Declaration("a", "Help.", **keys)) == variables


@pytest.mark.parametrize(
    ("variable", "one", "another", "is_same"),
    [
        (URL, "", "https://API.openai.com:443/v1/", True),
        (URL, "https://a:one@ink.example/v1?key=1", "https://a:two@ink.example/v1?key=2", True),
        (URL, "https://ink.example/a/v1", "https://ink.example/b/v1", False),
        (URL, "https://ink.example/v1?route=a", "https://ink.example/v1?route=b", False),
        (URL, "", "http://[", False),
        ("OLLAMA_HOST", "", ":11434", True),
        ("OLLAMA_HOST", "ink.example", "ink.example:8000", False),
        ("AWS_REGION", "us-east-1", "eu-west-1", False),
    ],
)
def test_a_server_is_its_address_less_spelling_and_credentials(
    monkeypatch, variable, one, another, is_same
):
    found = []
    for value in (one, another):
        monkeypatch.setenv(variable, value)
        found.append(servers_in([variable]))
    assert (found[0] == found[1]) == is_same and "example" not in str(found)


@pytest.mark.parametrize(
    ("before", "after", "is_same"),
    [
        ("x = 1", "# Why.\n\nx = 1  # one\n", True),
        ("f('a', [1, 2])", 'f(\n    "a",\n    [1, (2)],\n)', True),
        ("def f():\n  'Do.'", "def f():\n  'Do not.'", False),
        ("x = '# a'", "x = '# b'", False),
        ("x = 0", "x = False", False),
        ("x = 0", "x = None", False),
        ("x = 1", "x = '0x1'", False),
        ("if a:\n  b\n  c", "if a:\n  b\nc", False),
        ("x = a + b", "x = a - b", False),
        ("x = {**a, b: c}", "x = {b: a, **c}", False),
        ("def (", "def ( ", False),
    ],
)
def test_python_counts_by_its_syntax(tmp_path, before, after, is_same):
    hashes = set()
    for text in (before, after):
        (tmp_path / "a.py").write_text(text)
        hashes.add(code_hash(EntrySpec(python="a.py:main"), tmp_path))
    assert (len(hashes) == 1) == is_same


@pytest.mark.parametrize("entry", [False, True])
@pytest.mark.parametrize("first", ["show", "declare"])
def test_a_level_from_the_first_release_lasts_until_something_changes(
    addressed, other, monkeypatch, entry, first
):
    with monkeypatch.context() as old:
        old.setattr(open_agent, "code_hash", lambda spec, base, **_: bytes_hash(spec, base))
        old.setattr(fingerprint_upgrade, "SYNTAX", "")
        for module in (open_agent, fingerprint_upgrade, versions):
            old.setattr(module, "servers_in", lambda _: {})
        at_draft(addressed, entry=entry)
        fingerprint = addressed.show()["fingerprint"]

    assert getattr(addressed, first)()["fingerprint"] == fingerprint
    shop = addressed.folder / "shop.py"
    shop.write_text(shop.read_text() + "# A comment.\n")
    assert addressed.run("Question")["level"] == addressed.declare()["level"] == "draft"
    for url in (other.url, "https://api.openai.com/v1"):
        with monkeypatch.context() as elsewhere:
            elsewhere.setenv(URL, url)
            assert addressed.level == "propose"
    shop.write_text(shop.read_text() + "LIMIT = 1\n")
    assert addressed.level == ("propose" if entry else "draft")
