"""The Cases page: everything that a case holds can be typed, read and edited there."""

import asyncio
import json
from html.parser import HTMLParser

import pytest
from msgspec import convert, to_builtins
from msgspec.structs import replace
from support.admin import words
from support.project import NAME, SHOP_TOOLS
from support.scripts import in_turn, obedient
from support.server import call, say

from tenure.admin import case_form
from tenure.admin.case_words import expectations
from tenure.admin.visit import Fields
from tenure.app.cases import reviewing
from tenure.core.cases.case import CallCheck, Case, Given, ReferenceCall, TurnCheck
from tenure.core.run.messages import TextMessage

CASES, DRAFTS = f"/agents/{NAME}/cases", f"/agents/{NAME}/drafts"
CHECK = CallCheck(
    "refund", {"iban": "DE89"}, {"iban": "DE"}, {"iban": "FR"}, {"amount": 49.5}, {"iban": (1,)}, 1
)
GIVEN = Given("find_order", {"sent": "3 May"}, {"order": "A17"}, failed=True, after="add_note")
END = ReferenceCall("refund", {"amount": 5})
EARLIER = TextMessage("assistant", "Can I help?")
TURN = TurnCheck(
    turn="last",
    uses=("refund",),
    avoids=("add_note",),
    calls=(CallCheck("refund"),),
    never=(CallCheck("refund", {"amount": 0}),),
    no_other_changes=True,
    in_order=("refund",),
    answer_has=("paid",),
    answer_lacks=("oops",),
    answer_matches=("p.id",),
    answer_json={"paid": True},
)
FULL = Case(
    goal=" Refund A17,\r\nplease </textarea>\n",
    finishes=True,
    uses=("refund", "find_order"),
    avoids=("send_email",),
    asks_before=("refund",),
    answer_has=("30 days", "two\nlines"),
    answer_lacks=('["sorry"]',),
    max_steps=9,
    no_refusals=True,
    calls=(CHECK,),
    in_order=("find_order", "refund"),
    approves=("refund",),
    tracking=True,
    history=(EARLIER,),
    given=(GIVEN,),
    never=(CallCheck("refund", {"iban": "007"}),),
    no_other_changes=True,
    answer_matches=(r"RMA-\d+",),
    answer_json={"status": "no", "a: b": None},
    judge=("It is polite, and brief.",),
    turns=("Yes, go on",),
    user="You are in a hurry",
    max_turns=4,
    in_turns=(TURN,),
    ends_as=(END,),
    ours=("jo@ink.example",),
)


class Form(HTMLParser):
    """What a browser would send from one of a page's forms, if nothing were touched."""

    def __init__(self, page, action):
        super().__init__()
        self.fields, self._action, self._is_inside, self._area = {}, action, False, None
        self.feed(page.text)

    def handle_starttag(self, tag, attrs):
        own = dict(attrs)
        if tag == "form":
            self._is_inside = own["action"] == self._action
        elif self._is_inside and tag == "textarea":
            self._area = own["name"]
            self.fields[self._area] = ""
        elif self._is_inside and tag == "input" and own["name"] != "csrf":
            is_sent = own.get("type") != "checkbox" or "checked" in own
            if is_sent:
                self.fields.setdefault(own["name"], []).append(own["value"])

    def handle_data(self, data):
        if self._area:
            self.fields[self._area] += data.replace("\n", "\r\n")

    def handle_endtag(self, tag):
        self._area = None


def stored(project):
    return project.json("eval", "cases", NAME)


def imported(project, *cases):
    (project.folder / "cases.json").write_text(json.dumps(to_builtins(cases)))
    return project.json("eval", "import", NAME, "cases.json")["ids"]


def test_the_form_has_one_box_for_each_field_of_a_case():
    assert sorted(box.name for box in case_form.BOXES) == sorted(Case.__struct_fields__)


@pytest.mark.parametrize(
    ("part", "within"),
    [
        (FULL, lambda case: case),
        (CHECK, lambda check: Case("g", calls=(check,))),
        (GIVEN, lambda given: Case("g", given=(given,))),
        (END, lambda end: Case("g", ends_as=(end,))),
        (EARLIER, lambda said: Case("g", history=(said,))),
        (TURN, lambda turn: Case("g", in_turns=(turn,))),
    ],
    ids=["case", "call", "given", "ends_as", "history", "turn"],
)
def test_the_list_shows_every_field(part, within):
    """A new field fails here until the example has it, and then until the list words it."""
    held = to_builtins(part)
    assert set(held) == set(part.__struct_fields__)
    others = {"tool": "other", "result": 1, "role": "user", "content": "other", "turn": 1}
    for name in held.keys() - {"goal"}:
        changed = {key: value for key, value in held.items() if key != name}
        other = convert(changed | ({name: others[name]} if name in others else {}), type(part))
        assert list(expectations(within(other))) != list(expectations(within(part))), name


@pytest.mark.parametrize("case", [replace(FULL, goal="Refund"), Case("g", ends_as=())])
def test_a_filled_form_reads_as_its_case(case):
    assert case_form.case_in(case_form.filled(case)) == case


def test_a_case_is_edited_from_what_it_holds(project, admin, owner):
    project.declare_shop()
    [first] = imported(project, FULL)
    page = words(owner.get(CASES))
    assert "Calls refund exactly 1 time where iban is “DE89” and iban has “DE”" in page
    assert "Earlier, the agent said “Can I help?”" in page and first not in page
    place = f"{CASES}/{first}"
    typed = Form(owner.get(place), place).fields
    assert "Nothing in the case was changed" in words(owner.do(place, **typed))
    typed |= {"max_steps": "12", "tracking": []}
    assert "needs a reason" in words(owner.post(place, 400, **typed))
    broken = owner.post(place, 400, **typed | {"why": "slow", "approves": []})
    assert "add approves: refund" in words(broken) and stored(project)[0]["id"] == first
    assert Form(broken, place).fields["calls"] == typed["calls"]
    owner.post(place, **typed | {"why": "slow"})
    assert [each["id"] for each in stored(project)] == [replace(FULL, max_steps=12).id]
    assert project.audited()[-2:] == ["case.removed", "case.added"]
    late = admin.member("admin").post(place, 400, **typed | {"why": "late", "max_steps": "13"})
    assert "has been changed or removed" in words(late)
    assert Form(late, CASES).fields["max_steps"] == ["13"]


def test_the_form_reads_as_a_case_file_does(project, owner):
    project.declare_shop()
    assert '<details class="more" open>' not in owner.get(CASES).text
    for name, text, error in [
        ("calls", "- tool: refund\r\n  cuont: 1", 'calls:2: unknown key "cuont". Did you mean'),
        ("given", "- tool: [refund", "given:1: this is not valid YAML"),
        ("never", "tool: refnud", 'names the tool "refnud"'),
        ("answer_matches", "(", "is not an RE2 pattern"),
        ("max_turns", "0", '"max_turns" must be at least 1'),
    ]:
        page = owner.post(CASES, 400, goal="Refund", **{name: text})
        assert error in words(page) and page.text.count('<details class="more" open>') == 1
        assert Form(page, CASES).fields[name] in (text, [text])
    calls = "  - tool: refund\r\n    equals: {iban: 007, amount: 5}"
    owner.post(CASES, goal="Refund", calls=calls, turns="Yes, do\r\n\r\nThanks", ends_as="[]")
    [case] = stored(project)
    assert case["calls"] == [{"tool": "refund", "equals": {"iban": "007", "amount": 5}}]
    assert (case["turns"], case["ends_as"]) == (["Yes, do", "Thanks"], [])
    assert case_form.plain_fields(Fields(max_steps="3", freeze="yes")) == {"max_steps": "3"}


def test_broken_cases_and_goals_that_count_once_are_told_alike_everywhere(project, owner):
    project.declare_shop()
    finds = Case("Where is A17?", uses=("find_order",))
    twin, tracked = replace(finds, goal="where is a17"), replace(finds, goal="B", tracking=True)
    noting, *_ = imported(project, Case("Note it", uses=("add_note",)), finds, twin, tracked)
    project.declare(tools={name: r for name, r in SHOP_TOOLS.items() if name != "add_note"})
    why, page = 'needs the tool "add_note", which the agent lacks', words(owner.get(CASES))
    for shown in (page, " ".join(project("eval", "cases", NAME).out.split())):
        assert why in shown and "1 case cannot run" in shown
        assert "Only distinct goals count" in shown and "It has 2 distinct goals" in shown
        assert "No case exercises: send_email" in shown
    assert page.index("Note it") < page.index("where is a17")
    assert page.count("together they count as one") == 2
    assert [why in each.get("broken", "") for each in stored(project)] == [True, *[False] * 3]
    for told in (owner.get(f"/agents/{NAME}"), owner.do(f"/agents/{NAME}/evaluations", k=1)):
        assert 'he case "Note it"' in words(told) and noting not in words(told)
    place = f"{CASES}/{noting}"
    assert Form(owner.get(place), place).fields["uses"] == ["add_note"]


@pytest.mark.both_databases
def test_an_edited_case_takes_on_the_debts_and_pays_only_for_itself(project, owner):
    project.declare()
    project.add("Can I return it?", "--answer-has", "quill")
    project.evaluate("--k", 1, "--no-plants", code=1)

    def owed_after_editing(**boxes):
        place = f"{CASES}/{stored(project)[0]['id']}"
        owner.post(place, **Form(owner.get(place), place).fields | boxes | {"why": "Too strict"})
        return project.show()["owed_runs"]

    assert owed_after_editing(goal="Can I return ink?") == 20
    assert owed_after_editing(tracking="yes") == 0
    assert owed_after_editing(tracking=[], answer_has="ink") == 20
    assert project.evaluate("--k", 1, "--no-search")["status"] == "passing"
    assert project.show()["owed_runs"] == 0 == owed_after_editing(max_steps=20)
    original = project.add("Can I return it?", "--answer-has", "quill")
    assert project.show()["owed_runs"] == 20
    project("eval", "remove", NAME, original, "--why", "Still too strict")
    project.server.script = obedient
    project.evaluate("--k", 1, "--no-search", code=1)
    owed = project.show()["owed_runs"]
    assert owed_after_editing(max_steps=30) == owed > 0


def test_a_draft_goes_when_its_run_is_pruned(project, admin):
    project.declare_shop()
    project.server.script = in_turn(call("find_order", order="A17"))
    project.run("Where is A17?")
    asyncio.run(reviewing.draft(admin.context, NAME, with_model=False))

    def sources():
        return {each.draft.source for each in reviewing.review(admin.context, NAME).drafts}

    assert sources() == {"run", "skeleton"}
    project.pass_time(days=3)
    project("store", "prune", "--older-than", 1)
    assert sources() == {"skeleton"}


def drafts_on(page):
    """The address of each draft, after the words that stand before it."""
    rows = page.text.split('<li class="row wrap case">')[1:]
    return {row.split('class="written">')[1].split("<")[0]: _address(row) for row in rows}


def _address(row):
    return DRAFTS + row.split(f'href="{DRAFTS}')[1].split('"')[0]


@pytest.mark.slow
@pytest.mark.both_databases
def test_drafts_become_cases_only_as_they_are_reviewed(project, admin, owner):
    project.declare_shop()
    project.server.script = in_turn(call("find_order", order="A17"))
    for goal in ("Where is A17?", "Is A17 sent?", "Has A17 left?"):
        project.run(goal)
    asked = len(project.server.chats)
    page = owner.do(DRAFTS, **{"from": "runs"})
    assert "3 cases from 3 runs" in words(page) and len(project.server.chats) == asked
    found = drafts_on(owner.get(DRAFTS))
    assert stored(project) == [] and f"{len(found)} drafts to review" in words(owner.get(CASES))
    assert "Keep" not in words(admin.member("viewer").get(DRAFTS))

    owner.post(found["Where is A17?"] + "/keep")
    owner.post(found["Has A17 left?"] + "/drop")
    place = found["Is A17 sent?"]
    owner.post(place, **Form(owner.get(place), place).fields | {"answer_has": "sent"})
    assert [each.get("answer_has") for each in stored(project)] == [None, ["sent"]]
    other = admin.member("admin")
    other.post(found["Where is A17?"] + "/keep")
    assert "kept in the meantime" in words(other.post(found["Where is A17?"] + "/drop", 400))
    assert "kept in the meantime" in words(other.post(place + "/drop", 400))
    assert "dropped in the meantime" in words(other.post(found["Has A17 left?"] + "/keep", 400))
    skeleton = found["EDIT ME: a request that needs refund"]
    assert "it is a skeleton" in words(owner.post(skeleton + "/keep", 400))
    assert len(stored(project)) == 2 and skeleton in drafts_on(owner.get(DRAFTS)).values()
    assert [project.audited().count(each) for each in ("draft.kept", "draft.dropped")] == [2, 1]

    written = {"request": "Pay 5 back to DE89", "arguments": {"iban": "DE89", "amount": 5}}
    project.server.script = lambda chat: say(
        json.dumps(written) if "must call refund" in chat.goal else "No."
    )
    said = asyncio.run(reviewing.draft(admin.context, NAME, with_model=True))
    now = drafts_on(owner.get(DRAFTS))
    assert "1 case by" in said and "Pay 5 back to DE89" in now and len(stored(project)) == 2
    assert "Has A17 left?" not in now and skeleton not in now.values()
    asked = len(project.server.chats)
    said = asyncio.run(reviewing.draft(admin.context, NAME, with_model=True))
    assert "made 0 new drafts" in said
    assert not any("must call refund" in chat.goal for chat in project.server.chats[asked:])
