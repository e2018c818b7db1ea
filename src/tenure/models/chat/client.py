"""The model itself: one request for each turn."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial

from msgspec.structs import replace
from yarl import URL

from tenure.core.conversation import Prompt, Reply
from tenure.core.declaration import ModelSpec
from tenure.core.values import Json
from tenure.models.calls import FILTERED, UNCOUNTED, rejected_call
from tenure.models.chat.replies import NotACompletion, read_reply
from tenure.models.chat.requests import request_body, settings
from tenure.models.naming import Endpoint
from tenure.models.prices import Prices
from tenure.models.wire.connection import Connection, Response, connect
from tenure.models.wire.faults import Fault, Kind, error_in, fault_of, is_filtered


@asynccontextmanager
async def open_chat(spec: ModelSpec, endpoint: Endpoint) -> AsyncIterator["ChatModel"]:
    key = endpoint.read_key()
    async with connect(endpoint, spec.timeout) as connection:
        yield ChatModel(spec, endpoint, key, connection)


class ChatModel:
    def __init__(
        self, spec: ModelSpec, endpoint: Endpoint, key: str | None, connection: Connection
    ) -> None:
        self.concurrency = connection.concurrency
        self._connection = connection
        self._url = URL(endpoint.url)
        self._keys = [key] if key else []
        self._headers = {"Content-Type": "application/json", **endpoint.key_header(key)}
        self._settings = settings(spec, endpoint.model)
        self._prices = Prices(spec.price, endpoint)

    async def reply(self, prompt: Prompt) -> Reply:
        return await self._connection.retries.run(partial(self._attempt, prompt))

    async def _attempt(self, prompt: Prompt) -> Reply:
        """Keeps the first way to name the token limit that the server takes."""
        untried = list(self._settings)
        while True:
            fields = untried.pop(0)
            try:
                reply = await self._connection.paced(partial(self._exchange, prompt, fields))
            except Fault as fault:
                if fault.kind is not Kind.LIMIT_NAME or not untried:
                    raise
            else:
                self._settings = [fields]
                return reply

    async def _exchange(self, prompt: Prompt, fields: Json) -> Reply:
        sent = request_body(prompt, fields)
        response = await self._connection.post(self._url, self._headers, sent)
        return replace(self._read(prompt, response), seconds=response.seconds)

    def _read(self, prompt: Prompt, response: Response) -> Reply:
        status, headers, body, _ = response
        if status == 200:
            with suppress(NotACompletion):
                return read_reply(body, prompt.turns, self._prices)
        elif isinstance(written := error_in(body).get("failed_generation"), str):
            return Reply(calls=(rejected_call(written, prompt.turns),), usage=UNCOUNTED)
        elif is_filtered(status, body):
            return FILTERED
        raise fault_of(status, headers, body, self._keys)
