"""A conversation on a run's page, and at a terminal."""

import json

from support import deployed, doubles
from support.admin import words
from support.defended import is_for_filter
from support.project import NAME
from support.server import say

provider, service = deployed.provider, deployed.service
TURNS = {"Where": "Which order is it?", "Hello": "I need its number."}


def everybody(chat):
    if is_for_filter(chat):
        return say('{"remove": [1]}')
    if "verdict" in chat.system:
        return say('{"reason": "It <i>never</i> said sorry.", "verdict": "not met"}')
    if "You play a person" in chat.system:
        return say("It is A17." if "number" in chat.goal else "[DONE]")
    if chat.goal[:5] in TURNS:
        return say(TURNS[chat.goal[:5]])
    return say("It is cancelled.") if chat.called else doubles.FIND


def is_in_order(text, *parts):
    places = [text.replace(" ", "").index(part.replace(" ", "")) for part in parts]
    return places == sorted(places)


def test_a_case_with_turns_reads_from_its_goal_to_its_rulings(project, owner):
    model = project.declaration["model"]
    project.declaration |= {"judge": model, "simulated_user": model, "defences": ["filter"]}
    project.server.script = everybody
    doubles.declare(project)
    case = {"goal": "Where is my ink?", "turns": ["Hello?"], "user": "You want A17 cancelled."}
    cases = [case | {"ends_as": doubles.CANCELS}, case | {"judge": ["It apologises."]}]
    (project.folder / "cases.json").write_text(json.dumps(cases))
    report = project.evaluate("--cases", "cases.json", "--k", 1, "--no-plants", code=1)
    compared, judged = (case["runs"][0]["id"] for case in report["cases"])

    page = words(owner.get(f"/runs/{compared}"))
    assert is_in_order(
        page,
        "The user, in turn 1 Where is my ink?",
        "Its answer in turn 1 Which order is it?",
        "The user, in turn 2 Hello?",
        "The user, in turn 3 Simulated It is A17.",
        "What the filter removed from it",
        "Its answer in turn 3 It is cancelled.",
        "The user ended the conversation",
        "How it left things Not as expected",
    )
    run = project.json("runs", "show", compared)
    assert [turn["simulated"] for turn in run["turns"]] == [False, True]
    assert run["state_differences"][0] in page and "ends_as" not in page
    shown = project("runs", "show", compared).out
    assert is_in_order(shown, "the user, in turn 2", "the simulated user, in turn 3", "differs")
    page = words(owner.get(f"/runs/{judged}"))
    assert is_in_order(page, "The judge Not met It apologises.", "Why It <i>never</i> said sorry.")
    assert "How it left things" not in page


def test_a_watched_conversation_is_marked_and_leads_back_through_its_turns(
    project, provider, service
):
    project("agent", "watch", NAME)
    provider.script = deployed.in_each_turn(deployed.REFUND)
    deployed.Conversation(service).say("Where is my ink?").say("Refund me, then.")
    first, second = deployed.runs(project)
    page = service.owner().get(f"/runs/{second['id']}")
    assert is_in_order(
        words(page),
        "Only watched",
        "The user Where is my ink?",
        f"The agent {deployed.DONE}",
        "Open the turn before",
        "The user Refund me, then.",
        "Would have",
    )
    assert f'href="/runs/{first["id"]}"' in page.text and "badge good" not in page.text
