"""Whatever runs a model or a tool happens in a process of its own."""

import json
import signal
import threading
from types import SimpleNamespace

import pytest
from support.admin import Visitor, words
from support.project import EDIT, NAME, SHOP, wait_for
from support.scripts import careful, in_turn
from support.server import call, raw, say
from support.site import Site

from tenure.app.tasks import launcher

HOME = f"/agents/{NAME}"


@pytest.mark.both_databases
def test_an_evaluation_outlives_its_tab_and_is_cancelled_and_resumed(editor, admin, owner):
    go_on = threading.Event()

    def slow(chat):
        if "Question 2" in chat.goal:
            go_on.wait(120)
        return careful(chat)

    editor.server.script = slow
    place = owner.post(f"{HOME}/evaluations", k=3, attempts=1).headers["location"]
    assert owner.post(f"{HOME}/evaluations", k=3, attempts=1).headers["location"] == place
    owner.http.close()
    later = admin.owner()
    wait_for(lambda: "12 of 69 runs" in words(later.get(place)))
    assert "data-live" in later.get(place).text
    stopped = later.do(f"{place}/cancel")
    assert "Cancelled by" in words(stopped) and "6 runs still to go" in words(stopped)
    assert editor.level == "propose"
    go_on.set()
    asked = len(editor.server.chats)
    assert "Passing" in words(later.do(f"{stopped.url.path}/resume"))
    assert len(editor.server.chats) - asked == 3 * 2 + 3 + 51, "the last case, and the search"
    assert editor.level == "draft"


def with_tool(project, body):
    (project.folder / "shop.py").write_text(f"{SHOP}\nasync def odd() -> str:\n    {body}\n")
    project.declare_shop({"odd": {"source": "shop", "effect": "read"}})
    project.server.script = in_turn(call("odd"))


def test_a_tool_that_ends_its_process_leaves_the_site_up(project, owner):
    with_tool(project, "import os; os._exit(7)")
    page = owner.do(f"{HOME}/goal", goal="Be odd")
    assert "exit code 7" in words(page)
    assert "Be odd" in words(owner.get("/runs"))


def test_a_tool_that_never_returns_can_be_cancelled(project, owner):
    with_tool(project, "import time; _did('odd'); time.sleep(600)")
    place = owner.post(f"{HOME}/goal", goal="Be odd").headers["location"]
    wait_for(lambda: project.effects)
    assert owner.get(place).url.path.startswith("/runs/")
    assert "Cancelled by" in words(owner.do(f"{place}/cancel"))


def test_no_page_runs_a_users_code(project, owner):
    (project.folder / "shop.py").write_text(f"{SHOP}\n_did('imported')\n")
    project.declare_shop()
    project.add_questions(1, uses="find_order")
    waiting = project.call("refund", iban="X1", amount=5)
    evaluation = project.evaluate("--k", 1)["id"]
    (project.folder / "effects.log").unlink()
    pages = ["/agents", "/approvals", f"/runs/{waiting['id']}", f"/evaluations/{evaluation}"]
    for page in pages + [HOME + each for each in ("", "/cases", "/evaluations", "/learning")]:
        owner.get(page)
    assert project.effects == []


def test_two_people_who_approve_at_once_pay_once(project, admin, owner):
    project.declare_shop()
    request = project.call("refund", iban="X1", amount=5)["approval"]
    people = [owner, admin.member("approver")]
    codes = [each.send(f"/approvals/{request}/approve").status_code for each in people]
    admin.settle()
    assert codes[0] == 303
    assert [effect["tool"] for effect in project.effects] == ["refund"]
    assert "no longer waits" in words(owner.post(f"/approvals/{request}/approve", 400))


def test_a_draft_that_changed_after_it_was_shown_asks_again(editor, owner):
    editor.approve(editor.call("write_page", name="returns", text="Shown"))
    shown = editor.call("publish_page", name="returns")["approval"]
    assert "+Shown" in words(owner.get("/approvals"))
    editor.approve(editor.call("write_page", name="returns", text="Swapped"))
    page = owner.do(f"/approvals/{shown}/approve")
    assert "+Swapped" in words(page) and f"{shown}/approve" not in page.text
    assert "Swapped" not in editor.page("returns")


def test_a_deciders_request_takes_an_answer(editor, admin):
    editor.declare(deciders={"fair": {"question": "Is it fair?", "answers": ["fair", "unfair"]}})
    answers = iter(["fair", "unfair", "fair"])
    asking = in_turn(call("fair", about="It leaked."))
    editor.server.script = lambda chat: asking(chat) if chat.tools else say(next(answers))
    request, approver = editor.run("Judge it")["approval"], admin.member("approver")
    assert 'type="radio" name="answer" value="unfair"' in approver.get("/approvals").text
    assert "Approved by approver" in words(
        approver.do(f"/approvals/{request}/approve", answer="unfair")
    )
    assert "unfair" in editor.server.chats[-1].results[-1]


def test_a_run_that_met_a_fault_says_why_and_can_go_on(editor, owner):
    editor.server.script = lambda chat: raw(401, {"error": {"message": "no such key"}})
    page = owner.do(f"{HOME}/goal", goal="About ink?")
    assert "It could not go on" in words(page)
    editor.server.script = careful
    assert "Unopened ink" in words(owner.do(f"{page.url.path}/resume"))


@pytest.mark.both_databases
def test_a_pause_holds_a_request_and_an_expired_one_leaves_the_inbox(editor, owner):
    request = editor.run(EDIT)["approval"]
    assert "odd edits" in words(owner.do(f"{HOME}/pause", why="odd edits"))
    assert "goes on waiting" in words(owner.do(f"/approvals/{request}/approve"))
    owner.post(f"{HOME}/lift")
    assert request in owner.get("/approvals").text
    editor.pass_time(hours=73)
    assert "Nothing is waiting" in words(owner.get("/approvals"))
    assert "has expired" in words(owner.get(f"/approvals/{request}"))


def test_wrong_work_is_refused_before_a_process_starts(editor, admin, owner):
    assert "from 1 to 100" in words(owner.post(f"{HOME}/evaluations", 400, k=101))
    assert "whole number" in words(owner.post(f"{HOME}/evaluations", 400, k="²"))
    assert "goal is empty" in words(owner.post(f"{HOME}/goal", 400, goal=" "))
    assert launcher.working(admin.context) == []


def test_an_evaluation_outlives_the_admin_itself(editor):
    go_on = threading.Event()
    editor.server.script = lambda chat: go_on.wait(120) and careful(chat)
    with editor.spawn("--json", "admin", "--port", 0) as process:
        try:
            started = json.loads(process.stdout.readline())
            visitor = Visitor(SimpleNamespace(url=started["url"]))
            visitor.get(started["link"])
            visitor.post(f"{HOME}/evaluations")
            wait_for(lambda: editor.server.chats)
        finally:
            process.send_signal(signal.SIGINT)
        process.wait(30)
        go_on.set()
        wait_for(lambda: editor.level == "draft")


def test_a_browser_agent_is_approved_step_by_step_and_cannot_open_the_admin(project, admin, owner):
    def asked():
        return [each["id"] for each in project.json("approvals", "list")]

    with Site() as shop:
        hosts = [shop.host, admin.url.removeprefix("http://")]
        tools = {tool: {"source": "web"} for tool in ("open_url", "type_text", "press")}
        project.declare(sources={"web": {"browser": {"hosts": hosts}}}, tools=tools)
        project.server.script = in_turn(
            call("open_url", url=f"{admin.url}/sign-in"),
            call("open_url", url=shop.url("/contact")),
            call("type_text", element="Message", text="Where is my ink?"),
            call("press", element="Send message"),
        )
        place = owner.post(f"{HOME}/goal", goal="Ask the shop").headers["location"]
        for _ in ("typing", "sending"):
            wait_for(asked)
            [request] = asked()
            assert f"/approvals/{request}/approve" in owner.get(place).text
            assert shop.writes == []
            owner.post(f"/approvals/{request}/approve")
            wait_for(lambda request=request: request not in asked())
        admin.settle()
    assert [sent.form["message"] for sent in shop.writes] == ["Where is my ink?"]
    assert "Done with the ink" in words(owner.get(place))
    refusal = project.server.chats[-1].results[0]
    assert "admin" in refusal and "Sign in" not in refusal
