"""The site never loses its last admin, and an admin can let somebody back in."""

import pytest
from support.admin import PASSWORD, words

NEW = "another long password"


@pytest.mark.both_databases
def test_the_last_admin_can_leave_only_once_there_is_another(project, admin):
    last = admin.member("admin")
    assert "The only admin" in words(last.get("/settings"))
    for refused in (
        last.post("/settings/people/admin/role", status=400, role="viewer"),
        last.post("/settings/people/admin/remove", status=400),
    ):
        assert "is the last admin" in words(refused)
    last.post("/settings/people", name="second", password=PASSWORD, role="admin")
    last.post("/settings/people/admin/role", role="viewer")
    project("admin", "accounts", "remove", "second")
    assert project.json("admin", "accounts", "list") == [{"name": "admin", "role": "viewer"}]


def test_a_reset_password_lifts_the_lock_and_ends_old_sessions(admin):
    boss, signed_in, locked = admin.member("admin"), admin.member("viewer"), admin.stranger()
    for attempt in range(5):
        locked.post("/sign-in", status=400, name="viewer", password=f"wrong {attempt}")
    locked.post("/sign-in", status=429, name="viewer", password=PASSWORD)
    assert "Locked out" in words(boss.get("/settings"))
    assert "Locked out" not in words(boss.do("/settings/people/viewer/password", password=NEW))
    locked.post("/sign-in", name="viewer", password=NEW)
    assert signed_in.get("/agents").url.path == "/sign-in"
    own = boss.post("/settings/people/admin/password", status=400, password=NEW)
    assert "takes your current one" in words(own)
