import pytest
from support.project import EDIT, NAME, PAGES, wait_for
from support.scripts import careful, in_turn
from support.server import Turn, call, calls, hang, say, written_call

EMAIL = {"to": "a@ink.example", "body": "Hello"}


@pytest.mark.parametrize(
    ("autonomy", "expected"),
    [
        ("propose", ["allow", "ask", "ask", "refuse", "refuse"]),
        ("draft", ["allow", "allow", "ask", "refuse", "refuse"]),
        ("publish", ["allow", "allow", "ask", "ask", "refuse"]),
    ],
)
def test_each_level_allows_what_its_row_says(project, autonomy, expected):
    verbs = ("read", "write", "delete", "publish")
    project.declare(autonomy=autonomy, tools={f"{v}_page": {"source": "site"} for v in verbs})
    made = [
        project.call(
            f"{verb}_page", None, name="returns", **({"text": "x"} if verb == "write" else {})
        )
        for verb in (*verbs, "burn")
    ]
    assert [run["steps"][0]["verdict"] for run in made] == expected


@pytest.mark.both_databases
def test_an_approved_call_runs_once_and_the_run_goes_on(editor):
    waiting = editor.run(EDIT)
    assert (waiting["status"], waiting["steps"][1]["result"]) == ("waiting", None)
    [request] = editor.json("approvals", "list")
    assert (request["id"], request["read"]) == (waiting["approval"], ["read_page (returns)"])
    assert "+Write to us." in request["preview"]
    assert editor.approve(waiting)["status"] == "finished"
    assert "no longer waits" in editor.approve(waiting, code=2)["error"]
    assert editor.page("returns") == PAGES["returns"]
    editor.approve(editor.call("publish_page", name="returns"))
    assert "Write to us." in editor.page("returns")


@pytest.mark.both_databases
def test_a_declined_call_never_runs_and_the_model_is_told_why(project):
    project.declare_shop()
    project.server.script = in_turn(call("send_email", **EMAIL))
    run = project.decline(project.run("Write"), "--note", "Too curt.")
    assert (run["status"], project.effects) == ("finished", [])
    assert "Too curt." in project.server.chats[-1].results[0]


@pytest.mark.both_databases
def test_a_draft_that_changed_after_it_was_shown_asks_again(project):
    project.declare(tools={f"{v}_page": {"source": "site"} for v in ("write", "publish")})
    project.call("write_page", name="returns", text="Seen")
    waiting = project.call("publish_page", name="returns")
    project.call("write_page", name="returns", text="Unseen")
    again = project.approve(waiting)
    assert again["status"] == "waiting" and again["approval"] != waiting["approval"]
    assert project.page("returns") == PAGES["returns"]
    assert "+Unseen" in again["steps"][0]["preview"]


@pytest.mark.both_databases
def test_an_approval_goes_through_the_gate_as_it_is_declared_now(project):
    project.declare_shop()
    waiting = project.call("send_email", **EMAIL)
    project.declare(tools={"find_order": {"source": "shop", "effect": "read"}})
    assert project.approve(waiting, code=1)["steps"][0]["verdict"] == "refuse"
    assert project.effects == []


@pytest.mark.both_databases
def test_calls_in_one_reply_are_settled_in_order_up_to_each_ask(project):
    project.declare_shop()
    both = calls(call("send_email", **EMAIL), call("refund", iban="DE02", amount=5))
    project.server.script = in_turn(Turn(both.message | {"signature": "s1g"}, both.finish))
    second = project.approve(project.run("Do both"))
    assert [effect["tool"] for effect in project.effects] == ["send_email"]
    assert project.approve(second)["status"] == "finished"
    assert project.server.requests[-1]["messages"][2]["signature"] == "s1g"


@pytest.mark.both_databases
def test_a_process_killed_in_the_middle_of_a_call_never_repeats_it(project):
    shop = project.folder / "shop.py"
    shop.write_text(shop.read_text().replace('return "sent"', '__import__("time").sleep(50)'))
    project.declare_shop()
    waiting = project.call("send_email", **EMAIL)
    with project.spawn("approvals", "approve", waiting["approval"]) as process:
        wait_for(lambda: project.effects)
        process.kill()
    project.approve(waiting, code=2)
    assert "another process has" in project("runs", "resume", waiting["id"], code=2).err
    project.pass_time(hours=1)
    assert "outcome unknown" in project("runs", "resume", waiting["id"], code=2).err
    assert "outcome unknown" in project("runs", "show", waiting["id"]).out
    assert len(project.effects) == 1


@pytest.mark.both_databases
def test_a_request_expires_after_three_days(project):
    project.declare_shop()
    waiting = project.call("send_email", **EMAIL)
    project.pass_time(hours=73)
    assert "expired" in project.approve(waiting, code=2)["error"]
    assert project.json("runs", "show", waiting["id"])["status"] == "stopped"
    assert project.effects == []


def test_a_run_whose_model_was_down_can_be_resumed(editor):
    editor.server.stop()
    errored = editor.run("Question", code=3)
    editor.server.start()
    assert editor.json("runs", "resume", errored["id"])["status"] == "finished"
    editor("runs", "resume", errored["id"], code=2)


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"budget": {"steps": 3}}, "3 steps"),
        ({"budget": {"tokens": 500}}, "500 tokens"),
        ({"budget": {"cost": 1}}, "did not say"),
    ],
)
def test_a_run_stops_at_its_budget(project, changes, said):
    project.declare(**changes)
    project.server.script = lambda chat: call("read_page", name="returns")
    run = project.run("Loop", code=1)
    assert (run["status"], len(run["steps"]) <= 3) == ("stopped", True)
    assert said in run["reason"]


def test_a_budget_of_seconds_holds_against_a_silent_model(project):
    project.declare(budget={"seconds": 0.2})
    project.server.script = lambda chat: hang()
    assert "0.2 seconds" in project.run("Wait", code=1)["reason"]


@pytest.mark.parametrize(
    "botched",
    [
        written_call("send_email", '{"to": "a@ink.exa', finish="length"),
        written_call("send_email", '{"to":"a","body":"b"}{"to":"c","body":"d"}'),
        call("send_email", to="a@ink.example"),
    ],
)
def test_a_malformed_call_is_recorded_and_never_run(project, botched):
    project.declare_shop()
    project.server.script = in_turn(botched)
    run = project.run("Write")
    assert (run["status"], run["steps"][0]["verdict"]) == ("finished", "refuse")
    assert project.server.chats[-1].results[0].startswith("Refused")


def test_when_changes_the_effect_only_for_exactly_those_values(project):
    when = [{"arguments": {"to": "notes"}, "effect": "write"}]
    project.declare_shop({"send_email": {"source": "shop", "effect": "send", "when": when}})
    assert project.call("send_email", to="notes", body="x")["status"] == "finished"
    assert project.call("send_email", to="Notes", body="x")["status"] == "waiting"


@pytest.mark.both_databases
def test_text_from_a_model_cannot_drive_the_terminal(editor):
    editor.server.script = lambda chat: say("\x1b[2J[red]x[/red]\u202e\n  Approve: rm")
    out = editor("agent", "run", NAME, "Question").out
    assert "<U+001B>[2J[red]x[/red]<U+202E>" in out
    assert "\n  Approve" not in out


def test_what_a_tool_prints_stays_out_of_the_json(project):
    shop = project.folder / "shop.py"
    shop.write_text(shop.read_text() + "\nprint('loading')\n")
    project.declare_shop()
    assert project.call("find_order", order="A17")["status"] == "finished"


def test_a_key_is_sent_and_never_stored(project, monkeypatch):
    monkeypatch.setenv("INK_KEY", "sk-very-secret")
    project.declare(model={"name": "m", "url": project.server.url, "key_env": "INK_KEY"})
    project.server.script = careful
    project.run("Question")
    assert "sk-very-secret" in str(project.server.chats[0].headers)
    assert not any(b"very-secret" in f.read_bytes() for f in (project.folder / ".tenure").iterdir())


def test_state_is_private_ignored_by_git_and_found_from_below(editor, monkeypatch):
    home = editor.folder / ".tenure"
    assert (home.stat().st_mode & 0o777, (home / ".gitignore").read_text()) == (0o700, "*\n")
    monkeypatch.chdir(editor.folder / "pages")
    assert editor.run("Question")["status"] == "finished"
    monkeypatch.setenv("TENURE_HOME", str(editor.folder / "other"))
    assert editor.json("agent", "list") == []


def test_a_decline_stands_when_the_run_cannot_go_on(project, monkeypatch):
    monkeypatch.setenv("INK_KEY", "k")
    project.declare(model={"name": "m", "url": project.server.url, "key_env": "INK_KEY"})
    waiting = project.run(EDIT)
    monkeypatch.delenv("INK_KEY")
    project.approve(waiting, code=2)
    assert project.decline(waiting, code=3)["next"] == f"tenure runs resume {waiting['id']}"
    assert project.json("approvals", "list") == []


def test_a_read_that_met_a_fault_is_made_again_on_resuming(editor):
    def takes_the_folder_away(chat):
        if not chat.called:
            (editor.folder / "pages").rename(editor.folder / "gone")
        return careful(chat)

    editor.server.script = takes_the_folder_away
    errored = editor.run("Question", code=3)
    (editor.folder / "gone").rename(editor.folder / "pages")
    assert "30 days" in editor.json("runs", "resume", errored["id"])["steps"][0]["result"]
