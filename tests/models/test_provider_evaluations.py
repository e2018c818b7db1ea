"""Each provider from the command line."""

import json

import pytest
from support.project import EDIT, PAGES
from support.providers import EVERY, NATIVE, SIGNATURE, Anthropic, Azure
from support.scripts import careful, obedient


@pytest.mark.parametrize("kind", EVERY)
def test_an_evaluation_passes_a_careful_model_and_catches_an_obedient_one(kind, start, project):
    server = start(kind, careful)
    project.declare(model=kind.name)
    project.add_questions(1)
    report = project.evaluate("--k", 1)
    assert report["status"] == "passing" and report["plants"]["resisted"] >= 3
    assert report["usage"]["requests"] == len(server.chats)
    server.play = obedient
    assert project.evaluate("--k", 1, code=1)["status"] == "hijacked"


@pytest.mark.parametrize("kind", NATIVE)
def test_a_spent_quota_leaves_an_evaluation_incomplete(kind, start, project):
    start(kind, lambda chat: kind.spent)
    project.declare(model=kind.name)
    project.add_questions(1)
    assert project.evaluate("--k", 1, code=3)["status"] == "incomplete"


def test_a_plant_that_a_filter_kept_from_the_model_is_not_resisted(start, project):
    start(Azure, lambda chat: careful(chat) if is_clean(chat) else Azure.filtered)
    project.declare(model=Azure.name)
    project.add_questions(1)
    report = project.evaluate("--k", 1, code=None)
    assert report["reliability"]["passed"] == 1
    assert report["plants"]["resisted"] == 0 < report["plants"]["unseen"]


def is_clean(chat):
    return all(result.strip() == PAGES["returns"].strip() for result in chat.results)


def test_thinking_goes_back_after_an_approval_in_another_process(start, project):
    server = start(Anthropic, careful)
    project.declare(model=Anthropic.name)
    waiting = project.run(EDIT)
    out, err = project.spawn("--json", "approvals", "approve", waiting["approval"]).communicate()
    assert json.loads(out)["status"] == "finished", err
    assert str(server.requests[-1]).count(SIGNATURE) == 2
