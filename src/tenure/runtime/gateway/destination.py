"""Which server a request goes on to, under which model's name, and with which key."""

import os
from collections.abc import Iterable
from dataclasses import dataclass

from msgspec.structs import replace
from yarl import URL

from tenure.core.agent.model_spec import ModelSpec, Price
from tenure.core.errors import BadInput, Unreachable, located
from tenure.models.naming import SECRET_PARAMETER, Endpoint, endpoint_of
from tenure.models.providers import CHAT, PROVIDERS
from tenure.runtime.gateway.redirect import CLIENT_VARIABLES
from tenure.wire.protocol import WireRequest

OURS_HEADER = "x-tenure-ours"
"""It lists an end user's own addresses for the gate, and no provider gets it."""

_MAKER = {"chat": "openai", "responses": "openai", "messages": "anthropic", "gemini": "google"}
_ALSO_SPEAKS = {"azure": ("chat", "responses"), "ollama": ("chat", "responses", "messages")}
_API = {
    "chat": "OpenAI's Chat Completions",
    "responses": "OpenAI's Responses API",
    "messages": "Anthropic's Messages API",
    "gemini": "the Gemini API",
}


@dataclass(frozen=True, slots=True)
class Destination:
    """One that `is_elsewhere` is not the server for which the client made its request."""

    endpoint: Endpoint
    protocol: str
    price: Price | None = None
    is_elsewhere: bool = False

    def url(self, request: WireRequest) -> URL:
        base, asked = URL(self.endpoint.url), URL(request.path)
        root = base.path.removesuffix(CHAT).rstrip("/")
        if _MAKER[self.protocol] != "openai":
            root = root.removesuffix("/v1")
        return base.with_path(root + asked.path).with_query({**asked.query, **base.query})

    def key(self) -> str | None:
        try:
            return self.endpoint.read_key()
        except BadInput as error:
            raise Unreachable(str(error), next=error.next, lasting=True) from None

    def headers(self, request: WireRequest) -> dict[str, str]:
        own = {
            name: value
            for name, value in request.headers.items()
            if name != OURS_HEADER and not (self.is_elsewhere and SECRET_PARAMETER.search(name))
        }
        endpoint = self.endpoint
        if endpoint.key_envs == ("ANTHROPIC_AUTH_TOKEN",):
            endpoint = replace(endpoint, provider="openai")  # it goes as a bearer token
        return own | {"content-type": "application/json", **endpoint.key_header(self.key())}


def destination(declared: ModelSpec | None, protocol: str, asked: str) -> Destination:
    """`asked` is the model that the client named."""
    if declared is None:
        return Destination(_usual(protocol, asked), protocol)
    provider, _, name = declared.name.partition(":")
    is_named = provider in PROVIDERS
    speaks = provider == _MAKER[protocol] or protocol in _ALSO_SPEAKS.get(provider, ())
    is_asked_for = not declared.url and name in (asked, asked.rpartition("/")[2])
    if is_asked_for and provider != _MAKER[protocol] and (_variable(protocol) or not speaks):
        # The declaration only says which model the agent's own server has.
        return Destination(_usual(protocol, asked), protocol, declared.price)
    if is_named and not speaks:
        raise BadInput(
            f'the agent asks its model through {_API[protocol]}, which "{declared.name}" does not '
            "take. Tenure does not translate between protocols",
            next=f"name a model as {_MAKER[protocol]}:NAME or NAME@URL, or name none",
        )
    if provider == _MAKER[protocol] and not declared.url:
        endpoint = _usual(protocol, name.strip())
        if declared.key_env:
            endpoint = replace(endpoint, key_envs=(declared.key_env,))
        return Destination(endpoint, protocol, declared.price)
    endpoint, usual = endpoint_of(declared), _usual(protocol, asked)
    is_elsewhere = endpoint.origin != usual.origin
    if not (is_elsewhere or endpoint.key_envs):
        endpoint = replace(endpoint, key_envs=usual.key_envs)
    if not is_named:
        endpoint = replace(endpoint, provider=_MAKER[protocol])
    return Destination(endpoint, protocol, declared.price, is_elsewhere)


def _usual(protocol: str, model: str) -> Endpoint:
    """Where the client would have gone without the gateway."""
    maker, variable = _MAKER[protocol], _variable(protocol)
    url = os.environ[variable] if variable else PROVIDERS[maker].url
    with located(variable or maker):
        endpoint = replace(endpoint_of(ModelSpec(f"{maker}:any", url)), model=model)
    keys = CLIENT_VARIABLES[maker].keys
    given = tuple(name for name in keys if os.environ.get(name, "").strip())
    return replace(endpoint, key_envs=given[:1] or (() if endpoint.local else keys))


def url_variables(protocol: str) -> Iterable[str]:
    return CLIENT_VARIABLES[_MAKER[protocol]].urls


def _variable(protocol: str) -> str | None:
    names = url_variables(protocol)
    return next((name for name in names if os.environ.get(name, "").strip()), None)
