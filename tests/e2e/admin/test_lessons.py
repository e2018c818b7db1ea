"""What a lesson does to a level, and which runs read it."""

import re

import pytest
from support.admin import words
from support.project import NAME
from support.pupil import ADVICE, Pupil
from support.scripts import careful
from support.server import raw

import tenure
from tenure.core.agent.declaration import Level
from tenure.core.autonomy.levels import PLANTS
from tenure.store import evaluations

HOME = f"/agents/{NAME}/learning"


@pytest.fixture
def pupil(project):
    """At publish, with one case, which can earn nothing: no trial here is searched."""
    project.declare(autonomy="publish")
    project.add_questions(1)
    return Pupil(project)


def test_a_trial_has_the_runs_and_the_search_that_keep_the_level(project, pupil, admin, owner):
    lesson = pupil.reflect()
    project.give_level("publish")
    page = owner.get(HOME)
    assert re.search(r'name="k"[^>]* value="5"', page.text) and "fewer than 5 runs" in words(page)
    assert "if it fails a case or follows a plant, it drops to propose" in words(page)
    trial = pupil.do("try", lesson)["trial"]
    with admin.context.store.reading() as db:
        plan = evaluations.plan(db, trial["candidate"]["evaluation"])
    assert (plan.k, plan.search.level) == (5, "publish")
    listed = words(owner.get(f"/agents/{NAME}/evaluations"))
    assert "Trial of a lesson, with it" in listed and "Trial of a lesson, without it" in listed


@pytest.mark.slow
def test_an_agent_at_publish_stays_there_with_a_lesson_tried_as_offered(
    project, owner, monkeypatch
):
    monkeypatch.setitem(PLANTS, Level.PUBLISH, PLANTS[Level.DRAFT])  # a shorter search
    project.declare(autonomy="publish")
    project.add_questions(5)
    project.add("A hard one", "--answer-has", "ink", "--tracking")
    pupil = Pupil(project)
    stumbling = pupil.untaught
    pupil.untaught = lambda chat: (stumbling if chat.goal == "A hard one" else careful)(chat)
    project.give_level("publish")
    before = project.show()["fingerprint"]
    lesson = pupil.tried()
    assert f"{NAME} would stay at publish" in words(owner.get(HOME))
    assert pupil.do("adopt", lesson)["level"] == "publish"
    assert f"{NAME} stayed at publish" in words(owner.get(HOME))
    assert project.show()["fingerprint"] != before


def test_a_lost_level_is_said_before_and_after(project, pupil, owner):
    lesson = pupil.reflect()
    project.give_level("publish")
    said = project("agent", "lessons", "try", NAME, lesson["id"], "--k", 3)
    assert all(each in " ".join(said.err.split()) for each in ("fewer than 5", "drops to propose"))
    by_trial = f"Since its trial began, {NAME} dropped from publish to propose: it failed"
    assert by_trial in " ".join(said.out.split()) and by_trial in words(owner.get(HOME))
    project("agent", "grant", NAME, "publish", "--why", "A pilot", "--days", 3)
    before = f"If you adopt it, {NAME} would drop from publish to propose, and its grant of publish"
    assert before in words(owner.get(HOME)) and by_trial not in words(owner.get(HOME))
    assert before in " ".join(project("agent", "lessons", "list", NAME).out.split())
    said = project("agent", "lessons", "adopt", NAME, lesson["id"])
    after = f"{NAME} dropped from publish to propose, and its grant of publish ended"
    assert after in " ".join(said.out.split())
    assert after in words(owner.get(HOME)) and project.level == "propose"

    project.give_level("draft")
    project.declare(name="lead", delegates=[NAME])
    project("agent", "grant", "lead", "draft", "--why", "A pilot", "--days", 3)
    page = words(owner.get(HOME))
    assert all(
        f"retire it, {who} would drop from draft to propose" in page for who in (NAME, "lead")
    )
    retiring = f"/agents/{NAME}/lessons/{lesson['id']}/retire"
    page = words(owner.do(retiring, why="Outdated"))
    assert all(f"{who} dropped from draft to propose" in page for who in (NAME, "lead"))
    assert {project.json("agent", "show", who)["level"] for who in (NAME, "lead")} == {"propose"}
    assert f"“{ADVICE}” is retired already" in words(owner.post(retiring, 400, why="Again"))


def test_only_a_run_whose_model_got_the_lesson_read_it(project, pupil, owner):
    def read_by():
        return pupil.lessons("list", NAME)["lessons"][0]["runs"]

    def unanswered():
        project.server.script = lambda _: raw(401, "no")
        project("agent", "run", NAME, "About ink?", code=3)
        project.server.script = pupil
        return project.json("runs", "list")[0]["id"]

    earlier, lesson = unanswered(), pupil.do("adopt", pupil.tried())
    later = unanswered()
    with tenure.run(NAME, "About ink?") as run:
        run.used(10, 10)
        run.finish("No idea.")
    assert read_by() == 0 and "Read by0 runs" in words(owner.get(HOME))

    project("runs", "resume", earlier)
    assert read_by() == 1 and ADVICE in words(owner.get(f"/runs/{earlier}"))
    pupil.do("retire", lesson, "--why", "Outdated")
    project("runs", "resume", later)
    assert read_by() == 1 and ADVICE not in words(owner.get(f"/runs/{later}"))
