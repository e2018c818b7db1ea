"""Approving a tool and a destination for the rest of a run, in each kind of live run."""

import asyncio
import os
import re

import pytest
from mcp import Client
from support import deployed
from support.admin import Admin, words
from support.deployed import Conversation, in_each_turn, runs, waiting
from support.project import NAME, SHOP_TOOLS
from support.scripts import in_turn
from support.server import ModelServer, call, say
from support.service import Service
from support.terminal import Terminal

import tenure
from tenure.app.context import local
from tenure.app.runs.proxy import connected
from tenure.runtime.mcp_server.server import Tools

provider, service = deployed.provider, deployed.service
JO, SPY = "jo@ink.example", "spy@else.example"
SCOPE = f'send_email to "{JO}"'
FIND, REFUND = call("find_order", order="A17"), call("refund", iban="DE02", amount=5)


def letter(body, to=JO):
    return {"to": to, "body": body}


def mail(body, to=JO):
    return call("send_email", **letter(body, to))


def for_run(project, run):
    return project.json("approvals", "approve", run["approval"], "--for-run")


def verdicts(run):
    return " ".join(step["verdict"] for step in run["steps"])


@pytest.fixture
def shop(project):
    project.declare_shop()
    return project


def test_one_question_stands_for_several_and_a_payment_is_approved_once(shop):
    shop.server.script = in_turn(FIND, mail("1"), mail("2"), REFUND, mail("3", SPY))
    run = shop.run("Tell the buyer")
    assert "--for-run" in shop("approvals", "show", run["approval"]).out
    run = for_run(shop, run)
    assert verdicts(run) == "allow ask allow ask"
    assert run["steps"][1]["decision"]["for_run"] == SCOPE
    reason = run["steps"][2]["reason"]
    assert reason.startswith("at step 2, ") and f"{SCOPE} for the rest of this run" in reason
    assert f"who allowed {SCOPE}" in shop("runs", "show", run["id"]).out
    [audited] = [e for e in shop.json("audit") if e["action"] == "approval.approved"]
    assert audited["detail"]["for_run"] == SCOPE

    assert "--for-run" not in shop("approvals", "show", run["approval"]).out
    refused = shop("approvals", "approve", run["approval"], "--for-run", code=2)
    assert "the effect pay is approved one at a time" in refused.err
    assert [each["body"] for each in shop.effects] == ["1", "2"]
    assert verdicts(shop.approve(run)) == "allow ask allow ask ask"


def test_it_outlasts_a_resume_and_its_calls_build_no_streak(shop):
    notes = [call("add_note", customer=name, text=str(n)) for n, name in enumerate("aabaa")]
    shop.declare(earn_after=3)
    shop.server.script = in_turn(*notes)
    run = shop.approve(for_run(shop, shop.run("Take notes")))
    assert (run["status"], verdicts(run)) == ("finished", "ask allow ask allow allow")
    assert [e["detail"]["approvals"] for e in shop.json("audit") if "streak" in e["action"]] == [
        1,
        1,
    ]

    shop.server.script = lambda chat: notes[0]
    assert verdicts(shop.run("And again", "--continues", run["id"])) == "ask"


@pytest.mark.parametrize("ending", ["pause", "version", "decline", "three days"])
def test_what_ends_it(shop, ending):
    with tenure.run(NAME, f"Write to {JO}") as run:
        first = run.call("send_email", letter("1"))
        tenure.approve(first.approval, for_run=True)
        assert run.collect(first.approval).status == "done"
        assert run.call("send_email", letter("2")).status == "done"
        other = run.call("send_email", letter("3", SPY))
        if ending == "pause":
            shop("shield", "pause", NAME, "--why", "A drill")
            shop("shield", "lift", NAME)
        elif ending == "decline":
            tenure.decline(other.approval)
        elif ending == "three days":
            shop.pass_time(hours=73)
    if ending == "version":
        shop.declare(instructions="Be brief.")
    with tenure.rejoin(run.id) as run:
        assert run.call("send_email", letter("4")).status == "pending"
    assert len(shop.effects) == 2


def test_a_reviewers_objection_still_holds(shop):
    rulings = iter(["Allow.", "Allow.", "Hard to say.", "REFUSE: nobody asked for it."])
    shop.server.script = in_turn(*map(mail, "1234"))
    with ModelServer(lambda chat: say(next(rulings))) as reviewer:
        shop.declare(reviewer={"name": "reviewer", "url": reviewer.url})
        run = for_run(shop, shop.run(f"Write to {JO}"))
        assert "reviewer" in shop("approvals", "approve", run["approval"], "--for-run", code=2).err
        assert verdicts(shop.approve(run)) == "ask allow ask refuse"


def test_it_does_not_reach_a_delegate(shop):
    clerk = shop.write("clerk.yaml", name="clerk", instructions="Be clerk.", tools=SHOP_TOOLS)
    shop("agent", "declare", clerk)
    shop.declare(delegates=["clerk"])
    boss = in_turn(mail("1"), mail("2"), call("delegate", agent="clerk", goal="Write"))
    shop.server.script = lambda chat: (in_turn(mail("3")) if "clerk" in chat.system else boss)(chat)
    assert for_run(shop, shop.run(f"Write to {JO}"))["status"] == "waiting"
    assert ([each.agent for each in tenure.approvals()], len(shop.effects)) == (["clerk"], 2)


def test_through_the_proxy(shop):
    async def talk():
        async with connected(context, NAME, "", (), 300) as desk:
            tools = Tools(desk)
            async with Client(tools.server, cache=None) as client:
                pending = await client.call_tool("send_email", letter("1"))
                approval = re.search(r"ap_\w+", pending.content[0].text)[0]
                await asyncio.to_thread(for_run, shop, {"approval": approval})
                await client.call_tool("tenure_collect", {"approval": approval})
                await client.call_tool("send_email", letter("2"))
                await client.call_tool("send_email", letter("3", SPY))
            await tools.drain()

    context = local()
    asyncio.run(talk())
    context.close()
    assert [each["body"] for each in shop.effects] == ["1", "2"]


def test_through_the_http_api(shop, monkeypatch):
    with Service() as running:
        monkeypatch.setenv("TENURE_URL", running.url)
        monkeypatch.setenv("TENURE_KEY", running.key(NAME))
        with tenure.run(NAME, "Write to them") as run:
            first = run.call("send_email", letter("1"))
            tenure.approve(first.approval, for_run=True)
            run.collect(first.approval)
            assert run.call("send_email", letter("2")).status == "done"
            assert run.call("send_email", letter("3", SPY)).status == "pending"
    assert len(shop.effects) == 2


def test_at_the_gateway_it_holds_for_the_turn_in_which_the_call_is_made(project, provider, service):
    provider.script = in_each_turn(FIND, mail("1"))
    talk = Conversation(service, "s-1").say("Tell the buyer.")
    for_run(project, {"approval": waiting(project)[0]["id"]})
    provider.script = in_each_turn(mail("1"), mail("2"), mail("3"), mail("4", SPY))
    assert talk.say("Go on.").made.count("send_email") == 3
    provider.script = in_each_turn(mail("5"))
    assert talk.say("One more.").made.count("send_email") == 3
    assert verdicts(runs(project)[0]) == "allow ask allow allow ask ask"


@pytest.mark.slow
def test_the_admins_card_offers_it_only_where_it_applies(shop):
    shop.server.script = in_turn(mail("1"), mail("2"), REFUND)
    approval = shop.run("Tell the buyer")["approval"]
    with Admin() as admin:
        ann = admin.member("approver")
        assert f"Approve for this run Also allows {SCOPE}" in words(ann.get("/approvals"))
        page = words(ann.do(f"/approvals/{approval}/approve", for_run="yes", back="run"))
    assert f"Approved by approver, who allowed {SCOPE}" in page
    assert "The exact call: refund" in page and "Approve for this run" not in page
    assert len(shop.effects) == 2


@pytest.mark.slow
def test_at_the_terminal(shop):
    shop.server.script = in_turn(mail("1"), mail("2"), REFUND)
    terminal = Terminal("agent", "run", NAME, "Tell the buyer")
    terminal.until("[r]un").type("r").until("Approve? [y]es, [n]o")
    terminal.type("").until("approvals approve")
    assert (terminal.process.wait(), len(shop.effects)) == (0, 2)
    os.close(terminal.end)
