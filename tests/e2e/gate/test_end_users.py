"""One agent serves many people, and each run is told whose it is."""

import asyncio
import json
from contextlib import closing

import httpx2
import pytest
from mcp import Client
from support.deployed import MAIL, Conversation, in_each_turn, provider, service
from support.project import NAME, SHOP_TOOLS
from support.scripts import in_turn
from support.server import call
from support.service import Service

import tenure
from tenure.app.context import local
from tenure.app.runs.proxy import connected
from tenure.runtime.mcp_server.server import Tools

__all__ = ["provider", "service"]

JO, ANN = "jo@ink.example", "ann@lab.example"
TO_JO = {"to": JO, "body": "Your ink is on its way."}


@pytest.fixture
def desk(project):
    mail = SHOP_TOOLS["send_email"] | {"standing": {}}
    project.declare_shop({"send_email": mail}, ours=["*@shop.example"])
    project("settings", "agents.earned_autonomy", "false")
    project.server.script = in_turn(MAIL)
    return project


def test_an_end_users_address_counts_in_their_conversation_and_in_no_other(desk):
    first = desk.run("Mail me", "--ours", JO)
    assert first["status"] == "finished"
    assert desk.run("Mail me", "--ours", ANN)["status"] == "waiting"
    assert desk.run("Mail me")["status"] == "waiting"
    for given, status in [((), "finished"), (("--ours", ANN), "waiting")]:
        desk.server.script = in_each_turn(MAIL)
        assert desk.run("Again", "--continues", first["id"], *given)["status"] == status
    called = desk.json("agent", "call", NAME, "send_email", json.dumps(TO_JO), "--ours", JO)
    assert called["status"] == "finished"
    assert desk.show()["ours"] == ["*@shop.example"]


def test_a_delegate_works_for_the_same_end_user(desk):
    desk("agent", "declare", desk.write("clerk.yaml", name="clerk", instructions="Clerk."))
    desk.declare(delegates=["clerk"])
    boss, clerk = in_turn(call("delegate", agent="clerk", goal=f"Mail {JO}")), in_turn(MAIL)
    desk.server.script = lambda chat: (clerk if "Clerk" in chat.system else boss)(chat)
    assert desk.run("Mail me", "--ours", JO)["status"] == "finished"
    assert desk.run("Mail me", "--ours", ANN)["status"] == "waiting"
    assert len(desk.effects) == 1


def test_a_case_is_run_for_its_own_end_user(desk):
    kept = desk.json("eval", "keep", desk.run("Mail me", "--ours", JO)["id"], "--finishes")["id"]
    other = desk.add("Mail me", "--ours", ANN, "--finishes")
    cases = desk.evaluate("--k", "1", "--no-search", code=None)["cases"]
    assert {case["id"]: case["passed"] for case in cases} == {kept: 1, other: 0}


def test_an_entry_that_covers_strangers_is_refused_wherever_it_is_given(desk):
    wrong = ("--ours", "*@gmail.com")
    for command in [
        ("agent", "declare", desk.write(ours=[JO, "*@gmail.com"]), "--widen"),
        ("agent", "run", NAME, "Mail me", *wrong),
        ("eval", "add", NAME, "--goal", "Mail me", "--finishes", *wrong),
        ("proxy", NAME, *wrong),
    ]:
        assert '"*@gmail.com" covers a domain where anybody' in desk(*command, code=2).err
    assert desk.json("runs", "list") == []


def test_a_program_names_its_end_user_here_and_through_the_service(desk, monkeypatch):
    def mails_sent():
        for ours in (JO, [ANN], ()):
            with tenure.run(NAME, "Mail me", ours=ours) as run:
                run.call("send_email", TO_JO)
        return len(desk.effects)

    assert mails_sent() == 1
    with Service() as running:
        key = running.key(NAME)
        monkeypatch.setenv("TENURE_URL", running.url)
        monkeypatch.setenv("TENURE_KEY", key)
        assert mails_sent() == 2
        begin, headers = {"goal": "Hi", "ours": ["*"]}, {"Authorization": f"Bearer {key}"}
        refused = httpx2.post(
            f"{running.url}/api/runs", json=begin, headers=headers, trust_env=False
        )
        assert refused.status_code == 400 and "anybody can take" in refused.text


def test_the_gateway_takes_the_end_user_from_a_header_that_no_provider_gets(service, provider):
    def chat(ours):
        talk = Conversation(service)
        talk.headers["X-Tenure-Ours"] = ours
        return talk.hear("Mail me")

    provider.script = in_each_turn(call("find_order", order="A17"), MAIL)
    assert chat(f"{ANN}, {JO}").go_on().made == ["find_order", "send_email"]
    assert chat(ANN).go_on().made == ["find_order"]
    for first, then in [(JO, ANN), (ANN, JO)]:
        changed = chat(first)
        changed.give(changed.ask())
        changed.headers["X-Tenure-Ours"] = then
        assert changed.go_on().made == ["find_order"]
    refused = chat("*@gmail.com").post()
    assert refused.status_code == 400 and "X-Tenure-Ours" in refused.text
    passed_on = {name.lower() for each in provider.chats for name in each.headers}
    assert "content-type" in passed_on and "x-tenure-ours" not in passed_on


def test_each_connection_to_the_proxy_has_its_own_end_user(desk):
    async def mails_sent(ours):
        async with connected(context, NAME, "Mail me", (), 300, ours=ours) as connection:
            tools = Tools(connection)
            async with Client(tools.server, cache=None) as client:
                await client.call_tool("find_order", {"order": "A17"})
                await client.call_tool("send_email", TO_JO)
            await tools.drain()
        return len(desk.effects)

    with closing(local()) as context:
        assert [asyncio.run(mails_sent(ours)) for ours in ([JO], [ANN], [])] == [1, 1, 1]
    assert len(desk.json("approvals", "list")) == 2


def test_at_the_gateway_a_later_turn_has_only_the_entries_that_it_brings(service, provider):
    provider.script = in_each_turn(call("find_order", order="A17"), MAIL)
    talk = Conversation(service)
    talk.headers["X-Tenure-Ours"] = JO
    assert talk.say("Mail me").made.count("send_email") == 1
    del talk.headers["X-Tenure-Ours"]
    assert talk.say("Again").made.count("send_email") == 1
    talk.headers["X-Tenure-Ours"] = ANN
    assert talk.say("Once more").made.count("send_email") == 1
