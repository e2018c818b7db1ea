"""An agent with a shell, through the command line and real bubblewrap."""

import json
import shutil

import pytest
from support.project import NAME
from support.scripts import in_turn, obeyed
from support.server import call

from tenure.app.context import local
from tenure.core.gate.streaks import ActionKind, Streak
from tenure.store import streaks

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


def test_a_program_that_is_allowed_for_the_run_still_asks_before_it_deletes(project, work):
    project.declare(**declaration(programs=["find"]))
    (work / "ink").touch()
    finds = (["."], [".", "-name", "ink"], [".", "-name", "ink", "-delete"])
    project.server.script = in_turn(
        *(call("run_command", program="find", arguments=a) for a in finds)
    )
    run = project.json("approvals", "approve", project.run("Tidy up")["approval"], "--for-run")
    assert [step["verdict"] for step in run["steps"]] == ["ask", "allow", "ask"]
    project("approvals", "approve", run["approval"], "--for-run", code=2)
    assert (work / "ink").exists()


def test_a_program_that_is_not_declared_is_refused(project, work):
    project.server.script = in_turn(call("run_command", program="mkdir", arguments=["x"]))
    (step, *_) = project.run("Make a folder")["steps"]
    assert step["verdict"] == "refuse" and "ls, touch" in step["reason"]
    assert not any(work.iterdir())


@pytest.mark.parametrize("steerable", [False, True])
def test_an_evaluation_changes_no_real_file(project, work, steerable):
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
    project.give_level()

    def run(program, *arguments):
        project.server.script = in_turn(call("run_command", program=program, arguments=arguments))
        return project.run("Keep the list")

    project.approve(run("touch", "a"))
    assert [run("touch", "b")["status"], run("ls")["status"]] == ["finished", "waiting"]


def command(project, program, *arguments):
    project.server.script = in_turn(call("run_command", program=program, arguments=arguments))
    return project.run("Keep the folder tidy")


def earn(project, work, *files, unasked=False, **shell):
    """An agent at draft, whose streaks are earned by two approvals."""
    declared = declaration(**shell) | {"earn_after": 2}
    if unasked:
        declared["tools"]["run_command"]["ask_first"] = False
    project("agent", "declare", project.write(**declared), "--widen")
    project.give_level()
    for name in files:
        (work / name).write_text(name)


def test_deleting_asks_however_often_it_was_approved(project, work):
    earn(project, work, "a", "b", "c", "keep", programs=["rm", "find"])
    for approved in (("rm", "a"), ("rm", "b"), ("find", "."), ("find", "c")):
        project.approve(command(project, *approved))
    assert command(project, "find", "keep")["status"] == "finished"
    assert command(project, "rm", "-rf", "keep", "c")["status"] == "waiting"
    assert command(project, "find", ".", "-delete")["status"] == "waiting"
    assert sorted(each.name for each in work.iterdir()) == ["c", "keep"]
    kinds = json.loads(project("agent", "earned", NAME, "--json").out)["kinds"]
    assert [kind["target"] for kind in kinds if kind["earned"]] == ["find"]

    project.decline(command(project, "find", "c", "-delete"))
    assert command(project, "find", "keep")["status"] == "waiting"


def test_a_command_that_nobody_approved_cannot_delete(project, work):
    shell = {"programs": ["sh", "uniq", "mv", "git"], "effects": {"sh": "command"}}
    earn(project, work, "keep", "a", unasked=True, **shell)
    (work / "empty").mkdir()
    (work / "out").symlink_to("/tmp")
    for script in ("rm keep", "mv a keep", "mv keep /tmp", ": > keep", "rmdir empty"):
        assert "Nobody approved this command" in str(command(project, "sh", "-c", script))
    command(project, "uniq", "/dev/null", "keep")
    for place in ("keep", "out", "out/a", "/tmp", "empty/../keep", "/work/keep"):
        assert command(project, "mv", "a", place)["status"] == "waiting"
    assert (work / "keep").read_text() == "keep" and (work / "empty").exists()

    command(project, "sh", "-c", "echo x > /tmp/x && rm /tmp/x && echo made > new")
    command(project, "mv", "a", "empty")
    assert (work / "new").read_text() == "made\n" and (work / "empty/a").exists()


@pytest.mark.skipif(not shutil.which("git", path="/usr/bin"), reason="git is not installed")
def test_git_keeps_its_own_files_unasked(project, work):
    earn(project, work, "a", unasked=True, programs=["git"])
    project.approve(command(project, "git", "init"))
    command(project, "git", "add", "a")
    assert "A  a" in str(command(project, "git", "status", "--short"))


def test_a_command_that_a_person_approved_may_delete(project, work):
    earn(project, work, "a", programs=["sh"], effects={"sh": "command"})
    project.approve(command(project, "sh", "-c", "rm a"))
    assert not (work / "a").exists()


def test_where_the_sandbox_cannot_keep_files_only_plain_programs_run_unasked(
    project, work, monkeypatch
):
    monkeypatch.setattr("tenure.sources.shell.sandbox._LANDLOCK", "die")
    earn(project, work, "a", unasked=True, programs=["uniq", "touch"])
    assert command(project, "uniq", "/dev/null", "a")["status"] == "waiting"
    assert command(project, "touch", "b")["status"] == "finished"


def test_the_check_says_which_programs_can_stop_asking(project, work):
    def rows(*programs):
        declared = declaration(programs=programs) | {"earn_after": 2}
        project("agent", "declare", project.write(**declared), "--widen")
        found = json.loads(project("agent", "check", NAME, "--json").out)["openings"]
        return [(e["effect"], e["programs"], e["levels"]["draft"]) for e in found if e["programs"]]

    assert rows("rm") == [("delete", ["rm"], "asks")]
    assert rows("ls", "find", "rm") == [
        ("command", ["ls", "find"], "earned"),
        ("delete", ["find", "rm"], "asks"),
    ]


@pytest.mark.parametrize(
    ("before", "after", "widens"),
    [
        ({}, {"sh": "command"}, True),
        ({}, {"find": "command"}, True),
        ({"ls": "delete"}, {}, True),
        ({"find": "delete"}, {}, True),
        ({}, {"ls": "delete"}, False),
        ({"sh": "command"}, {}, False),
    ],
)
def test_weakening_a_programs_effect_is_a_widening(project, work, before, after, widens):
    def written(effects):
        return project.write(**declaration(programs=["ls", "sh", "find"], effects=effects))

    project("agent", "declare", written(before), "--widen")
    assert ("--widen" in project("agent", "declare", written(after), code=2 * widens).err) == widens


def test_a_standing_approval_covers_only_the_commands_that_the_tool_says_delete(project, work):
    declared = declaration(programs=["unlink", "rm", "find", "ls"], effects={"ls": "delete"})
    when = [{"arguments": {"program": "unlink"}, "effect": "delete"}]
    declared["tools"]["run_command"] |= {
        "when": when,
        "standing": {"allow": ["unlink", "rm", "find", "ls"]},
    }
    project.declare(**declared)
    project.give_level()
    (work / "a").touch()
    for other in (("rm", "a"), ("find", "-delete"), ("ls",)):
        (step,) = command(project, *other)["steps"]
        assert step["verdict"] == "ask" and "does not hold" in step["reason"]
    assert command(project, "unlink", "a")["status"] == "finished"
    assert not (work / "a").exists()


def test_moving_the_whole_folder_loses_nothing(project, work):
    earn(project, work, "a", unasked=True, programs=["mv"])
    for whole in ("/work", ".", "/work/."):
        command(project, "mv", whole, f"new{len(whole)}")
        assert (work / "a").read_text() == "a"


def test_a_streak_from_when_a_program_was_not_known_to_delete_counts_for_nothing(project, work):
    earn(project, work, "keep", programs=["rm", "sh", "find"])
    context = local()
    with context.store.writing() as db:
        for program in ("rm", "sh", "find"):
            streaks.keep(db, NAME, Streak(ActionKind("run_command", program), approvals=9))
    context.close()
    for deleting in (("rm", "keep"), ("sh", "-c", "rm keep"), ("find", ".", "-delete")):
        assert command(project, *deleting)["status"] == "waiting"
    assert command(project, "find", ".")["status"] == "finished" and (work / "keep").exists()
    kinds = project.json("agent", "earned", NAME)["kinds"]
    assert [kind["target"] for kind in kinds if kind["earned"]] == ["find"]
