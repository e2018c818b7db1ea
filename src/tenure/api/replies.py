"""What the integrations share in reading a model's requests and replies."""

import json

from msgspec.structs import replace

from tenure.core.conversation import Call
from tenure.models.arguments import read_call

CUT_OFF = {"length", "max_tokens", "content_filter"}
"""The reasons that providers give for a reply which the model did not end."""

GIVE_TOOLS = {"tools", "web_search_options", "mcp_servers"}
"""The keys of a request by which a provider is given tools to run by itself."""


def asked(id: str, tool: str, arguments: object) -> Call:
    """`arguments` are the model's text, or what the framework has made of it."""
    written = arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)
    return replace(read_call(id, tool, written), raw=written)
