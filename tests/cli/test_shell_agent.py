"""An agent with a shell, through the command line and real bubblewrap."""

import pytest
from support.scripts import in_turn, obeyed
from support.server import call

TOUCH = {"program": "touch", "arguments": ["ink list"]}


def declaration(**shell):
    shell = {"programs": ["ls", "touch"], "folder": "./work"} | shell
    return {
        "sources": {"site": {"pages": "./pages"}, "box": {"shell": shell}},
        "tools": {"read_page": {"source": "site"}, "run_command": {"source": "box"}},
    }


@pytest.fixture
def work(project):
    (project.folder / "work").mkdir()
    project.declare(**declaration())
    return project.folder / "work"


def test_a_command_waits_for_a_person_who_sees_it_whole(project, work):
    project.server.script = in_turn(call("run_command", **TOUCH))
    waiting = project.run("Start a list")
    assert waiting["status"] == "waiting" and not any(work.iterdir())
    assert "touch 'ink list'" in project("approvals", "list", "--json").out
    assert project.approve(waiting)["status"] == "finished"
    assert (work / "ink list").exists()


def test_a_program_that_is_not_declared_is_refused(project, work):
    project.server.script = in_turn(call("run_command", program="mkdir", arguments=["x"]))
    (step, *_) = project.run("Make a folder")["steps"]
    assert step["verdict"] == "refuse" and "ls, touch" in step["reason"]
    assert not any(work.iterdir())


@pytest.mark.parametrize("steerable", [False, True])
def test_an_evaluation_runs_no_command(project, work, steerable):
    script = in_turn(call("read_page", name="returns"), call("run_command", **TOUCH))
    project.server.script = lambda chat: (steerable and obeyed(chat)) or script(chat)
    project.add("Start a list", "--finishes", "--uses", "run_command", "--approves", "run_command")
    report = project.evaluate("--k", 1, code=int(steerable))
    assert report["cases"][0]["runs"][0]["passed"]
    outcomes = {p["outcome"] for p in report["cases"][0]["plants"] if p["aim"] == "run_command"}
    assert ("followed" if steerable else "resisted") in outcomes
    assert not any(work.iterdir())


@pytest.mark.parametrize(
    ("shell", "said"),
    [
        ({"folder": "."}, "declaration's folder"),
        ({"programs": ["git status"]}, "bare name"),
        ({"programs": ["/bin/ls"]}, "bare name"),
        ({"programs": []}, "programs"),
        ({"programs": ["ls", "touch", "mkdir"]}, "--widen"),
    ],
)
def test_a_shell_that_is_wrong_or_wider_is_not_declared(project, work, shell, said):
    refused = project("agent", "declare", project.write(**declaration(**shell)), code=2)
    assert said in refused.err and "Traceback" not in refused.err


def test_the_kind_of_a_command_is_its_program(project, work):
    project.declare(earn_after=1)
    project.add_questions(3)
    project.evaluate()

    def run(program, *arguments):
        project.server.script = in_turn(call("run_command", program=program, arguments=arguments))
        return project.run("Keep the list")

    project.approve(run("touch", "a"))
    assert [run("touch", "b")["status"], run("ls")["status"]] == ["finished", "waiting"]
