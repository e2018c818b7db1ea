"""What the integrations share in reading a model's requests and replies."""

import json

from msgspec.structs import replace

from tenure.core.conversation import Call
from tenure.models.arguments import read_call
from tenure.runtime.entries.reading import Unfinished

CUT_OFF = {"length", "max_tokens", "content_filter"}
"""The reasons that providers give for a reply which the model did not end."""

GIVE_TOOLS = {"tools", "web_search_options", "mcp_servers"}
"""The keys of a request by which a provider is given tools to run by itself."""


def left_by(*, goes_on: bool, says: bool) -> Unfinished | None:
    """`goes_on` is for a reply with calls after which its framework would ask the model again."""
    return Unfinished.CALLS if goes_on else None if says else Unfinished.EMPTY


def asked(id: str, tool: str, arguments: object) -> Call:
    """`arguments` are the model's text, or what the framework has made of it."""
    written = arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)
    return replace(read_call(id, tool, written), raw=written)
