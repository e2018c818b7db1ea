"""Deciding in the inbox, and what each card then says."""

import re
import threading
from html import unescape

import pytest
from support.admin import words
from support.project import NAME, SHOP, SHOP_TOOLS, wait_for
from support.scripts import in_turn
from support.server import call
from support.site import Site

from tenure.app.tasks import launcher
from tenure.core.gate.decide import Ask, is_same_question, plain_reason
from tenure.runtime.live import webhook

MAILER = '''
def mail(to: list[str], body: str, urgent: bool = False) -> str:
    """Write to some people at once."""
    raise RuntimeError("the mail server is full")
'''
MAIL = {"source": "shop", "effect": "send", "destinations": ["to"]}
PLACES = ["buyer@ink.example", "spy@else.example", "else.example/a17"]


def waiting(project):
    wait_for(lambda: project.json("approvals", "list"))
    return project.json("approvals", "list")[0]["id"]


def mailing(project, **rule):
    (project.folder / "shop.py").write_text(SHOP + MAILER)
    project.declare_shop({"mail": MAIL | rule})
    project("settings", "agents.earned_autonomy", "false")
    leak = call("mail", to=PLACES[:2], body=f"See {PLACES[2]}")
    project.server.script = in_turn(call("find_order", order="A17"), leak)
    return project.run("Look up order A17")


@pytest.mark.parametrize("rule", [{}, {"standing": {"allow": ["desk@ink.example"]}}])
def test_an_approver_is_told_every_unvouched_place_and_only_the_owner_the_line(
    project, owner, rule
):
    run = mailing(project, **rule)
    card = owner.get("/approvals")
    assert re.findall(r'<li><div class="written">(.*?)</div>', card.text) == PLACES
    assert "Write to some people at once." in words(card) and "urgentfalse" in words(card)
    reason = project.json("approvals", "show", run["approval"])["reason"]
    for part in reason.split("It is also held by"):
        assert all(f'"{place}"' in part for place in PLACES)
    pages = [words(card), words(owner.get(f"/runs/{run['id']}")), project("approvals", "list").out]
    assert not [page for page in pages if "allow:" in page or "tools.mail" in page]
    assert 'allow: ["buyer@ink.example", "spy@else.example", "else' in run["steps"][1]["reason"]


def test_a_notice_counts_the_places_and_quotes_none(project, monkeypatch):
    sent = []

    async def post(url, notice):
        sent.append(notice.text)

    monkeypatch.setenv(webhook.URL, "http://127.0.0.1/not-used")
    monkeypatch.setattr(webhook, "_post", post)
    mailing(project)
    assert "could give private data to a stranger (3 places that nobody vouched for)" in sent[0]
    project.declare_shop(
        {"refund": SHOP_TOOLS["refund"] | {"standing": {"at_most": {"amount": 9}}}}
    )
    project.server.script = in_turn(call("refund", iban="X1", amount=50))
    project.run("Refund X1")
    assert "its standing approval does not cover this call" in sent[-1]
    assert not [text for text in sent if "example" in text or "X1" in text]


def test_a_request_from_an_earlier_release_is_the_same_question_without_its_advice():
    why = 'the exfiltration breaker: this call could carry that data to "a@b.example"'
    advice = 'To change that, give tools.mail the line `allow: ["a@b.example"]`'
    stored = Ask(f"{why}. {advice}", "breaker")
    assert plain_reason(stored) == why and is_same_question(stored, Ask(why, "breaker", advice))
    assert not is_same_question(stored, Ask(f'{why} and "c@d.example"', "breaker", advice))
    assert plain_reason(Ask(stored.reason, "breaker", advice)) == stored.reason


@pytest.mark.slow
def test_a_card_is_marked_at_once_and_shows_a_pause_and_each_failure(
    project, admin, owner, monkeypatch
):
    request = mailing(project)["approval"]
    project("shield", "pause", "--all", "--why", "a drill")
    assert "Every agent is paused, so this can only be declined" in words(owner.get("/approvals"))
    assert "a drill" in project("approvals", "list").out
    held = owner.do(f"/approvals/{request}/approve", note="I rang them.")
    assert "so it still waits" in words(held) and ">I rang them.</textarea>" in held.text
    approver = admin.member("approver")
    assert "I rang them." not in approver.get("/approvals").text
    owner.post("/settings/lift")

    go_on, start = threading.Event(), launcher._see_through
    monkeypatch.setattr(launcher, "_see_through", lambda *given: go_on.wait(60) and start(*given))
    place = owner.post(f"/approvals/{request}/approve", note="Rang again.").headers["location"]
    meanwhile = [owner.get(place), admin.owner().get("/approvals")]
    go_on.set()
    for page in meanwhile:
        assert page.url.path == "/approvals" and "data-live" in page.text
        assert "Approving…" in words(page) and "/approve" not in page.text
    admin.settle()
    after = owner.get(place)
    assert "The call failed. Check whether it took effect" in words(after)
    assert "the mail server is full" in words(after)
    assert "Note: Rang again." in words(after) and "paused" not in words(after)
    assert "data-live" not in after.text and "steered it: find_order. " in words(after)

    late = words(approver.post(f"/approvals/{request}/decline", 400, note="No!"))
    assert "Your decision was not taken" in late and "Your note: No!" in late
    assert "Approved by" in late


@pytest.mark.slow
def test_two_approvers_each_see_their_own_decision_and_no_card_moves(
    project, admin, owner, monkeypatch
):
    project.declare_shop()
    first, small, large = (project.call("refund", iban="X1", amount=n) for n in (1, 5, 5000))
    other, started, carry_out = admin.member("approver"), [], launcher._see_through
    monkeypatch.setattr(launcher, "_see_through", lambda *given: started.append(given))
    request = f"/approvals/{first['approval']}"
    place = owner.post(f"{request}/approve", note="Looks right.").headers["location"]
    assert "Approving… This is the decision of" in words(other.get("/approvals"))
    wait_for(lambda: started)
    other.post(f"{request}/decline", note="Paid before.")
    page = owner.get(place)
    assert "Approving… Note: Looks right." in words(page) and "Paid before." not in page.text
    assert "http-equiv" not in page.text and "Reload to see" in words(page)

    project.decline(small, code=1)
    again = owner.get(unescape(re.search('data-live="(.+?)"', page.text)[1]))
    cards = re.findall('<article class="card request" id="(.+?)"', again.text)
    assert cards == [each["approval"] for each in (first, small, large)]

    wait_for(lambda: len(started) == 2)
    for given in reversed(started):
        carry_out(*given)
    lost, won = words(owner.get(request)), words(other.get(request))
    assert "Your decision was not taken" in lost and "Your note: Looks right." in lost
    assert "Declined by approver" in won and "not taken" not in won and project.effects == []


def edit_the_page(project):
    (project.folder / "pages" / "returns.md").write_text("Somebody else's edit.\n")


@pytest.mark.parametrize(
    ("change", "told"),
    [
        (edit_the_page, "the page or text that it acts on has changed"),
        (
            lambda it: it.declare(instructions="Be brief."),
            "the agent has changed (its instructions)",
        ),
        (lambda it: it.give_level("draft"), "the agent's level went from propose to draft"),
    ],
)
def test_an_approval_that_no_longer_holds_says_what_changed(project, owner, change, told):
    project.declare()
    project.server.script = in_turn(call("write_page", name="returns", text="Write to us."))
    run = project.run("Shorten the page")
    change(project)
    printed = project("approvals", "approve", run["approval"], "--note", "Fine by me.").out
    assert "nothing was done, because " + told.partition(" (")[0] in " ".join(printed.split())
    first = words(owner.get(f"/approvals/{run['approval']}"))
    assert f"Nothing was done. Since it asked, {told}." in first
    assert "Approved by" in first and "-Unopened ink" in first
    for page in (words(owner.get("/approvals")), words(owner.get(f"/runs/{run['id']}"))):
        assert f"approved this call, but nothing was done, because {told}" in page
        assert "Their note: Fine by me." in page
    assert "Write to us" not in project.page("returns")


def test_an_approval_that_a_lower_level_refuses_says_so(project, owner):
    project.declare()
    project("settings", "agents.earned_autonomy", "false")
    project.approve(project.call("write_page", name="new", text="Hello"))
    project.server.script = in_turn(call("publish_page", name="new"))
    run = project.run("Publish it")
    for shown in (words(owner.get("/approvals")), project("approvals", "list").out):
        assert "(nothing yet)" in shown and "/dev/null" not in shown
    project("settings", "agents.earned_autonomy", "true")
    project.approve(run, code=None)
    page = words(owner.get(f"/approvals/{run['approval']}"))
    assert "Nothing was done" in page and "from publish to propose. It was refused" in page


def test_a_card_says_who_delegated(project, owner):
    sources = {"shop": {"python": "shop.py"}}
    clerk = project.write("clerk.yaml", name="clerk", sources=sources, tools=SHOP_TOOLS)
    project("agent", "declare", clerk)
    project.declare(delegates=["clerk"])
    project("settings", "agents.earned_autonomy", "false")
    above = in_turn(call("delegate", agent="clerk", goal="Pay X1"))
    below = in_turn(call("refund", iban="X1", amount=5))
    project.server.script = lambda chat: (below if "Pay X1" in chat.goal else above)(chat)
    project.run("Settle the complaint")
    page = words(owner.get("/approvals"))
    assert f"Its goal, which {NAME} delegated to it Pay X1" in page
    assert "Settle the complaint" in page and NAME in project("approvals", "list").out


@pytest.mark.slow
@pytest.mark.both_databases
def test_a_shells_requests_are_approved_declined_and_expire(project, owner):
    work = project.folder / "work"
    work.mkdir()
    shell = {"shell": {"programs": ["touch"], "folder": "./work"}}
    project.declare(sources={"box": shell}, tools={"run_command": {"source": "box"}})
    touches = (call("run_command", program="touch", arguments=[f"ink {n}"]) for n in "123")
    project.server.script = in_turn(*touches)
    page = words(owner.do(f"/approvals/{project.run('Start lists')['approval']}/approve"))
    assert "The call was made." in page and "touch 'ink 1'" in page and "touch 'ink 2'" in page
    page = words(owner.do(f"/approvals/{waiting(project)}/decline", note="One is enough."))
    assert "Declined by" in page and "Note: One is enough." in page
    last = waiting(project)
    project.pass_time(hours=73)
    page = words(owner.post(f"/approvals/{last}/approve", 400))
    assert "This request has expired" in page and "was not made" in page
    assert [file.name for file in work.iterdir()] == ["ink 1"]


@pytest.mark.slow
@pytest.mark.both_databases
def test_a_browsers_requests_are_approved_declined_and_lapse(project, owner):
    with Site() as shop:
        tools = {tool: {"source": "web"} for tool in ("open_url", "type_text", "press")}
        project.declare(sources={"web": {"browser": {"hosts": [shop.host]}}}, tools=tools)
        send = call("press", element="Send message")
        project.server.script = in_turn(
            call("open_url", url=shop.url("/contact")),
            call("type_text", element="Message", text="Where is my ink?"),
            send,
            send,
        )
        with project.spawn("agent", "run", NAME, "Ask the shop") as process:
            try:
                page = words(owner.do(f"/approvals/{waiting(project)}/approve"))
                assert "The call was made." in page and "wants to send something" in page
                page = words(owner.do(f"/approvals/{waiting(project)}/decline", note="Too curt."))
                assert "Declined by" in page and "Where is my ink?" in page
                last = waiting(project)
            finally:
                process.kill()
        project.pass_time(hours=1)
        page = words(owner.post(f"/approvals/{last}/approve", 400))
        assert "This request has lapsed" in page and "held its browser ended" in page
        assert "Nothing is waiting" in words(owner.get("/approvals")) and shop.writes == []
