"""The model itself: one HTTP session, and one request for each turn."""

import os
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from urllib.request import getproxies, proxy_bypass

import aiohttp
from msgspec.structs import replace
from yarl import URL

from tenure.core.conversation import Prompt, Reply
from tenure.core.declaration import ModelSpec
from tenure.core.errors import BadInput
from tenure.models.chat.faults import Fault, Kind, error_in, fault_of
from tenure.models.chat.pace import Pace
from tenure.models.chat.replies import NotACompletion, read_reply, rejected_call
from tenure.models.chat.requests import request_body, settings
from tenure.models.chat.retries import Retries
from tenure.models.naming import Endpoint
from tenure.models.prices import Prices

MAX_BODY = 16 * 2**20
CONNECT_SECONDS = 4


@asynccontextmanager
async def open_chat(spec: ModelSpec, endpoint: Endpoint) -> AsyncIterator["ChatModel"]:
    key, proxy = endpoint.read_key(), proxy_for(endpoint)
    async with aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0),
        cookie_jar=aiohttp.DummyCookieJar(),
        timeout=aiohttp.ClientTimeout(total=spec.timeout, sock_connect=CONNECT_SECONDS),
        proxy=proxy,
    ) as session:
        yield ChatModel(spec, endpoint, key, session)


def proxy_for(endpoint: Endpoint) -> URL | None:
    """Read once. aiohttp's `trust_env` would do it for each request, and send `.netrc` logins."""
    url = URL(endpoint.url)
    if endpoint.local or proxy_bypass(url.raw_authority):
        return None
    proxies = getproxies()
    if not (address := proxies.get(url.scheme) or proxies.get("all")):
        return None
    try:
        proxy = URL(address if "://" in address else f"http://{address}")
    except ValueError:
        proxy = URL()
    if proxy.scheme not in ("http", "https") or not proxy.host:
        raise BadInput(f"Set {url.scheme.upper()}_PROXY to an http:// or https:// address.")
    return proxy


class ChatModel:
    def __init__(
        self, spec: ModelSpec, endpoint: Endpoint, key: str | None, session: aiohttp.ClientSession
    ) -> None:
        # A server on this machine queues what it cannot take, and the queue counts as waiting.
        self.concurrency = 4 if endpoint.local else 16
        self._session = session
        self._url = URL(endpoint.url)
        self._key = key
        # Not the session's own headers, which aiohttp would show to a proxy.
        self._headers = {"Content-Type": "application/json"}
        if key:
            self._headers["Authorization"] = f"Bearer {key}"
        self._settings = settings(spec, endpoint.model)
        self._prices = Prices(spec.price, endpoint)
        self._pace = Pace()
        self._retries = Retries(endpoint.origin)

    async def reply(self, prompt: Prompt) -> Reply:
        return await self._retries.run(partial(self._attempt, prompt))

    async def _attempt(self, prompt: Prompt) -> Reply:
        """Keeps the first way to name the token limit that the server takes."""
        untried = list(self._settings)
        while True:
            fields = untried.pop(0)
            try:
                reply = await self._paced(prompt, request_body(prompt, fields))
            except Fault as fault:
                if fault.kind is not Kind.LIMIT_NAME or not untried:
                    raise
            else:
                self._settings = [fields]
                return reply

    async def _paced(self, prompt: Prompt, body: bytes) -> Reply:
        started = await self._pace.enter()
        sent = time.monotonic()
        try:
            reply = await self._exchange(prompt, body)
        except Fault as fault:
            if fault.kind is Kind.RATE:
                self._pace.slow_down(started, fault.wait or 0)
            raise
        finally:
            self._pace.leave()
        self._pace.speed_up()
        return replace(reply, seconds=round(time.monotonic() - sent, 3))

    async def _exchange(self, prompt: Prompt, sent: bytes) -> Reply:
        try:
            async with self._session.post(
                self._url, data=sent, headers=self._headers, allow_redirects=False
            ) as response:
                body = await _read(response)
        except (aiohttp.ClientError, OSError) as error:
            raise self._network_fault(error) from None
        if response.status == 200:
            try:
                return read_reply(body, prompt.turns, self._prices)
            except NotACompletion:
                pass
        elif isinstance(written := error_in(body).get("failed_generation"), str):
            return rejected_call(written, prompt.turns)
        raise fault_of(response.status, response.headers, body, self._key)

    def _network_fault(self, error: Exception) -> Fault:
        """In our own words, since aiohttp's may hold a proxy's password or a server's bytes."""
        match error:
            case aiohttp.ClientSSLError():
                return Fault(Kind.LASTING, f"has no trusted TLS connection: {error.os_error}")
            case aiohttp.ClientHttpProxyError():
                kind = Kind.DOWN if error.status >= 500 else Kind.LASTING
                return Fault(kind, f"cannot be reached: the proxy answered {error.status}.")
            case aiohttp.ClientConnectorError():
                number = error.errno or 0
                cause = os.strerror(number) if number > 0 else error.strerror
                return Fault(Kind.DOWN, f"cannot be reached ({error.host}: {cause}). Is it up?")
            case aiohttp.ConnectionTimeoutError():
                return Fault(Kind.DOWN, "cannot be reached: connecting timed out. Is it up?")
            case TimeoutError():
                seconds = self._session.timeout.total
                return Fault(Kind.HANG, f"did not reply within its timeout of {seconds:g} seconds.")
            case _:
                return Fault(Kind.PASSING, f"broke off its reply ({type(error).__name__}).")


async def _read(response: aiohttp.ClientResponse) -> bytes:
    chunks, size = [], 0
    while chunk := await response.content.readany():
        size += len(chunk)
        if size > MAX_BODY:
            raise Fault(Kind.REQUEST, f"sent a reply of more than {MAX_BODY >> 20} MiB.")
        chunks.append(chunk)
    return b"".join(chunks)
