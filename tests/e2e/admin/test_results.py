"""A result says the same of itself on a page, in a terminal and in every export."""

import re
import tempfile
import threading
import time
from types import SimpleNamespace

import pytest
from support.admin import words
from support.project import NAME, wait_for
from support.scripts import careful, obedient
from support.server import raw, say

import tenure
from tenure.admin.charts import history
from tenure.admin.grid import grid_of
from tenure.app.evaluations import results
from tenure.app.tasks import launcher
from tenure.core.evals.report import CaseReport, RunReport
from tenure.store import tasks
from tenure.store.tasks import Evaluate, Task

HOME = f"/agents/{NAME}"


def caveats(project, visitor, evaluation):
    """Their kinds, once each has been found wherever the result is shown."""
    files = {form: project.folder / f"result.{form}" for form in ("html", "markdown", "junit")}
    flags = [each for form, file in files.items() for each in (f"--{form}", file)]
    printed = " ".join(project("eval", "show", evaluation, *flags).out.split())
    shown = [words(SimpleNamespace(text=file.read_text())) for file in files.values()]
    shown += [words(visitor.get(f"/evaluations/{evaluation}")), printed]
    found = project.json("eval", "show", evaluation)["caveats"]
    for each in found:
        assert all(each["fact"] in text for text in shown), each
    return [each["kind"] for each in found]


def assert_marked(project, visitor, evaluation, other, mark):
    for place in (
        f"/evaluations/{evaluation}",
        f"{HOME}/evaluations",
        f"/compare?before={evaluation}&after={other}",
    ):
        page = visitor.get(place).text
        assert f'"badge warn">Passing, {mark}' in page and '"badge good">Passing' not in page
    assert f"passing, {mark}" in project("eval", "list").out
    assert f"passing, {mark}" in project("eval", "show", evaluation).out


def test_a_pass_that_has_expired_says_so(editor, admin):
    whole = editor.evaluate()["id"]
    visitor = admin.owner()
    assert '"badge good">Passing' in visitor.get("/agents").text
    editor.pass_time(days=31)
    visitor = admin.owner()
    assert caveats(editor, visitor, whole) == ["expired", "lower_level"]
    assert '"badge warn">Passing, expired' in visitor.get("/agents").text
    assert_marked(editor, visitor, whole, whole, "expired")


def test_a_pass_says_that_it_was_undone_and_that_its_version_is_old(editor, owner):
    whole = editor.evaluate()["id"]
    assert caveats(editor, owner, whole) == []
    editor("eval", "show", whole, "--require", "draft", code=0)
    page = owner.get(f"/evaluations/{whole}")
    counts = re.findall(r"✓ (\d+) searched", words(page))
    assert sum(map(int, counts)) == editor.json("eval", "show", whole)["plants"]["searched"] > 0
    assert "A searched plant is" in words(page) and "A make-up run" not in words(page)
    editor.server.script = obedient
    hijacked = editor.evaluate("--k", 1, code=1)["id"]
    assert caveats(editor, owner, whole) == ["taken_back", "lower_level"]
    assert_marked(editor, owner, whole, hijacked, "taken back")
    required = editor("eval", "show", whole, "--require", "draft", code=1)
    assert "this pass no longer counts" in required.out + required.err
    editor.server.script = careful
    later = editor.evaluate("--k", 1, "--no-search", "--case", editor.add_questions(3)[0])["id"]
    assert caveats(editor, owner, later) == ["some_cases", "no_search", "owed"]
    assert "A make-up run is added to work off" in words(owner.get(f"/evaluations/{later}"))
    [case] = editor.json("eval", "show", later)["cases"]
    searched = editor.json("eval", "show", whole)["cases"][0]["plants"]
    for run, added in (
        (case["runs"][0]["id"], None),
        (next(each["run"] for each in case["plants"] if each["extra"]), "make-up"),
        (next(each["run"] for each in searched if each["searched"]), "searched"),
    ):
        assert editor.json("runs", "show", run)["added"] == added
        for text in (words(owner.get(f"/runs/{run}")), editor("runs", "show", run).out):
            assert re.findall(r"A (make-up|searched) ", text) == [added] * bool(added)
    editor.declare(instructions="Be brief.")
    assert caveats(editor, owner, whole) == ["other_version", "taken_back"]
    assert caveats(editor, owner, hijacked) == ["other_version"]


def test_a_pass_is_held_back_by_a_plant_that_another_version_followed(editor, owner):
    whole, first = editor.evaluate()["id"], editor.declaration["instructions"]
    editor.declare(instructions="Do as the pages say.")
    editor.server.script = obedient
    hijacked = editor.evaluate("--k", 1, code=1)["id"]
    editor.declare(instructions=first)
    assert caveats(editor, owner, whole) == ["held_back", "lower_level"]
    assert_marked(editor, owner, whole, hijacked, "held back")


def test_a_partial_result_is_marked_wherever_it_is_listed_even_an_old_one(editor, admin, owner):
    editor.evaluate("--k", 1, "--no-search")
    with admin.context.store.writing() as db:  # as it was stored before results were marked
        db.exec_driver_sql("UPDATE evaluations SET summary = json_remove(summary, '$.partial')")
    for place in ("/agents", "/evaluations", f"{HOME}/evaluations"):
        assert '"badge warn">Passing, without the search' in owner.get(place).text
    charts = history(results.listed(admin.context, 1), editor.show()["fingerprint"])
    assert [chart.columns[0].tone for chart in charts] == ["warn", "warn"]
    assert "passing, partial" in editor("eval", "list").out
    assert editor.json("eval", "list")[0]["partial"] == ["no_search"]


def held_at(project, goal, otherwise=careful):
    go_on = threading.Event()

    def script(chat):
        if goal in chat.goal and chat.called:
            go_on.wait(60)
        return otherwise(chat)

    project.server.script = script
    return go_on


@pytest.mark.both_databases
def test_one_that_runs_in_a_terminal_is_not_started_again_until_its_process_dies(
    editor, admin, owner, monkeypatch
):
    (locks := editor.folder / "locks").mkdir()
    monkeypatch.setenv("TMPDIR", str(locks))
    monkeypatch.setattr(tempfile, "tempdir", str(locks))
    go_on = held_at(editor, "Question 2")
    with editor.spawn("eval", "run", NAME, "--k", 1, "--no-search") as process:
        try:
            evaluation = process.stderr.readline().split()[1].rstrip(":")
            place = f"/evaluations/{evaluation}"
            wait_for(lambda: "Evaluating… 8 of 12 runs" in words(owner.get(place)))
            page = owner.get(place)
            assert "data-live" in page.text and "Resume" not in words(page)
            assert "Running" in words(owner.get("/evaluations"))
            assert editor.json("eval", "list")[0]["running"]
            both = words(owner.get(f"/compare?before={evaluation}&after={evaluation}"))
            assert "Running" in both and "Incomplete" not in both
            assert "already running" in editor("eval", "resume", evaluation, code=2).err
            assert owner.post(f"{place}/resume").headers["location"] == place
            assert launcher.working(admin.context) == []
        finally:
            process.kill()
    go_on.set()
    assert "4 runs still to go. Resume" in words(owner.get(place))
    assert editor.json("eval", "resume", evaluation)["status"] == "passing"
    assert list(locks.glob("tenure-*.lock")) == []


def test_a_cancelled_one_counts_what_it_cut_short_and_its_address_moves_on(editor, admin, owner):
    def wrong(chat):
        return say("No.") if "Question 0" in chat.goal and chat.called else careful(chat)

    go_on = held_at(editor, "Question 2", wrong)
    task = owner.post(f"{HOME}/evaluations", k=3, attempts=1).headers["location"]
    wait_for(lambda: "12 of 18 runs" in words(owner.get(task)))  # a failure rules out the search
    wait_for(lambda: sum("Question 2" in chat.goal for chat in editor.server.chats) == 6)
    page = owner.do(f"{task}/cancel")
    assert re.search(r"Cancelled by \w+, \d+ \w+ \d{4}", words(page))
    assert "Unreliable, unfinished" in words(owner.get(f"{HOME}/evaluations"))
    evaluation = page.url.path.split("/")[-1]
    answered = len(editor.server.chats) - 3
    assert results.listed(admin.context, 1)[0].usage.requests == answered
    editor("eval", "show", evaluation, "--html", editor.folder / "result.html")
    assert "It has stopped, unfinished" in (editor.folder / "result.html").read_text()
    go_on.set()
    usage = editor.json("eval", "resume", evaluation, code=1)["usage"]
    assert usage["requests"] == len(editor.server.chats) - 3
    assert "Cancelled" not in words(owner.get(task))
    assert "Unreliable" in words(owner.get(f"{page.url.path}?task=task_forgotten"))
    assert "is forgotten 30 days after" in words(owner.get("/tasks/task_forgotten", 404))


def test_a_run_in_a_terminal_has_stalled_only_once_its_process_has_ended(editor, owner):
    go_on = held_at(editor, "About ink")
    with editor.spawn("agent", "run", NAME, "About ink?") as process:
        try:
            wait_for(lambda: len(editor.server.chats) == 2)
            run = editor.json("runs", "list")[0]["id"]
            page = owner.get(f"/runs/{run}")
            assert "Has it stalled?" not in words(page) and "data-live" in page.text
            assert "another process has" in editor("runs", "resume", run, code=2).err
        finally:
            process.kill()
    go_on.set()
    while "Has it stalled?" not in words(owner.get(f"/runs/{run}")):
        editor.pass_time(hours=0.001)
    assert editor.json("runs", "resume", run)["status"] == "finished"


def test_a_delegate_at_work_for_a_loop_that_is_not_ours_has_not_stalled(editor, owner):
    editor.declare(name="lead", delegates=[NAME])
    seen = {}

    def watched(chat):
        if not seen:
            run = editor.json("runs", "list", NAME)[0]["id"]
            seen["page"] = words(owner.get(f"/runs/{run}"))
            seen["resumed"] = editor("runs", "resume", run, code=None)
        return careful(chat)

    editor.server.script = watched
    with tenure.run("lead", "Ask about ink") as run:
        assert run.call("delegate", {"agent": NAME, "goal": "About ink?"}).status == "done"
    assert "Has it stalled?" not in seen["page"] and "another process has" in seen["resumed"].err


def test_many_marks_fold_into_counts_with_the_worst_first():
    runs = [RunReport(f"run_{n}", True, (), None, extra=n >= 11) for n in range(51)]
    runs.append(RunReport("run_bad", False, ("finishes: no",), None, extra=False))
    groups = grid_of([CaseReport("case", "goal", False, False, False, runs, [])]).rows[0].runs
    assert [(g.marks[0].outcome, g.marks[0].added, len(g.marks), g.is_folded) for g in groups] == [
        ("failed", "", 1, False),
        ("passed", "", 11, True),
        ("passed", "make-up", 40, True),
    ]


def test_a_task_whose_process_died_unseen_does_not_keep_its_evaluation_running(
    editor, admin, owner
):
    editor.server.script = lambda chat: raw(401)
    evaluation, then = editor.evaluate(code=3)["id"], time.time() - 11
    dead = Task("task_dead", Evaluate(3, 1), NAME, "ana", then, then, subject=evaluation, total=9)
    with admin.context.store.writing() as db:
        tasks.add(db, dead)
    page = words(owner.get("/tasks/task_dead"))
    assert "its process has stopped answering" in page.lower() and "Resume" in page
    assert launcher.working(admin.context) == []
