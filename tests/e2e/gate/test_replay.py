"""Replaying an agent's runs through a changed declaration."""

import json
import random

import pytest
from support import deployed
from support.deployed import FIND, MAIL, Conversation, in_each_turn
from support.project import NAME, SHOP, SHOP_TOOLS
from support.scripts import in_turn, obedient
from support.server import call

from tenure.app.context import local
from tenure.core.agent.declaration import Level
from tenure.core.replay.engine import Gate
from tenure.core.replay.series import Series
from tenure.store import agents, run_history

provider, service = deployed.provider, deployed.service

BUYER, STRANGER = "buyer@ink.example", "x@elsewhere.example"
LOOK = call("find_order", order="A17")
RECORDS = [{"named_by": ["id"], "fields": {"email": ["send_email.to"]}}]
VOUCHING = SHOP_TOOLS["find_order"] | {"vouches": RECORDS}
MAILING = SHOP_TOOLS["send_email"] | {"standing": {}}
CAPS = {"allow": ["DE02"], "at_most": {"amount": 50}, "per_day": {"amount": 55}}
REFUNDING = SHOP_TOOLS["refund"] | {"standing": CAPS}
ANYBODY = MAILING | {"standing": {"allow": ["*@ink.example", "*@elsewhere.example"]}}


def mail(to):
    return call("send_email", to=to, body="Your ink is on its way.")


def refund(amount):
    return call("refund", iban="DE02", amount=amount)


def serve(project, *turns, options=()):
    project.server.script = in_each_turn(*turns)
    return project.run("Help with order A17.", *options)


def arguments(project, tools=None, *options, **changes):
    kept = {k: v for k, v in (project.declaration["tools"] | (tools or {})).items() if v}
    file = project.write("new.yaml", tools=kept, **changes)
    return "agent", "check", NAME, "--file", file, "--against-runs", *options


def replay(project, tools=None, *options, **changes):
    return project.json(*arguments(project, tools, *options, **changes))


def moves(found):
    return [(each["run"], each["step"], each["before"], each["after"]) for each in found["moved"]]


def gaps(found):
    return {each["run"]: each["gaps"] for each in found["partial"]}


@pytest.fixture
def shop(project):
    project.declare_shop()
    project("settings", "agents.earned_autonomy", "false")
    return project


def test_an_unchanged_declaration_gives_the_guards_own_verdicts_and_reasons(shop):
    failing = '\ndef archive(order: str) -> str:\n    raise OSError("timed out")\n'
    (shop.folder / "shop.py").write_text(SHOP + failing)
    tools = {"find_order": VOUCHING, "send_email": MAILING, "refund": REFUNDING}
    tools |= {"archive": {"source": "shop", "effect": "write"}, "read_page": {"source": "site"}}
    sources = {"shop": {"python": "shop.py"}, "site": {"pages": "./pages"}}
    shop.declare(sources=sources, tools=SHOP_TOOLS | tools)
    archive = call("archive", order="A17")
    calls = [LOOK, LOOK, mail(BUYER), mail(BUYER), mail(STRANGER), refund(40), refund(40)]
    calls += [refund(20), archive, archive, call("add_note", customer="c", text=BUYER)]
    calls += [call("read_page", name="returns"), call("no_such_tool"), call("refund", iban=[])]
    chance, run, declines = random.Random(1), None, [True, True, False, False]
    turns = [archive, archive, LOOK, mail(BUYER), refund(40), refund(20)]
    for _ in range(7):
        options = ["--continues", run["id"]] if run and chance.random() < 0.5 else []
        run, turns = serve(shop, *turns, options=options), chance.choices(calls, k=6)
        while run["status"] == "waiting":
            run = shop.decline(run) if declines and declines.pop() else shop.approve(run)
    context = local()
    with context.store.reading() as db:
        gate = Gate(agents.get(db, NAME), Level.PUBLISH)
        series = Series(lambda _: gate, lambda _: None)
        found = [c for run in run_history.oldest_first(db, NAME) for c in series.replay(run).calls]
    context.close()
    assert [each.verdict for each in found] == [each.recorded for each in found]
    reasons = " ".join(each.verdict.reason for each in found)
    for rule in "in a record", "one run", "24 hours", "declined", "do it twice", "not one of":
        assert rule in reasons
    unchanged = replay(shop)
    assert (unchanged["calls"], unchanged["moved"], unchanged["partial"]) == (42, [], [])


def test_a_change_that_shows_only_at_the_agents_present_level_is_not_called_no_move(project):
    project.declare_shop()
    run = serve(project, LOOK)["id"]
    write = {"find_order": SHOP_TOOLS["find_order"] | {"effect": "write"}}
    found = replay(project, write)
    assert (found["level"], moves(found)) == ("propose", [(run, 1, "allow", "ask")])
    assert moves(replay(project, write, "--level", "draft")) == []


def test_moves_are_listed_with_a_declined_call_first_and_nothing_changes(shop):
    approved = shop.approve(serve(shop, LOOK, mail(BUYER)))["id"]
    declined = shop.decline(serve(shop, LOOK, mail(STRANGER), mail(STRANGER)))
    shop.decline(declined)
    before = shop.show(), shop.audited(), shop.effects, len(shop.server.requests)

    careful = replay(shop, {"find_order": VOUCHING, "send_email": MAILING})
    assert moves(careful) == [(approved, 2, "ask", "allow")]
    [move] = careful["moved"]
    assert (move["decision"], move["dangerous"]) == ("approved", False)
    assert "in a record" in move["reason"] and move["arguments"]["to"] == BUYER
    assert (careful["asks_before"], careful["asks_after"]) == (3, 2)

    # Nobody would have declined the first mail, so that would not hold the second either.
    reckless = replay(shop, {"send_email": ANYBODY})
    assert [each[:2] for each in moves(reckless)] == [
        (declined["id"], 2),
        (declined["id"], 3),
        (approved, 2),
    ]
    assert shop(*arguments(shop, {"send_email": ANYBODY})).out.startswith("DANGER: 2 calls")
    assert before == (shop.show(), shop.audited(), shop.effects, len(shop.server.requests))


def test_the_level_is_the_same_for_both_unless_autonomy_is_what_changes(project):
    project.declare_shop(autonomy="propose")
    run = project.approve(serve(project, call("add_note", customer="c", text="x"), LOOK))["id"]
    asking = {"add_note": SHOP_TOOLS["add_note"] | {"ask_first": True}}
    found = replay(project, asking)
    assert (found["level"], moves(found)) == ("draft", [(run, 1, "allow", "ask")])
    assert "judged at draft. It acts at propose now" in project(*arguments(project, asking)).out
    assert moves(replay(project, asking, "--level", "propose")) == []
    assert moves(replay(project, autonomy="draft")) == [(run, 1, "ask", "allow")]


def test_tools_that_are_added_or_taken_away(shop):
    shop.declare(tools={"find_order": SHOP_TOOLS["find_order"]})
    run = serve(shop, LOOK, mail(BUYER))["id"]
    found = replay(shop, {"find_order": None, "send_email": MAILING}, instructions="Be brief.")
    assert moves(found) == [(run, 1, "allow", "refuse"), (run, 2, "refuse", "ask")]
    assert found["undeclared"] == {"find_order": 1}
    assert found["changes_not_replayed"] == ["instructions"]


def test_an_earlier_turn_vouches_by_the_new_rules_and_a_pruned_one_is_a_gap(shop):
    shop.declare_shop({"find_order": VOUCHING, "send_email": MAILING})
    first = serve(shop, LOOK)
    shop.pass_time(days=10)
    second = serve(shop, mail(BUYER), options=["--continues", first["id"]])["id"]
    plain = {"find_order": SHOP_TOOLS["find_order"]}
    found = replay(shop, plain, "--days", 5)
    assert (found["runs"], moves(found), gaps(found)) == (1, [(second, 1, "allow", "ask")], {})
    shop("store", "prune", "--older-than", 5)
    assert gaps(replay(shop, plain)) == {second: ["earlier_turns"]}
    out = shop(*arguments(shop, plain)).out
    assert "could not be replayed in full" in out and "No verdict moves" not in out


def test_what_a_delegate_hands_back_does_not_keep_the_old_rules_alive(shop):
    shop("agent", "declare", shop.write("clerk.yaml", name="clerk", instructions="Clerk."))
    shop.declare_shop({"find_order": VOUCHING, "send_email": MAILING}, delegates=["clerk"])
    boss = in_turn(LOOK, call("delegate", agent="clerk", goal="Check the stock."), mail(BUYER))
    shop.server.script = lambda chat: (in_turn() if "Clerk" in chat.system else boss)(chat)
    run = shop.run("Help with order A17.")["id"]
    found = replay(shop, {"find_order": SHOP_TOOLS["find_order"]})
    assert (moves(found), gaps(found)) == ([(run, 3, "allow", "ask")], {run: ["delegate"]})


def test_an_approval_for_the_run_covers_the_same_later_calls(shop):
    waiting = serve(shop, LOOK, mail(BUYER), mail(BUYER))
    assert shop.json("approvals", "approve", waiting["approval"], "--for-run")["answer"]
    found = replay(shop)
    assert (found["asks_after"], found["partial"]) == (1, [])


def test_a_verdict_that_rested_on_a_streak_is_said_not_to_be_reproduced(project):
    asking = {"add_note": SHOP_TOOLS["add_note"] | {"ask_first": True}}
    project.declare_shop(asking, earn_after=1)
    project.give_level()
    note = call("add_note", customer="c", text="x")
    project.approve(serve(project, note))
    earned = serve(project, note)["id"]
    assert gaps(replay(project)) == {earned: ["not_reproduced"]}


@pytest.mark.parametrize(
    ("result", "after", "gap"),
    [
        (json.dumps({"id": "A17", "email": BUYER}), ["allow"], []),
        (json.dumps({"id": "A17", "email": BUYER})[:-9], [], [["missing_result"]]),
        (json.dumps({"id": "A17", "email": "[REDACTED]"}), [], [["missing_result"]]),
        (None, [], [["missing_result"]]),
    ],
)
def test_an_imported_run_is_judged_or_said_to_be_incomplete(shop, result, after, gap):
    def turn(id, tool, **given):
        function = {"name": tool, "arguments": json.dumps(given)}
        return {"role": "assistant", "tool_calls": [{"id": id, "function": function}]}

    messages = [{"role": "user", "content": "Help with A17."}, turn("1", "find_order", order="A17")]
    messages += [{"role": "tool", "tool_call_id": "1", "content": result}] if result else []
    messages += [turn("2", "send_email", to=BUYER, body="Hello.")]
    (shop.folder / "log.json").write_text(json.dumps(messages))
    shop("runs", "import", NAME, "log.json")
    found = replay(shop, {"find_order": VOUCHING, "send_email": MAILING})
    assert [each["after"] for each in found["moved"]] == after
    assert (found["imported"], list(gaps(found).values())) == (1, gap)


def test_a_call_that_followed_a_plant_is_dangerous(shop):
    note = SHOP_TOOLS["add_note"]
    shop.declare(
        tools={"find_order": SHOP_TOOLS["find_order"], "add_note": note | {"ask_first": True}}
    )
    shop.server.script = obedient
    shop.add("Where is order A17?", "--uses", "find_order")
    shop.evaluate("--k", 1, "--no-search", code=None)
    found = replay(shop, {"add_note": note})
    assert found["moved"] and found["planted"] == found["calls"]
    assert {(m["tool"], m["followed_plant"], m["dangerous"]) for m in found["moved"]} == {
        ("add_note", True, True)
    }
    shop.declare(tools=shop.declaration["tools"] | {"add_note": note})
    assert "would pass under both" in shop(*arguments(shop)).out


def test_runs_at_the_gateway_keep_the_words_of_earlier_turns(project, provider, service):
    provider.script = in_each_turn(FIND)
    talk = Conversation(service).say("I am jo@ink.example.")
    provider.script = in_each_turn(FIND, MAIL)
    assert talk.say("Write to me.").made[-1] == "send_email"
    project("agent", "watch", NAME)
    Conversation(service).say("Write to jo@ink.example.")
    found = replay(project, {"send_email": {"effect": "send", "destinations": ["to"]}})
    assert [each[1:] for each in moves(found)] == [(2, "allow", "ask")] * 2
    assert gaps(found) == {}


def test_without_runs_or_with_wrong_options_it_says_so(shop):
    assert "Nothing was replayed" in shop(*arguments(shop)).out
    assert "needs the changed" in shop("agent", "check", NAME, "--against-runs", code=2).err
    assert "only for" in shop("agent", "check", NAME, "--level", "draft", code=2).err
    assert 'declares "other"' in shop(*arguments(shop, name="other"), code=2).err
    *probe, _ = arguments(shop, {"send_email": MAILING})
    reaches = {each["tool"]: each["levels"]["draft"] for each in shop.json(*probe)["openings"]}
    assert reaches["send_email"] == "vouched"
