"""Anthropic's Messages API."""

from anthropic import AsyncAnthropic
from pydantic_ai.models.anthropic import AnthropicModel, AnthropicModelSettings
from pydantic_ai.providers.anthropic import AnthropicProvider

from tenure.models.naming import Endpoint
from tenure.models.native.dialect import CLAUDE_MAX_TOKENS, EACH, Dialect
from tenure.models.native.exchange import NO_KEY, http_client

# The SDK's newer version takes no temperature, and leaves a cut-off call out of the content.
_VERSION = "2023-06-01"
# Every run shares the tools and instructions. A mark on the last message stores the run so far,
# which is where the next turn, a repeat and a fork all begin.
_DEFAULTS = {
    "anthropic_cache_tool_definitions": True,
    "anthropic_cache_instructions": True,
    "anthropic_cache_messages": True,
    "max_tokens": CLAUDE_MAX_TOKENS,
}


def dialect(endpoint: Endpoint, key: str | None) -> Dialect:
    # Under its own timeout, the SDK would insist on a stream for a high token limit.
    client = AsyncAnthropic(
        api_key=NO_KEY,
        base_url=endpoint.url,
        http_client=http_client(),
        max_retries=0,
        timeout=None,
        default_headers={"anthropic-version": _VERSION},
    )
    model = AnthropicModel(endpoint.model, provider=AnthropicProvider(anthropic_client=client))
    return Dialect(model, AnthropicModelSettings, _DEFAULTS, ("content", EACH), "input")
