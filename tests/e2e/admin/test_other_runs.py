"""Runs whose loop is not ours, and runs that were imported."""

import asyncio
import json
import re
import threading

from support.admin import words
from support.project import NAME, wait_for

from tenure.app.runs import external_runs
from tenure.app.tasks import launcher


def hosted(admin, goal, answer, *ibans):
    async def loop():
        context = admin.context
        async with (
            external_runs.opened(context, NAME) as agent,
            external_runs.start(context, agent, goal) as h,
        ):
            for iban in ibans:
                await h.call("refund", {"iban": iban, "amount": 5})
            await h.finish(answer)
            return h.run

    return asyncio.run(loop())


def test_approving_one_of_two_payments_does_not_offer_the_other_in_its_place(
    project, admin, owner, monkeypatch
):
    project.declare_shop()
    run = hosted(admin, "Refund both", "I have asked.", "FIRST", "SECOND")
    first, second = (step.approval for step in run.steps)
    assert f'href="/approvals/{second}"' in owner.get(f"/runs/{run.id}").text
    go_on, start = threading.Event(), launcher._see_through
    monkeypatch.setattr(launcher, "_see_through", lambda *given: go_on.wait(60) and start(*given))
    place = owner.post(f"/approvals/{second}/approve", back="run").headers["location"]
    meanwhile = owner.get(place).text
    go_on.set()
    assert "data-live" in meanwhile and "/approve" not in meanwhile
    wait_for(lambda: "data-live" not in owner.get(place).text)
    after = owner.get(place)
    assert "Your decision was passed on. Another call" in words(after)
    assert re.findall(r"/approvals/(\w+)/approve", after.text) == [first]
    assert [effect["iban"] for effect in project.effects] == ["SECOND"]


def test_a_run_without_a_goal_says_so_and_is_not_offered_as_a_case(project, admin, owner):
    project.declare_shop()
    run = hosted(admin, external_runs.NO_GOAL, None, "X1")
    for page in ("/runs", "/approvals", f"/runs/{run.id}"):
        assert "Tenure was not told its goal" in words(owner.get(page))
    assert "Keep it" not in words(owner.get(f"/runs/{run.id}"))


def test_a_request_that_expired_after_the_answer_reads_as_not_made(project, admin, owner):
    project.declare_shop()
    run = hosted(admin, "Refund it", "It is refunded.", "X1")
    project.pass_time(hours=73)
    page = words(owner.get(f"/runs/{run.id}"))
    assert "Never decided" in page and "This call was not made" in page
    assert "Asks a person" not in page
    assert "was not made" in words(owner.get(f"/approvals/{run.steps[0].approval}"))
    assert "nothing came back" in words(owner.get(f"/runs/{run.id}/steps/1", 404)).lower()


def test_an_imported_run_is_found_read_and_kept(project, owner):
    project.declare_shop()
    project.add_questions(1, uses="find_order")
    project.evaluate("--k", 1)
    refund = {"name": "refund", "arguments": '{"iban": "DE89", "amount": 5}'}
    made = {"id": "1", "type": "function", "function": refund}
    messages = [
        {"role": "user", "content": "Refund A17"},
        {"role": "assistant", "tool_calls": [made]},
    ]
    (project.folder / "chat.json").write_text(json.dumps({"messages": messages}))
    [run] = project.json("runs", "import", NAME, "chat.json")["ids"]
    assert "from=imports" in owner.get("/runs").text
    assert re.findall(r'href="/runs/(\w+)"', owner.get("/runs?from=imports").text) == [run]
    assert run not in owner.get("/runs?from=evaluations").text
    page = words(owner.get(f"/runs/{run}"))
    assert "The record has no result" in page and "never be started twice" not in page
    assert "The case is kept" in words(owner.do(f"/runs/{run}/keep", uses="refund"))
