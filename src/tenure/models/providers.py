"""The providers that a model's name can begin with."""

import re
from collections.abc import Callable
from typing import NamedTuple

COMPATIBLE = "openai"
"""Whose protocol a server speaks, if only its url is known."""
CHAT = "/chat/completions"


def _chat(path: str) -> str:
    return path.removesuffix(CHAT) + CHAT


def _azure(path: str) -> str:
    """A resource's address leads to the v1 API. A deployment's full address is left as it is."""
    return _chat("/openai/v1" if path in ("", "/openai") else path)


def _ollama(path: str) -> str:
    return _chat(path or "/v1")


def _without_version(path: str) -> str:
    """An SDK adds the version and the route itself."""
    return re.sub(r"/v1(beta|/messages)?$", "", path)


def _ollama_host(host: str) -> str:
    """OLLAMA_HOST may leave out the scheme, the host or the port."""
    if "://" in host:
        return host
    address, slash, path = host.partition("/")
    port = "" if re.search(r":\d+$", address) else ":11434"
    return f"http://{'127.0.0.1' if address.startswith(':') else ''}{address}{port}{slash}{path}"


class Provider(NamedTuple):
    """`url` is None where the user must give it. One with an `sdk` has a protocol of its own."""

    url: str | None
    url_env: str
    key_envs: tuple[str, ...]
    route: Callable[[str], str] = _without_version
    header: str = "Authorization"
    sdk: str | None = None
    needs_key: bool = True
    spelled_out: Callable[[str], str] = str


PROVIDERS = {
    "anthropic": Provider(
        "https://api.anthropic.com",
        "ANTHROPIC_BASE_URL",
        ("ANTHROPIC_API_KEY",),
        header="x-api-key",
        sdk="anthropic",
    ),
    "azure": Provider(None, "AZURE_OPENAI_ENDPOINT", ("AZURE_OPENAI_API_KEY",), _azure, "api-key"),
    "bedrock": Provider(
        "",
        "AWS_ENDPOINT_URL_BEDROCK_RUNTIME",
        ("AWS_BEARER_TOKEN_BEDROCK",),
        sdk="boto3",
        needs_key=False,
    ),
    "google": Provider(
        "https://generativelanguage.googleapis.com",
        "GOOGLE_GEMINI_BASE_URL",
        ("GEMINI_API_KEY", "GOOGLE_API_KEY"),
        header="x-goog-api-key",
        sdk="google.genai",
    ),
    "ollama": Provider(
        "http://127.0.0.1:11434", "OLLAMA_HOST", (), _ollama, spelled_out=_ollama_host
    ),
    "openai": Provider("https://api.openai.com/v1", "OPENAI_BASE_URL", ("OPENAI_API_KEY",), _chat),
}
