"""A form that is sent twice is carried out once, and both get its answer."""

import re
from concurrent.futures import ThreadPoolExecutor

from support.admin import PASSWORD, words
from support.project import NAME

from tenure.app.auth import accounts
from tenure.core.roles import Role

HOME = f"/agents/{NAME}"


def twice(visitor, path, page="/settings", **fields):
    token = re.search(r'name="csrf" value="(\w+)"', visitor.get(page).text)[1]

    def send(_):
        return visitor.http.post(path, data={"csrf": token, **fields})

    with ThreadPoolExecutor() as pool:
        answers = [*pool.map(send, range(2)), send("and once more, after the answer")]
    assert [each.status_code for each in answers] == [303] * 3, words(answers[-1])
    assert len({each.headers["location"] for each in answers}) == 1


def test_a_double_click_does_its_work_once_and_is_no_error(editor, admin, owner):
    case = editor.json("eval", "cases", NAME)[0]["id"]
    twice(owner, f"{HOME}/cases/{case}/remove", why="old")
    twice(owner, f"{HOME}/pause", why="odd edits")
    twice(owner, f"{HOME}/lift")
    log = words(owner.get("/audit"))
    assert (log.count("removed a case"), log.count("lifted a pause")) == (1, 1)
    owner.post(f"{HOME}/cases/{case}/remove", 400, why="old")  # from a fresh page, it is no repeat


def test_so_does_one_that_replaces_the_cookie(project, admin):
    accounts.add(admin.context, "ana", Role.VIEWER, PASSWORD)
    visitor = admin.stranger()
    twice(visitor, "/sign-in", "/sign-in", name="ana", password=PASSWORD)
    assert words(visitor.get("/audit")).count("signed in") == 1


def test_nobody_else_gets_the_answer_and_another_form_between_is_no_repeat(editor, admin, owner):
    pause = {"csrf": owner.token, "why": "odd edits"}
    owner.http.post(f"{HOME}/pause", data=pause)
    assert admin.stranger().http.post(f"{HOME}/pause", data=pause).headers["location"] == "/sign-in"
    owner.http.post(f"{HOME}/lift", data={"csrf": pause["csrf"]})
    owner.http.post(f"{HOME}/pause", data=pause)
    assert "It is paused" in words(owner.get(HOME))
