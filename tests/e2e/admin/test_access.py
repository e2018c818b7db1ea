import io
import json
import re
import signal

import httpx2
import pytest
from support.admin import PASSWORD, Admin, words
from support.project import EDIT, NAME

from tenure.admin.routes import RULES
from tenure.admin.site import Site
from tenure.app.auth import accounts
from tenure.core.roles import Role
from tenure.sources.browser.proxy import ADMIN_HEADER

OPEN = {"/sign-in", "/health", "/static/{file}"}
FORMS_OF = {"viewer": {"/sign-out", "/settings/password"}}
FORMS_OF["approver"] = FORMS_OF["viewer"] | {
    "/approvals/{id}/approve",
    "/approvals/{id}/decline",
    "/runs/{id}/resume",
    "/agents/{name}/check",
    "/agents/{name}/reset",
    "/agents/{name}/revoke",
    "/agents/{name}/pause",
    "/settings/pause",
    "/agents/{name}/guard",
}
FORMS = [rule.path for rule in RULES if rule.method == "POST" and rule.path not in OPEN]
FORMS_OF["admin"] = set(FORMS)
on_both_servers = pytest.mark.parametrize("admin", ["admin", "serve"], indirect=True)


def filled(path):
    return re.sub(r"{\w+}", "1", path)


@on_both_servers
def test_only_sign_in_health_and_static_files_answer_a_stranger(editor, admin):
    served = Site(admin.context.store, admin.address).router().routes
    stranger, answered, logged = admin.stranger(), set(), editor.audited()
    accounts.add(admin.context, "clerk", Role.ADMIN, PASSWORD)
    token = stranger.token
    for route in served:
        for method in route.methods:
            response = stranger.http.request(method, filled(route.path), data={"csrf": token})
            assert ADMIN_HEADER in response.headers
            if not response.headers.get("location", "").startswith("/sign-in"):
                answered.add(route.path)
    assert answered == OPEN
    assert editor.audited() == [*logged, "account.added"]


@pytest.mark.parametrize("role", FORMS_OF)
def test_no_role_can_do_more_than_its_own(admin, role):
    member = admin.member(role)
    signing_out_last = sorted(FORMS, key=lambda path: path == "/sign-out")
    for rule in RULES:
        if rule.method == "GET":
            assert member.http.get(filled(rule.path)).status_code in (200, 303, 400, 404)
    codes = {path: member.send(filled(path)).status_code for path in signing_out_last}
    assert {path for path, code in codes.items() if code != 403} == FORMS_OF[role]
    assert max(codes.values()) < 500


@pytest.mark.both_databases
def test_reading_pages_changes_nothing(editor, admin):
    editor.run(EDIT)
    viewer = admin.member("viewer")
    logged, seen, unread = editor.audited(), set(), ["/agents"]
    while unread:
        page = viewer.get(unread.pop()).text
        assert set(re.findall(r'method="post" action="([^"]*)"', page)) <= FORMS_OF["viewer"]
        found = set(re.findall(r'href="(/[^"#]*)', page)) - seen
        seen |= found
        unread += found
    assert len(seen) > 15
    assert editor.audited() == logged


@on_both_servers
def test_every_form_needs_this_sessions_token_and_our_origin(admin, owner):
    others = admin.owner().token
    for path in map(filled, [*FORMS, "/sign-in"]):
        for fields in ({}, {"csrf": others}, {"csrf": "é"}):
            assert owner.http.post(path, data=fields).status_code == 403
    change = {"csrf": owner.token, "key": "agents.earned_autonomy", "value": "off"}
    for origin in ("https://elsewhere.example", "null", "http://127.0.0.1:1"):
        sent = owner.http.post("/settings", data=change, headers={"Origin": origin})
        assert sent.status_code == 403
    sent = owner.http.post("/settings", data=change, headers={"Origin": admin.url})
    assert sent.status_code == 303


@on_both_servers
def test_another_host_name_is_refused_and_every_response_is_marked(owner):
    responses = [
        owner.http.get("/health", headers={"Host": "127.0.0.1.elsewhere.example"}),
        owner.http.get("/nowhere"),
        owner.http.put("/agents"),
        owner.http.post("/settings", content=b"x" * 1_000_001),
        owner.http.get("/static/admin.css"),
    ]
    assert [each.status_code for each in responses] == [400, 404, 405, 413, 200]
    for each in responses:
        assert ADMIN_HEADER in each.headers
        assert "default-src 'none'" in each.headers["content-security-policy"]


def test_behind_a_proxy_the_cookie_is_for_https_alone(project):
    with Admin("https://tenure.example") as admin:
        response = admin.stranger().http.get(admin.link(), headers={"Host": "tenure.example"})
    assert {"Secure", "HttpOnly", "SameSite=lax"} <= set(response.headers["set-cookie"].split("; "))
    assert "https://" in project("admin", "--public-url", "http://tenure.example", code=2).err


def test_a_link_signs_in_once_and_expires(project, admin):
    used, stale = admin.link(), admin.link()
    assert admin.stranger().get(used).url.path == "/agents"
    assert "has been used" in words(admin.stranger().get(used, 400))
    as_cookie = {"Cookie": f"{admin.address.cookie}={stale.split('=')[1]}"}
    assert admin.stranger().http.get("/agents", headers=as_cookie).status_code == 303
    project.pass_time(hours=2)
    admin.stranger().get(stale, 400)


def test_wrong_passwords_are_limited(project, admin):
    accounts.add(admin.context, "clerk", Role.VIEWER, PASSWORD)
    visitor = admin.stranger()
    for _ in range(5):
        visitor.post("/sign-in", 400, name="clerk", password="wrong")
    visitor.post("/sign-in", 429, name="CLERK", password=PASSWORD)
    project.pass_time(hours=1)
    elsewhere = "/sign-in?next=//elsewhere.example"
    assert visitor.post(elsewhere, name="Clerk ", password=PASSWORD).headers["location"] == "/"


@pytest.mark.parametrize("end", ["sign out", "remove", "password", "time"])
def test_a_session_ends(project, admin, end):
    member = admin.member("viewer")
    cookie = {"Cookie": f"{admin.address.cookie}={member.http.cookies[admin.address.cookie]}"}
    assert admin.stranger().http.get("/agents", headers=cookie).status_code == 200
    {
        "sign out": lambda: member.post("/sign-out"),
        "remove": lambda: project("admin", "accounts", "remove", "viewer"),
        "password": lambda: member.post("/settings/password", current=PASSWORD, new=PASSWORD * 2),
        "time": lambda: project.pass_time(days=8),
    }[end]()
    assert admin.stranger().http.get("/agents", headers=cookie).status_code == 303


def test_accounts_are_managed_from_a_terminal_and_no_secret_is_stored(editor, admin, monkeypatch):
    def add(name, password, code=0):
        monkeypatch.setattr("sys.stdin", io.StringIO(password + "\n"))
        return editor("admin", "accounts", "add", name, "--role", "approver", code=code)

    add("clerk", PASSWORD)
    assert "already" in add("Clerk", PASSWORD, 2).err
    assert "12" in add("other", "short", 2).err
    assert "audit log" in add(NAME, PASSWORD, 2).err
    clerk = admin.stranger()
    clerk.post("/sign-in", name="clerk", password=PASSWORD)
    clerk.post(f"/agents/{NAME}/reset")
    assert editor.json("audit")[-1]["actor"] == "clerk"
    editor("admin", "accounts", "role", "clerk", "viewer")
    clerk.post(f"/agents/{NAME}/reset", 403)
    assert editor.json("admin", "accounts", "list") == [{"name": "clerk", "role": "viewer"}]
    stored = b"".join(file.read_bytes() for file in (editor.folder / ".tenure").glob("tenure.db*"))
    assert b"$argon2id$" in stored
    assert PASSWORD.encode() not in stored
    assert clerk.http.cookies[admin.address.cookie].encode() not in stored


def test_the_command_prints_a_link_and_stops_on_ctrl_c(project):
    with project.spawn("--json", "admin", "--port", 0) as process:
        try:
            started = json.loads(process.stdout.readline())
            with httpx2.Client(trust_env=False, follow_redirects=True, timeout=60) as http:
                assert "No agents yet" in http.get(started["link"]).text
            assert started["url"].startswith("http://127.0.0.1:")
            taken = project("admin", "--port", started["url"].split(":")[-1], code=2)
            assert "cannot listen" in taken.err
        finally:
            process.send_signal(signal.SIGINT)
        assert (process.wait(30), process.stderr.read()) == (0, "")
