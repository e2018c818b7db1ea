"""The Gemini API's generateContent. It caches prompts without being asked."""

from google.genai.types import HttpRetryOptions
from pydantic_ai.models.google import GoogleModel, GoogleModelSettings
from pydantic_ai.providers.google import GoogleProvider

from tenure.models.naming import Endpoint
from tenure.models.native.dialect import EACH, Dialect
from tenure.models.native.exchange import NO_KEY, http_client

_CALLS = ("candidates", EACH, "content", "parts", EACH, "functionCall")


def dialect(endpoint: Endpoint, key: str | None) -> Dialect:
    provider = GoogleProvider(
        api_key=NO_KEY,
        base_url=endpoint.url,
        http_client=http_client(),
        retry_options=HttpRetryOptions(attempts=1),
    )
    model = GoogleModel(endpoint.model, provider=provider)
    return Dialect(model, GoogleModelSettings, {}, _CALLS, "args")
