"""Telling an outage from a mistake, among the exceptions of libraries that we do not import."""

import socket
from collections.abc import Iterator

_NO_CONNECTION = {
    "APIConnectionError",  # the OpenAI and Anthropic SDKs
    "ClientConnectionError",  # aiohttp
    "ConnectionError",  # Python's own, requests' and botocore's
    "ModelTimeoutError",  # the OpenAI Agents SDK and Pydantic AI
    "TransportError",  # httpx
}


def causes(error: BaseException) -> Iterator[BaseException]:
    """The error and all that led to it: libraries raise errors of their own, from the socket's."""
    left, seen = [error], set()
    while left:
        if id(each := left.pop()) in seen:
            continue
        seen.add(id(each))
        yield each
        if (cause := each.__cause__ or each.__context__) is not None:
            left.append(cause)
        if isinstance(each, BaseExceptionGroup):
            left.extend(each.exceptions)


def lost_connection(error: BaseException) -> bool:
    return any(
        isinstance(each, TimeoutError | socket.gaierror)
        or any(kind.__name__ in _NO_CONNECTION for kind in type(each).__mro__)
        for each in causes(error)
    )


def refusing_status(error: BaseException) -> int | None:
    """An HTTP status that says nothing of the request: a wrong key, a limit, a server's fault."""
    for each in causes(error):
        for holder in (each, getattr(each, "response", None)):
            for name in ("status_code", "status", "code"):
                status = getattr(holder, name, None)
                if isinstance(status, int) and (
                    status in (401, 403, 408, 429) or status // 100 == 5
                ):
                    return status
    return None
