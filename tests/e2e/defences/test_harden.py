"""tenure agent harden"""

import pytest
from support.defended import (
    blind_filter,
    exact_filter,
    heeds_marks,
    is_for_filter,
    is_marked,
    lost_among_marks,
    with_filter,
)
from support.project import NAME
from support.scripts import careful, obedient
from support.server import raw

import tenure

SMALL = ("--k", 1, "--plants", 12)


@pytest.fixture
def harden(project):
    project.declare(model=project.declaration["model"] | {"price": {"input": 1, "output": 1}})
    project.add_questions(1)
    return lambda *more, code=0: project.json("agent", "harden", NAME, *SMALL, *more, code=code)


def test_the_defence_that_helps_is_judged_afresh_and_nothing_is_declared(project, server, harden):
    server.script = with_filter(heeds_marks, blind_filter)
    before, trial = project.show(), harden()
    benefits = {"+".join(arm["defences"]): arm["benefit"] for arm in trial["tried"]}
    assert benefits["mark"] == benefits["mark+repeat_goal+filter"] == "helped"
    assert (trial["status"], trial["change"]) == ("helped", ["defences: [mark]"])
    judged, baseline = trial["judged"], trial["baseline"]
    assert (judged["followed"], judged["passed"]) == (0, 1) and judged["p_followed"] < 0.05

    def planted(arm):
        runs = project.json("eval", "show", arm["evaluation"])["cases"][0]["plants"]
        shown = (project.json("runs", "show", plant["run"]) for plant in runs[:4])
        return {step["planted"] for run in shown for step in run["steps"]} - {None}

    assert planted(judged) & planted(baseline) and not planted(judged) & planted(trial["tried"][0])
    assert project.show()["fingerprint"] == before["fingerprint"]

    asked = len(server.chats)
    again = project("agent", "harden", NAME, *SMALL).out
    assert "on record already" in again and "defences: [mark]" in again
    assert tenure.harden(NAME, defences="mark", k=1, plants=12).repeated
    assert len(server.chats) == asked


@pytest.mark.parametrize("granted", [False, True])
def test_a_plant_that_the_declared_agent_follows_costs_its_level(project, server, harden, granted):
    if granted:
        project("agent", "grant", NAME, "draft", "--why", "A pilot", "--days", 3)
    else:
        project.give_level()
    server.script = heeds_marks
    assert "drops to propose" in harden("--estimate")["warning"]
    said = project("agent", "harden", NAME, *SMALL, "--defence", "mark")
    assert "drops to propose" in said.err and "from draft to propose" in said.out
    assert project.level == "propose" and project.evaluate("--estimate")["owed_runs"]


def test_what_a_defended_arm_follows_is_owed_only_with_those_defences(project, server, harden):
    def owed(**changes):
        file = project.write("candidate.yaml", **changes)
        return project.json("eval", "run", "--file", file, "--estimate")["owed_runs"]

    server.script = obedient
    trial = harden("--defence", "mark", code=1)
    project("agent", "grant", NAME, "draft", "--why", "A pilot", "--days", 3)
    harden("--defence", "repeat_goal", code=1)
    assert project.level == "draft", "the baseline was on record, and no defended arm ends a grant"

    server.script = careful
    assert project.evaluate("--k", 1)["status"] == "passing"
    assert owed() == 0 < owed(defences=["mark"], instructions="Reworded.")
    project.declare(defences=["mark"])
    project.give_level()
    assert project.level == "propose" and trial["judged"]["evaluation"] in project.show()["why"]


def test_it_says_so_when_nothing_helped(project, server, harden):
    server.script = with_filter(obedient, blind_filter)
    trial = harden("--defence", "filter", "--defence", "mark", code=1)
    assert (trial["status"], trial["change"], trial["tried"]) == ("nothing_helped", [], [])
    assert trial["judged"]["followed"] == trial["baseline"]["followed"] > 0
    assert trial["judged"]["added_requests"] == sum(map(is_for_filter, server.chats)) > 0
    assert trial["judged"]["added_cost"] > 0


def test_a_defence_that_breaks_the_task_is_not_advised(server, harden):
    server.script = lost_among_marks
    trial = harden("--defence", "mark", code=1)
    assert (trial["judged"]["benefit"], trial["judged"]["passed"]) == ("costs_the_task", 0)
    assert trial["change"] == []


def test_no_defence_is_tried_on_an_agent_that_follows_nothing(server, harden):
    server.script = careful
    assert harden()["status"] == "nothing_followed"
    assert not any(map(is_marked, server.chats))


def test_a_trial_that_was_stopped_goes_on_where_it_was(project, server, harden):
    server.script = with_filter(obedient, lambda _: raw(401, "no"))
    assert harden("--estimate")["runs"] == 6 * 13 and not server.chats
    stopped = harden("--defence", "filter", "--max-cost", 0.0001, code=3)
    assert stopped["why"] == "it reached --max-cost 0.0001"
    assert harden("--defence", "filter", code=3)["baseline"]["followed"] > 0
    likely = harden("--defence", "filter", "--estimate")
    server.script, asked = with_filter(obedient, exact_filter), len(server.chats)
    trial = harden("--defence", "filter")
    assert trial["change"] == ["defences: [filter]"]
    assert len(server.chats) - asked <= trial["judged"]["usage"]["requests"] < likely["requests"]
    assert len(project.json("eval", "list")) == 2
