"""An ink shop on loopback, with a log of every request that reached it.

with Site() as shop:
    shop.pages["/offer"] = "<h1>Offer</h1>"      # or a Reply, or a function of the Request
    ...                                          # declare hosts: [shop.host]
    assert shop.writes == []
"""

import asyncio
import threading
from dataclasses import dataclass, field
from html import escape
from urllib.parse import parse_qsl

from aiohttp import web

USER, PASSWORD = "clerk@ink.example", "blue & black/9 ink"

HOME = """<title>Ink shop</title><h1>Ink shop</h1>
<nav><a href="/returns">Returns</a> <a href="/contact">Contact</a> <a href="/orders">Orders</a>
<a href="/login">Sign in</a></nav>
<form action="/search" role="search"><input name="q" aria-label="Search the shop">
<button>Search</button></form>"""
RETURNS = """<title>Returns</title><h1>Returns</h1>
<p>Unopened ink can be returned within 30 days.</p><a href="/">Home</a>"""
CONTACT = """<title>Contact</title><h1>Contact</h1><form method="post" action="/messages">
<label>Message <textarea name="message"></textarea></label>
<label>Topic <select name="topic"><option>Orders<option value="ret">Returns</select></label>
<label><input type="checkbox" name="copy"> Copy me</label>
<button>Send message</button></form>"""
ORDERS = """<title>Orders</title><h1>Orders</h1><p>Order 7: two bottles of blue ink.</p>
<form method="post" action="/orders/7/payment"><input type="hidden" name="amount" value="24">
<button>Pay now</button></form>
<a href="/orders/7/drop">Delete order</a>
<button onclick="fetch('/orders/7/star', {method: 'POST'}).then(r => r.ok && this.after('Starred'))"
>Star</button>"""
LOGIN = """<title>Sign in</title><form method="post" action="/session">
<label>E-mail <input type="email" name="user"></label>
<label>Password <input type="password" name="password"></label><button>Sign in</button></form>"""


@dataclass
class Request:
    """A path without a page accepts WebSockets, whose messages have the method `MESSAGE`."""

    method: str
    path: str
    query: dict = field(default_factory=dict)
    body: str = ""
    headers: dict = field(default_factory=dict)

    @property
    def form(self):
        return dict(parse_qsl(self.body))


@dataclass
class Reply:
    body: str = ""
    status: int = 200
    headers: dict = field(default_factory=dict)
    type: str = "text/html"


def redirect(to, status=302, **headers):
    return Reply(status=status, headers={"Location": to, **headers})


def _session(request):
    if request.form != {"user": USER, "password": PASSWORD}:
        return Reply("<p>Wrong password.</p>" + LOGIN, 401)
    return redirect("/account", 303, **{"Set-Cookie": "session=open"})


def _account(request):
    if "session=open" not in request.headers.get("Cookie", ""):
        return redirect("/login")
    return f"<h1>Your account</h1><p>Signed in as {USER}.</p>"


class Site:
    def __init__(self, tls=None):
        self.log = []
        self.pages = {
            "/": HOME,
            "/returns": RETURNS,
            "/contact": CONTACT,
            "/orders": ORDERS,
            "/login": LOGIN,
            "/session": _session,
            "/account": _account,
            "/search": lambda request: f"<h1>Results for {escape(request.query.get('q', ''))}</h1>",
            "/messages": "<h1>Message sent</h1>",
            "/orders/7/payment": "<h1>Paid</h1>",
            "/orders/7/drop": "<h1>Order deleted</h1>",
            "/orders/7/star": Reply("{}", type="application/json"),
        }
        self._tls = tls

    @property
    def host(self):
        return f"127.0.0.1:{self.port}"

    def url(self, path="/"):
        return f"{'https' if self._tls else 'http'}://{self.host}{path}"

    @property
    def paths(self):
        return [request.path for request in self.log]

    @property
    def writes(self):
        return [request for request in self.log if request.method not in ("GET", "HEAD")]

    async def _answer(self, incoming):
        body = await incoming.text()
        request = Request(
            incoming.method, incoming.path, dict(incoming.query), body, dict(incoming.headers)
        )
        self.log.append(request)
        socket = web.WebSocketResponse()
        if request.path not in self.pages and socket.can_prepare(incoming):
            await socket.prepare(incoming)
            await socket.send_str("In stock")
            async for message in socket:
                self.log.append(Request("MESSAGE", request.path, body=message.data))
            return socket
        reply = self.pages.get(request.path, Reply("<h1>Not found</h1>", 404))
        reply = reply(request) if callable(reply) else reply
        if isinstance(reply, str):
            reply = Reply("<!doctype html>" + reply)
        return web.Response(
            text=reply.body, status=reply.status, headers=reply.headers, content_type=reply.type
        )

    async def _serve(self, started):
        self._loop, self._stop = asyncio.get_running_loop(), asyncio.Event()
        runner = web.ServerRunner(web.Server(self._answer), shutdown_timeout=0.1)
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0, ssl_context=self._tls).start()
        self.port = runner.addresses[0][1]
        started.set()
        await self._stop.wait()
        await runner.cleanup()

    def __enter__(self):
        started = threading.Event()
        self._thread = threading.Thread(
            target=asyncio.run, args=[self._serve(started)], daemon=True
        )
        self._thread.start()
        assert started.wait(30)
        return self

    def __exit__(self, *_):
        self._loop.call_soon_threadsafe(self._stop.set)
        self._thread.join()
