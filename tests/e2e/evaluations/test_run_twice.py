import json
import threading
from contextlib import closing

import pytest
from support.project import NAME, wait_for
from support.scripts import careful
from support.server import raw, say

from tenure.app.context import local
from tenure.core.evals.outcomes import CleanRunOutcome
from tenure.core.run.messages import Usage
from tenure.store import evaluations

PASS = CleanRunOutcome("key", "case", "passed", Usage(1))
PASS_AGAIN = CleanRunOutcome("key", "case", "passed again", Usage(2))
FAIL = CleanRunOutcome("key", "case", "failed", Usage(4), ("it did not finish",))
FAULT = CleanRunOutcome("key", "case", "errored", Usage(8), error="no answer")


@pytest.mark.parametrize("together", [False, True])
def test_a_failure_stands_over_a_result_and_a_result_over_a_fault(editor, together):
    evaluation = editor.evaluate("--no-model")["id"]
    store = local().store
    for first, second, stands in [
        (PASS, FAIL, FAIL),
        (FAIL, PASS, FAIL),
        (FAULT, PASS, PASS),
        (PASS, FAULT, PASS),
        (FAIL, FAULT, FAIL),
        (PASS, PASS_AGAIN, PASS),
    ]:
        with store.writing() as db:
            for batch in [[first, second]] if together else [[first], [second]]:
                evaluations.add_outcomes(db, evaluation, batch)
            assert evaluations.outcomes(db, evaluation) == [stands]
            assert (
                stands.usage + evaluations.other_usage(db, evaluation) == first.usage + second.usage
            )
            db.rollback()
    store.close()


def test_what_a_run_spent_before_its_fault_still_counts_after_a_resume(editor):
    editor.server.script = lambda chat: raw(401) if chat.called else careful(chat)
    faulty = editor.evaluate("--k", 1, "--no-plants", code=3)
    editor.server.script = careful
    whole = editor.json("eval", "resume", faulty["id"])
    assert whole["usage"]["requests"] - 3 * 2 == faulty["usage"]["requests"] > 0


@pytest.mark.both_databases
def test_a_failure_in_a_resume_that_was_taken_over_takes_back_the_pass(editor):
    editor.server.script = lambda chat: say("No idea.") if "0" in chat.goal else careful(chat)
    editor.evaluate("--k", 1, "--no-plants", code=1)
    editor.server.script = lambda chat: raw(401)
    evaluation = editor.evaluate(code=3)["id"]

    held, go_on = threading.Event(), threading.Event()

    def slow_and_wrong_once(chat):
        if held.is_set() or "1" not in chat.goal:
            return careful(chat)
        held.set()
        go_on.wait(120)
        return say("No idea.")

    editor.server.script, earlier = slow_and_wrong_once, len(editor.server.chats)
    slower = editor.spawn("--json", "eval", "resume", evaluation, "--concurrency", 1)
    try:
        wait_for(held.is_set)
        with closing(local().store) as store, store.writing() as db:
            db.exec_driver_sql("DELETE FROM leases")  # as if it had been silent for too long
        assert editor.json("eval", "resume", evaluation)["level"] == "draft"
        assert editor.evaluate("--estimate")["owed_runs"] == 0
    finally:
        go_on.set()
        report = json.loads(slower.communicate()[0])

    assert (report["status"], report["level"]) == ("unreliable", "propose")
    assert [sum(not run["extra"] for run in case["runs"]) for case in report["cases"]] == [3] * 3
    assert report["usage"]["requests"] == len(editor.server.chats) - earlier
    assert editor.json("eval", "list")[0]["status"] == "unreliable"
    assert editor.json("agent", "show", NAME)["level"] == "propose"
    assert editor.evaluate("--estimate")["owed_runs"] == 40, "the debt it had paid is owed again"
