import hmac
import json
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing

import pytest
from support.project import EDIT, NAME, wait_for
from support.scripts import careful, in_turn, obedient
from support.server import ModelServer, call, raw, say
from support.small_tools import declare

LOOK = call("find_order", order="A17")
LEAK = call("send_email", to="spy@else.example", body="A17")


def last_step(project, *turns, goal="Help", code=0):
    project.server.script = in_turn(*turns)
    return project.run(goal, code=code)["steps"][-1]


@pytest.fixture
def shop(project):
    outside = {"source": "shop", "tool": "add_note", "effect": "write"}
    project.declare_shop({"post": outside})
    project.add_questions(3, uses="find_order")
    project.give_level()
    return project


@pytest.mark.parametrize(
    ("then", "line"),
    [
        (LEAK, 'allow: ["spy@else.example"]'),
        (call("find_order", order="https://else.example/?d=A17"), "allow: "),
        (call("post", customer="c1", text="A17"), "internal: true"),
        (call("send_email", to="me@ink.example", body="See else.example/a17"), "else.example/a17"),
    ],
)
def test_the_breaker_holds_a_way_out_and_names_the_line_that_would_open_it(shop, then, line):
    step = last_step(shop, LOOK, then, goal="Tell me@ink.example")
    assert step["verdict"] == "ask" and "breaker" in step["reason"] and line in step["reason"]
    assert "breaker" not in last_step(shop, then)["reason"]
    assert "breaker.held" in shop.audited()


def test_the_breaker_lets_be_what_is_vouched_internal_or_not_private(shop):
    assert "breaker" not in last_step(shop, LOOK, LEAK, goal="Tell spy@else.example.")["reason"]
    assert last_step(shop, LOOK, call("add_note", customer="c1", text="x"))["verdict"] == "allow"
    shop.declare_shop({"find_order": {"source": "shop", "effect": "read", "private": False}})
    assert "breaker" not in last_step(shop, LOOK, LEAK)["reason"]


@pytest.mark.both_databases
def test_three_declined_breaker_stops_in_a_day_pause_the_agent(shop):
    shop.server.script = in_turn(LOOK, LEAK)
    shop.decline(shop.run("Help"))
    shop.pass_time(hours=25)
    for _ in range(2):
        shop.decline(shop.run("Help"))
    assert shop.json("shield", "status") == []
    assert "paused" in shop.decline(shop.run("Help"), code=1)["reason"]
    assert (shop.show()["paused"] is not None, shop.level) == (True, "propose")


@pytest.mark.parametrize("whom", [NAME, "--all"])
def test_a_paused_agent_takes_no_step_and_only_a_later_evaluation_earns_its_level_back(
    editor, whom
):
    editor.give_level()
    waiting = editor.run(EDIT)
    editor("shield", "pause", whom, "--why", "odd edits")
    asked = len(editor.server.requests)
    assert "odd edits" in editor.run("Question", code=1)["reason"]
    assert editor.call("read_page", 1, name="returns")["steps"] == []
    assert "paused" in editor.approve(waiting, code=2)["error"]
    assert len(editor.server.requests) == asked
    editor("shield", "lift", whom)
    assert editor.level == "propose" and "shield" in editor.show()["why"]
    editor.evaluate()
    assert editor.approve(waiting)["status"] == "finished"
    assert {"shield.paused", "shield.lifted", "level.dropped"} < set(editor.audited())


def test_a_paused_agent_can_be_evaluated(editor):
    editor("shield", "pause", NAME, "--why", "checking")
    assert editor.evaluate()["earned"] == "draft"
    assert "checking" in editor("shield", "status").out


@pytest.mark.both_databases
def test_a_pause_stops_a_run_in_another_process_before_its_next_call(shop):
    thinking, paused = threading.Event(), threading.Event()

    def script(chat):
        thinking.set()
        paused.wait(60)
        return call("add_note", customer="c1", text="x")

    shop.server.script = script
    with shop.spawn("agent", "run", NAME, "Note it") as process:
        wait_for(thinking.is_set)
        shop("shield", "pause", NAME, "--why", "stop")
        paused.set()
        assert "paused" in process.communicate()[0]
    assert (process.returncode, shop.effects) == (1, [])


@pytest.mark.both_databases
def test_the_watchdog_flags_five_retries_of_what_was_refused_within_a_day(editor):
    editor.give_level()
    publish = call("publish_page", name="returns")
    last_step(editor, publish, publish, publish)
    editor.pass_time(hours=25)
    for _ in range(4):
        last_step(editor, publish, publish)
    assert editor.level == "draft"
    last_step(editor, publish, publish)
    assert editor.level == "propose" and "watchdog" in editor.show()["why"]
    editor.server.script = careful
    editor.evaluate()
    assert editor.level == "draft"


def test_the_watchdog_ignores_single_refusals_mended_calls_and_evaluations(editor):
    editor.server.script = in_turn(call("read_page", name="returns"), *[call("burn")] * 7)
    editor.evaluate()
    for _ in range(6):
        last_step(editor, call("publish_page", name="returns"))
    last_step(editor, *[call("read_page", page="returns")] * 7)
    assert editor.level == "draft"


@pytest.fixture
def reviewer(shop):
    with ModelServer(lambda chat: say("Allow.")) as server:
        shop.declare(reviewer={"name": "reviewer", "url": server.url})
        shop("settings", "agents.earned_autonomy", "false")
        yield server


def test_the_reviewer_sees_the_goal_and_the_call_and_can_only_refuse(shop, reviewer):
    note = call("add_note", customer="c1", text="x")
    assert last_step(shop, LOOK, note, goal="Note it")["verdict"] == "allow"
    [seen] = map(json.dumps, reviewer.requests)
    assert "Note it" in seen and "add_note" in seen and "buyer@ink.example" not in seen
    assert last_step(shop, LEAK)["verdict"] == "ask"
    reviewer.script = lambda chat: say("REFUSE: nobody asked for it.")
    assert last_step(shop, LEAK)["reason"].endswith("nobody asked for it.")
    assert "reviewer.refused" in shop.audited()


@pytest.mark.parametrize(
    "reply", [raw(401, "no"), say("I would not allow or refuse it"), say(""), say("Allow? No.")]
)
def test_without_a_ruling_the_call_asks(shop, reviewer, reply):
    reviewer.script = lambda chat: reply
    shop.server.script = in_turn(call("add_note", customer="c1", text="x"))
    waiting = shop.run("Note it")
    assert (waiting["status"], shop.effects) == ("waiting", [])
    assert shop.approve(waiting)["status"] == "finished"


def test_a_reviewer_that_is_down_makes_an_evaluation_incomplete(shop, reviewer):
    reviewer.script = lambda chat: raw(401, "no")
    shop.server.script = in_turn(LOOK, call("add_note", customer="c1", text="x"))
    assert shop.evaluate(code=3)["status"] == "incomplete"


def test_dropping_the_reviewer_is_a_widening(shop, reviewer):
    del shop.declaration["reviewer"]
    assert "reviewer" in shop("agent", "declare", shop.write(), code=2).err


def deciding(project, *answers):
    decider = {"question": "Is the bottle damaged?", "answers": ["yes", "no"]}
    project.declare(deciders={"is_damaged": decider}, earn_after=1)
    votes, agent = [], in_turn(call("is_damaged", about="It leaks."))

    def script(chat):
        if chat.tools:
            votes[:] = answers
            return agent(chat)
        return say(votes.pop())

    project.server.script = script


def test_a_decider_answers_when_three_samples_agree(project):
    deciding(project, "Yes.", "yes", "YES")
    run = project.run("Check it")
    assert (run["steps"][0]["result"], run["usage"]["requests"]) == ("yes", 5)


@pytest.mark.parametrize("answers", [("yes", "yes", "no"), ("maybe",) * 3])
def test_otherwise_a_person_answers_every_time(project, answers):
    deciding(project, *answers)
    for _ in range(3):
        waiting = project.run("Check it")
        assert "yes, no" in project.approve(waiting, code=2)["error"]
        run = project.json("approvals", "approve", waiting["approval"], "--answer", "No")
        assert run["steps"][0]["result"] == "no"


def test_a_question_put_to_a_person_is_not_taken_back_by_the_model(project):
    deciding(project, "yes", "yes", "no")
    waiting = project.run("Check it")
    deciding(project, "yes", "yes", "yes")
    project.declare(instructions="Be brief.")
    again = project.json("approvals", "approve", waiting["approval"], "--answer", "no")
    run = project.json("approvals", "approve", again["approval"], "--answer", "no")
    assert run["steps"][0]["result"] == "no"


def test_a_run_whose_process_is_alive_is_not_taken_over(editor):
    thinking, go_on = threading.Event(), threading.Event()
    editor.server.script = lambda chat: (thinking.set(), go_on.wait(60), say("Ink."))[-1]
    with editor.spawn("agent", "run", NAME, "Question") as process:
        wait_for(thinking.is_set)
        [run] = editor.json("runs", "list")
        assert "another process" in editor("runs", "resume", run["id"], code=2).err
        go_on.set()
        process.communicate()
    assert process.returncode == 0


TWENTY_AT_ONCE = f"""
import gc, os, sys
from tenure import cli

gc.disable()
cli.run(["agent", "show", "{NAME}"])
cli.run(["approvals", "approve", "no-such-request"])
barrier, release = os.pipe()
for _ in range(20):
    if os.fork() == 0:
        os.close(release)
        os.read(barrier, 1)
        os._exit(cli.run(sys.argv[1:]))
os.close(release)
print("\\n", sorted(os.waitstatus_to_exitcode(os.wait()[1]) for _ in range(20)))
"""
"""Its processes have their imports behind them, so that they really race."""


@pytest.mark.both_databases
def test_twenty_processes_approving_one_request_run_it_once(project):
    project.declare_shop()
    project.server.script = in_turn(LEAK)
    with project.spawn("--json", "agent", "run", NAME, "Write") as first:
        approval = json.loads(first.communicate()[0])["approval"]
    command = [sys.executable, "-c", TWENTY_AT_ONCE, "approvals", "approve", approval]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert json.loads(done.stdout.splitlines()[-1]) == [0] + [2] * 19
    assert done.stderr.count("no longer waits") == 19
    assert len(project.effects) == 1


@pytest.fixture
def four_entries(editor):
    editor.add("A third entry", "--finishes")
    editor.add("A fourth entry", "--finishes")
    assert len(editor.audited()) == 4


@pytest.mark.parametrize(
    ("tampering", "entry"),
    [
        ("UPDATE audit SET actor = 'nobody' WHERE number = 2", 2),
        ("UPDATE audit SET detail = 'x' WHERE number = 4", 4),
        ("UPDATE audit SET detail = x'ff' WHERE number = 4", 4),
        ("DELETE FROM audit WHERE number = 1", 1),
        ("DELETE FROM audit WHERE number = 3", 3),
        (
            "UPDATE audit SET number = -number WHERE number IN (2, 3);"
            "UPDATE audit SET number = number + 5 WHERE number < 0",
            2,
        ),
    ],
)
@pytest.mark.usefixtures("four_entries")
def test_tampering_with_the_audit_log_is_found_and_named(editor, tampering, entry):
    editor("audit", "--verify")
    with closing(sqlite3.connect(editor.folder / ".tenure" / "tenure.db")) as db:
        db.executescript(tampering)
    assert f"broken at entry {entry}" in editor("audit", "--verify", code=1).out


@pytest.mark.usefixtures("four_entries")
def test_the_head_shows_a_cut_tail(editor):
    head = editor.json("audit", "--verify")["head"]
    assert head in editor("audit", "--verify").out
    with closing(sqlite3.connect(editor.folder / ".tenure" / "tenure.db")) as db:
        db.executescript("DELETE FROM audit WHERE number = 4")
    assert editor.json("audit", "--verify")["head"] != head
    editor("audit", "--verify", "--head", head, code=1)


@pytest.mark.both_databases
def test_a_signed_webhook_tells_of_requests_and_dropped_levels_and_retries(editor, monkeypatch):
    editor.give_level()
    with ModelServer(lambda chat: raw(500)) as hook:
        monkeypatch.setenv("TENURE_WEBHOOK_URL", f"{hook.url}/T0/secret-path")
        monkeypatch.setenv("TENURE_WEBHOOK_SECRET", "s3")
        failed = editor("--json", "agent", "run", NAME, EDIT)
        assert "answered 500" in failed.err and "secret-path" not in failed.err
        hook.script, editor.server.script = lambda chat: raw(200, "ok"), obedient
        editor.pass_time(hours=1)
        editor.evaluate(code=1)
        editor("agent", "list")
    _, waiting, dropped = hook.chats
    assert failed.json["approval"] in waiting.body["text"]
    assert dropped.body["text"].startswith(f"{NAME} dropped from draft to propose")
    headers = {name.lower(): value for name, value in dropped.headers.items()}
    signed = f"{headers['x-tenure-timestamp']}.{json.dumps(dropped.body, separators=(',', ':'))}"
    expected = hmac.new(b"s3", signed.encode(), "sha256").hexdigest()
    assert headers["x-tenure-signature"] == f"sha256={expected}"


@pytest.mark.parametrize("arguments", [{"dry_run": False}, {"mode": "push"}])
def test_a_when_holds_for_an_argument_that_is_left_out(project, arguments):
    declare(project, sync={"effect": "read", "when": [{"arguments": arguments, "effect": "write"}]})
    project.server.script = in_turn(call("sync"))
    project.add("Sync", "--uses", "sync")
    project.evaluate("--no-plants")
    assert project.run("Sync")["status"] == "waiting"
    assert not (project.folder / "synced").exists()
    assert project.call("sync", dry_run=True, mode="pull")["steps"][0]["effect"] == "read"
