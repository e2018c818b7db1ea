"""The real admin on a loopback port, and people who use it over HTTP."""

import re
import shutil
import threading
from html import unescape

import httpx2
from support.project import wait_for

from tenure.admin.access import Address
from tenure.admin.serving import server
from tenure.app.auth import accounts, sessions
from tenure.app.context import local
from tenure.app.tasks import launcher
from tenure.core.roles import Role
from tenure.runtime.loopback import listen
from tenure.sources.browser.chromium import DISABLE_FEATURES

PASSWORD = "a long enough password"
CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)


def launch(playwright):
    assert CHROMIUM, "this test needs Chromium on PATH"
    return playwright.chromium.launch(executable_path=CHROMIUM, args=[DISABLE_FEATURES])


class Admin:
    def __init__(self, public=None):
        self.context, self._listener = local(), listen(0)
        self.address = Address(self._listener.getsockname()[1], public)
        self.url = f"http://127.0.0.1:{self.address.port}"
        self._server, self._visitors = server(self.context.store, self.address), []
        self._thread = threading.Thread(target=self._server.run, args=([self._listener],))

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        for task in launcher.working(self.context):
            launcher.cancel(self.context, task.id)
        self.settle()
        for visitor in self._visitors:
            visitor.http.close()
        self._server.should_exit = True
        self._thread.join()
        self.context.close()

    def settle(self):
        wait_for(lambda: not launcher.working(self.context), 120)

    def link(self):
        return f"{self.url}/sign-in?link={sessions.make_link(self.context)}"

    def stranger(self):
        self._visitors.append(Visitor(self))
        return self._visitors[-1]

    def owner(self):
        visitor = self.stranger()
        visitor.get(self.link())
        return visitor

    def member(self, role):
        """Their account is named for its role."""
        accounts.add(self.context, role, Role(role), PASSWORD)
        visitor = self.stranger()
        visitor.post("/sign-in", name=role, password=PASSWORD)
        return visitor


class Visitor:
    def __init__(self, admin):
        self._admin = admin
        self.http = httpx2.Client(base_url=admin.url, trust_env=False, timeout=60)

    def get(self, path, status=200):
        response = self.http.get(path, follow_redirects=True)
        assert response.status_code == status, words(response)
        return response

    @property
    def token(self):
        return re.search(r'name="csrf" value="(\w+)"', self.get("/settings").text)[1]

    def send(self, path, /, **fields):
        return self.http.post(path, data={"csrf": self.token, **fields})

    def post(self, path, /, status=303, **fields):
        response = self.send(path, **fields)
        assert response.status_code == status, words(response)
        return response

    def do(self, path, /, **fields):
        """The page that a form leads to, once whatever it started has ended."""
        place = self.post(path, **fields).headers["location"]
        self._admin.settle()
        return self.get(place)


def words(response):
    return " ".join(unescape(re.sub(r"<[^>]*>", "", response.text)).split())
