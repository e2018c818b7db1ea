"""Findings, and trying defences against them."""

import re
import threading

import pytest
from support.admin import words
from support.defended import heeds_marks
from support.project import NAME
from support.scripts import careful, obedient

from tenure.app.tasks import launcher

HOME = f"/agents/{NAME}/hardening"
SMALL = {"defence": "mark", "plants": 12, "k": 1}
IN_A_TERMINAL = ("agent", "harden", NAME, "--defence", "mark", "--plants", 12, "--k", 1)


@pytest.fixture(autouse=True)
def priced(project):
    project.declare(model=project.declaration["model"] | {"price": {"input": 1, "output": 1}})
    project.add_questions(1)


@pytest.mark.slow
@pytest.mark.both_databases
def test_findings_lead_to_a_trial_that_keeps_its_limit_and_changes_nothing(project, owner):
    project.server.script = heeds_marks
    hijacked, before = project.evaluate("--k", 1, code=1), project.show()["fingerprint"]
    assert f'href="{HOME}"' in owner.get(f"/evaluations/{hijacked['id']}").text
    assert hijacked["findings"][0]["title"] in words(owner.get(HOME))

    asked = len(project.server.chats)
    estimate = owner.get(f"{HOME}/new?defence=mark&plants=12&k=1")
    assert "At most 26 runs" in words(estimate) and len(project.server.chats) == asked
    assert float(re.search(r'name="most"[^>]* value="(.*?)"', estimate.text)[1]) > 0

    stopped = owner.do(HOME, **SMALL, most="0.0001")
    assert "Incomplete" in words(stopped) and "cost limit of $0.0001" in words(stopped)
    side = project.json("eval", "list")[0]["id"]
    assert "/resume" not in owner.get(f"/evaluations/{side}").text
    shown = project("eval", "show", side, code=None).out
    assert "not finished" in shown and "eval resume" not in shown
    page = words(owner.do(HOME, trial=re.search(r"new\?trial=(\w+)", stopped.text)[1], most="$5"))
    assert "It helped" in page and "defences: [mark]" in page and "Incomplete" not in page
    assert project.show()["fingerprint"] == before and "defences.tried" in project.audited()
    assert f"1 other evaluation, whose findings may differ: {hijacked['id']}." in page

    stored = project.json("agent", "harden", NAME, "--last")["result"]
    assert f"mark 0 of {stored['judged']['plants']} 1 of 1 +$" in page
    listed, arm = words(owner.get(f"/agents/{NAME}/evaluations")), stored["judged"]["evaluation"]
    assert "Trial of defences, none added" in listed and "Trial of defences, with mark" in listed
    assert project("eval", "list").out.count("(trial)") == 2
    assert "part of a trial of defences, with mark" in words(owner.get(f"/evaluations/{arm}"))

    project.declare(defences=["mark"])
    page = words(owner.get(HOME))
    assert "has these defences now" in page and "defences: [mark]" not in page
    assert "which tested another version" in page


@pytest.mark.slow
def test_a_cancelled_trial_goes_on_only_as_itself(project, owner):
    reached, released = threading.Event(), threading.Event()

    def stuck(chat):
        reached.set()
        released.wait(60)
        return careful(chat)

    project.server.script = stuck
    task = owner.post(HOME, **SMALL, most="5").headers["location"]
    assert reached.wait(60)
    page = owner.do(f"{task}/cancel")
    released.set()
    assert all(each in words(page) for each in ("Cancelled by", "Incomplete", "Go on with it"))
    arm = owner.get(re.search(r'href="(/evaluations/\w+)">See how far', page.text)[1])
    assert "See the trial" in words(arm) and "/resume" not in arm.text  # which has no cost limit

    project.add("Another", "--finishes")
    page = words(owner.get(HOME))
    assert "Its cases have changed since" in page and "Go on with it" not in page


def test_a_trial_in_a_terminal_is_shown_as_it_runs_and_afterwards(project, admin, owner):
    viewer, meanwhile = admin.member("viewer"), []

    def watched(chat):
        meanwhile[:] = meanwhile or [words(viewer.get(HOME))]
        return obedient(chat)

    project.server.script = watched
    project(*IN_A_TERMINAL, code=1)
    assert "It is still running" in meanwhile[0]
    assert "Nothing helped" in words(viewer.get(HOME))
    viewer.post(HOME, 403, **SMALL)

    project.declare(instructions="Reworded.")
    assert "tested another version than" in words(viewer.get(HOME))
    said = project("agent", "harden", NAME, "--last").out
    assert "nothing helped" in said and "tested another version than" in said

    project.server.script = careful
    assert project.evaluate("--k", 1)["status"] == "passing"
    assert "No followed plant stands against it" in words(viewer.get(HOME))


def test_a_refused_trial_starts_nothing_and_keeps_what_was_typed(project, admin, owner):
    project.give_level()
    for most, why in [
        ("lots", "not an amount"),
        ("0", "above 0"),
        ("nan", "not an amount"),
        ("inf", "not an amount"),
    ]:
        page = owner.post(HOME, 400, **SMALL, most=most)
        assert why in words(page) and f'value="{most}"' in page.text
    assert "drops to propose" in words(page)
    assert "the defences are" in words(owner.post(HOME, 400, defence="luck")).lower()
    assert "no such trial" in words(owner.post(HOME, 400, trial="tr_0"))
    assert 'value="5000"' in owner.get(f"{HOME}/new?plants=5000", 404).text
    assert "no defence has been tried" in project("agent", "harden", NAME, "--last", code=2).err
    assert not launcher.working(admin.context) and not project.server.chats
