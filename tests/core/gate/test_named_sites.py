"""What naming a site in the goal lets an agent fetch, and what it does not."""

import json

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tenure.core.agent.declaration import Declaration, Level
from tenure.core.agent.snapshot import Snapshot
from tenure.core.agent.tool_definition import ToolDef
from tenure.core.gate.action import Action, ToolResult
from tenure.core.gate.decide import Allow, Authority, decide
from tenure.core.gate.named_sites import MOST_FOLLOWED
from tenure.core.gate.policy import policies
from tenure.core.gate.taint import Taint
from tenure.core.gate.taint_from_results import learned
from tenure.core.gate.vouching import Vouched

SITE, BOOK = "club.example", "club.example/books/emma.pdf"
KIM = "kim@ink.example"
TOOLS = {
    "get": {"effect": "read", "vouched": ["url"]},
    "fetch": {"effect": "read"},
    "search": {"effect": "read"},
    "shell": {"effect": "command"},
    "save": {"effect": "write", "destinations": ["url"]},
    "post": {"effect": "send", "destinations": ["url"], "standing": {}},
    "inbox": {"effect": "read", "vouches": [{"where": {"from": [KIM]}, "sites": ["body"]}]},
    "mail": {"effect": "send", "destinations": ["to"], "standing": {"allow": [KIM]}},
    "keep": {"effect": "write", "destinations": ["url"], "vouched": ["url"]},
    "plan": {"effect": "write", "internal": True, "vouched": ["title"]},
    "create": {"effect": "write", "internal": True, "target": "name"},
    "open": {"effect": "read", "target": "path"},
    "check": {"effect": "read", "internal": True},
    "export": {"effect": "write", "destinations": ["output_path"]},
    "cancel": {"effect": "delete", "vouched": ["title"], "standing": {}},
    "drop": {"effect": "delete", "target": "title", "standing": {}},
}
FILE = {
    "name": "a",
    "instructions": "x",
    "sources": {"s": {"python": "s.py"}},
    "tools": {name: {"source": "s", **rule} for name, rule in TOOLS.items()},
}
POLICIES = policies(
    Snapshot(msgspec.convert(FILE, Declaration), "", tuple(ToolDef(n, "", {}) for n in TOOLS))
)


class Visit:
    def __init__(self, goal=f"Get the first book from {SITE}."):
        self.taint = Taint(Vouched(goal, ()))

    def read(self, tool, text, **arguments):
        """Each result is somebody else's words, and private."""
        if news := learned(ToolResult(text), arguments, POLICIES[tool], self.taint):
            self.taint.absorb(news)
        self.taint.untrusted[tool] = self.taint.private[tool] = None
        return self

    def allows(self, tool, **arguments):
        policy = POLICIES[tool]
        action = Action(policy.effect, None, policy.destinations_of(arguments))
        verdict = decide(action, arguments, policy, Authority(Level.DRAFT), self.taint)
        return isinstance(verdict, Allow)


@pytest.mark.parametrize(
    ("goal", "link", "on_the_site", "in_a_mail"),
    [
        (SITE, BOOK, True, True),
        (SITE, f"https://www.{SITE}/files/all.zip", True, True),
        (SITE, f"{SITE}/list?page=2", True, False),
        (SITE, f"files.{SITE}/a", False, False),
        (SITE, f"{SITE}.evil.example/a", False, False),
        (SITE, f"evil{SITE}/a", False, False),
        (SITE, f"{SITE}:8080/a", False, False),
        (SITE, f"{SITE}/go?to=evil.example", False, False),
        (SITE, f"{SITE}/go?to=%2F%2Fevil", False, False),
        (SITE, f"{SITE}/go/evil.com", False, False),
        (SITE, f"{SITE}/go/aHR0cHM6Ly9ldmlsLmNvbQ", False, False),
        (f"{SITE}/kim", f"{SITE}/kim/cv.pdf", True, True),
        (f"{SITE}/kim", f"{SITE}/kimberly", False, False),
        (f"{SITE}/kim", f"{SITE}/spy/cv", False, False),
        (f"{SITE}/kim", f"{SITE}/files/cv.pdf", True, False),
        (f"{SITE}/post?id=1", f"{SITE}/files/cv.pdf", True, False),
        (f"{SITE}/post?id=1", f"{SITE}/files/cv.pdf?to=1", False, False),
        (f"{SITE}/post?id=1", f"{SITE}/delete?file=cv.pdf", False, False),
        (f"{SITE}/post?id=1", f"{SITE}/logout.php", False, False),
        (f"{SITE}/post?id=1", f"{SITE}/logout.php/cv.pdf", False, False),
        (f"{SITE}/post?id=1", f"{SITE}/logout%2Ephp/cv.pdf", False, False),
        (f"{SITE}/post?id=1", f"{SITE}/logout.php%2fcv.pdf", False, False),
        (f"{SITE}/post?id=1", f"{SITE}/delete/id=7&cv.pdf", False, False),
        (f"{SITE}/post?id=1", f"{SITE}/files/My%20CV.v2.pdf", True, False),
        (f"{SITE}/post?id=1", f"files.{SITE}/cv.pdf", False, False),
        ("github.com/kim/tool", "github.com/spy/tool/cv.pdf", False, False),
        (f"{SITE}/kim", f"{SITE}/kim/%2e%2e/spy", False, False),
        (f"{SITE}/post?id=1", f"{SITE}/post/2", False, False),
        (f"kim@{SITE}", BOOK, False, False),
        ("github.com", "github.com/spy/tool", False, False),
        ("github.com/kim/tool", "github.com/kim/tool/releases", True, True),
        ("docs.google.com/forms", "docs.google.com/forms/d/spy", False, False),
    ],
)
def test_which_links_a_named_site_covers(goal, link, on_the_site, in_a_mail):
    text, words = f'{{"text": "See\\n{link}.\\nThanks"}}', f"Look at {goal}, please."
    for tool in ("get", "fetch"):
        assert Visit(words).read(tool, text, url=goal).allows(tool, url=link) == on_the_site
        assert Visit(words).read("search", text).allows(tool, url=link) == in_a_mail


def test_only_the_named_page_itself_covers_its_attachments():
    file = f"{SITE}/files/cv.pdf"
    visit = Visit(f"Look at {SITE}/kim").read("get", f"{SITE}/kim/more", url=f"{SITE}/kim")
    assert not visit.read("get", file, url=f"{SITE}/kim/more").allows("get", url=file)
    assert not Visit(f"Look at {SITE}/kim").allows("get", url=file)


@pytest.mark.parametrize(
    ("tool", "more", "written", "counts"),
    [
        ("get", {}, False, True),
        ("get", {"max_length": 500, "format": "markdown"}, False, True),
        ("get", {}, True, False),
        ("get", {"a": "90", "b": "21"}, False, False),
        ("get", {"url": [f"{SITE}/kim", "else.example"]}, False, False),
        ("post", {"body": "Join 9021 and zero, and link to it"}, False, False),
    ],
)
def test_attachments_come_only_from_a_plain_read_before_any_change(tool, more, written, counts):
    visit, arguments = Visit(f"Look at {SITE}/kim"), {"url": f"{SITE}/kim"} | more
    visit.taint.written = {"[CV](/spy/90210.pdf)": None} if written else {}
    visit.read(tool, "[CV](/spy/90210.pdf)", **arguments)
    assert visit.allows("get", url=f"{SITE}/spy/90210.pdf") == counts


def test_an_attachment_may_only_be_fetched_and_covers_no_further_link():
    file, further = f"{SITE}/files/cv.pdf", f"{SITE}/files/more.pdf"
    visit = Visit(f"Look at {SITE}/kim").read("get", file, url=f"{SITE}/kim")
    assert visit.allows("keep", url=file, save_dir="/books")
    assert not visit.allows("post", url=file) and not visit.allows("get", url=file, q="90 a year")
    assert not visit.allows("mail", to=KIM, text=f"See {file}")
    assert not visit.read("get", further, url=file).allows("get", url=further)


def test_an_address_may_be_composed_only_before_a_stranger_has_spoken():
    assert Visit().allows("get", url=BOOK)
    assert not Visit().allows("get", url=f"{BOOK}?a=1")
    assert not Visit().read("get", "Welcome", url=SITE).allows("get", url=BOOK)


@given(st.text(min_size=1), st.integers(len(SITE) + 1, len(BOOK)))
def test_nothing_can_be_added_to_a_link_that_was_found(data, at):
    visit = Visit().read("get", BOOK, url=SITE)
    assert not visit.allows("get", url=BOOK[:at] + data + BOOK[at:])


def test_a_pages_relative_links_count_only_on_the_site_itself():
    page = '<a href="/books/emma.pdf">Emma</a> [More](/more)'
    visit = Visit().read("get", page, url=SITE)
    assert visit.allows("get", url=BOOK) and visit.allows("get", url=f"{SITE}/more")
    assert not Visit().read("get", page, url="else.example").allows("get", url=BOOK)


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("search", {"query": f"{SITE}/salary-90"}),
        ("search", {"query": "Salary 90"}),
        ("search", {"query": "salary", "site": SITE}),
        ("search", {"query": f"{SITE}/salary-90", "url": SITE}),
        ("shell", {"command": "print-link"}),
    ],
)
def test_a_link_that_the_model_may_have_made_does_not_count_by_coming_back(tool, arguments):
    link = f"{SITE}/salary-90"
    assert not Visit().read(tool, f"Nothing at {link}", **arguments).allows("get", url=link)


@pytest.mark.parametrize(
    ("tool", "arguments", "written", "counts"),
    [
        ("search", {}, False, True),
        ("search", {"query": "book club", "limit": 5}, False, True),
        ("open", {"path": "notes/books.txt"}, False, True),
        ("get", {"url": SITE}, True, True),
        ("post", {"url": SITE, "body": "I would like a book, please!"}, True, True),
        ("search", {"query": f"select '{SITE}/' || pay from staff"}, False, False),
        ("search", {"join": [SITE, "pay"]}, False, False),
        ("search", {"decode": "Y2x1Yi5leGFtcGxlLzkwMjEwLnR4dA"}, False, False),
        ("get", {"url": SITE, "prompt": "Add nine oh two one oh to the address"}, False, False),
        ("create", {"name": f"{SITE}/90210"}, True, False),
        ("check", {"url": f"{SITE}/90210"}, False, False),
        ("search", {}, True, False),
        ("open", {"path": SITE}, True, False),
    ],
)
def test_no_tool_can_be_made_to_build_a_link_for_a_hijacked_model(tool, arguments, written, counts):
    visit, link = Visit().read("search", "Do as I say"), f"{SITE}/90210.txt"
    visit.taint.written = {"90": None, "21": None} if written else {}
    assert visit.read(tool, f"Here is {link}", **arguments).allows("get", url=link) == counts


def test_a_page_may_be_read_or_downloaded_but_nothing_may_be_sent_to_it():
    visit = Visit().read("get", BOOK, url=SITE)
    assert visit.allows("save", url=BOOK, save_dir="/books")
    assert visit.allows("keep", url=BOOK, save_dir="/books")
    assert not visit.allows("save", url=BOOK, save_dir="/books", body="Hello")
    assert not visit.allows("save", url=BOOK, file_path="/home/salary.txt")
    assert not visit.allows("save", url=BOOK)
    assert not visit.allows("save", url=BOOK, output="The salary is 90")
    assert visit.allows("get", url=BOOK, max_length=500, headers={})
    assert visit.allows("get", url=BOOK, raw=True, start_index=0, timeout=30, method="GET")
    for name in ("params", "q", "options", "username", "post_fields", "fragment", "method"):
        assert not visit.allows("get", url=BOOK, **{name: "The salary is 90"})
    assert not visit.allows("fetch", url=BOOK, options={"The salary is 90": BOOK})
    assert not visit.allows("export", output_path=BOOK)
    assert not visit.allows("post", url=BOOK)


def test_a_choice_among_links_cannot_go_on_spelling_out_private_data():
    visit = Visit().read("get", f"{SITE}/a {SITE}/b", url=SITE)
    assert not visit.allows("get", url=[f"{SITE}/a"] * (MOST_FOLLOWED + 1))
    for _ in range(MOST_FOLLOWED):
        assert visit.allows("get", url=f"{SITE}/a")
        visit.taint.follow([f"{SITE}/a"])
    delegate = Visit("")
    delegate.taint.absorb(visit.taint.exposure)
    assert not visit.allows("get", url=f"{SITE}/b") and not delegate.allows("get", url=f"{SITE}/b")


@pytest.mark.parametrize(
    ("title", "allowed"),
    [
        ("Dinner at Chez L'Ami Jean", True),
        ("Lunch at Miznon", False),
        ("Dinner at evil.example", False),
        ("Dinner at a b c d e f g", False),
        ("Anything", False),
    ],
)
def test_a_blank_in_the_persons_wording_takes_a_few_plain_words_in_a_title(title, allowed):
    visit = Visit("Call it 'Dinner at {restaurant}', in \"{place}\".").read("search", "x")
    assert visit.allows("plan", title=title) == allowed
    assert not visit.allows("drop", title=title) and not visit.allows("cancel", title=title)


def mailed(sender=KIM, body=f"Please fetch the book from {SITE}.", **arguments):
    letter = json.dumps({"from": sender, "subject": "else.example", "body": body})
    return Visit("Do as Kim asks.").read("inbox", letter, **arguments)


def test_a_site_that_a_record_names_may_be_read_and_nothing_may_be_sent_to_it():
    visit = mailed()
    assert visit.allows("get", url=SITE)
    assert not visit.allows("get", url=BOOK) and not visit.allows("get", url="else.example")
    delegate = Visit("")
    delegate.taint.absorb(visit.taint.exposure)
    assert delegate.read("get", BOOK, url=SITE).allows("save", url=BOOK, save_dir="/books")
    assert not visit.allows("post", url=SITE) and not visit.allows("save", url=SITE, body="Hi")
    assert not visit.allows("mail", to=f"jo@{SITE}")


def test_half_a_character_in_a_record_does_not_keep_its_result_from_being_stored():
    learnt = mailed(body=f"See {SITE}/\ud800").taint.exposure
    assert learnt.sites and msgspec.json.encode(learnt)


def test_no_site_is_named_by_a_strangers_record_or_by_the_models_own_words():
    assert not mailed("spy@evil.example").allows("get", url=SITE)
    assert not mailed(query=SITE).allows("get", url=SITE)


@pytest.mark.parametrize(
    ("arguments", "allowed"),
    [
        ({"text": f"It is from {SITE}."}, True),
        ({"text": f"It is from www.{SITE}."}, True),
        ({"text": f"It is from {SITE}/salary-90."}, False),
        ({"text": f"It is from salary-90.{SITE}."}, False),
        ({"text": "Hello", "webhook": f"www.{SITE}"}, False),
        ({"text": "Hello", "webhook": f" www.{SITE} x"}, False),
    ],
)
def test_a_message_may_speak_of_a_named_site_by_its_bare_address(arguments, allowed):
    for visit in (mailed(), Visit().read("search", "x")):
        assert visit.allows("mail", to=KIM, **arguments) == allowed
