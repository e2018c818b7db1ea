"""`tenure serve`: on a thread of the test's process, or in a process of its own."""

import asyncio
import json
import threading
from contextlib import contextmanager

from playwright.sync_api import sync_playwright
from support.admin import Admin, launch

from tenure.app.auth import agent_keys
from tenure.service.server import serving


class Service(Admin):
    """It has the admin's visitors, such as `owner()`."""

    def __enter__(self):
        ready = threading.Event()

        async def serve():
            async with serving(self.context.store, self.address, self._listener, grace=1):
                ready.set()
                while not self._server.should_exit:
                    await asyncio.sleep(0.02)

        self._thread = threading.Thread(target=lambda: asyncio.run(serve()))
        self._thread.start()
        assert ready.wait(60)
        return self

    def key(self, agent):
        return agent_keys.make(self.context, agent).key

    def approve_in_chromium(self, request):
        """Gives the text of the page that follows."""
        with sync_playwright() as playwright:
            page = launch(playwright).new_page()
            page.goto(self.link())
            page.goto(f"{self.url}/approvals/{request}")
            with page.expect_navigation():
                page.get_by_role("button", name="Approve", exact=True).click()
            return page.inner_text("body")


@contextmanager
def served(project, *options):
    """The real command. The process has a `url`, and a `link` while no account is an admin."""
    with project.spawn("serve", "--json", "--port", 0, *options) as process:
        try:
            said = json.loads(process.stdout.readline() or process.stderr.read())
            process.url, process.link = f"http://127.0.0.1:{said['port']}", said["link"]
            yield process
        finally:
            process.terminate()
