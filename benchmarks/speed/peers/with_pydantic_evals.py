"""pydantic-evals around a Pydantic AI agent. Each run is saved as a line of JSON."""

import asyncio
from dataclasses import dataclass
from pathlib import Path

from openai import AsyncOpenAI, DefaultAioHttpClient
from pydantic_ai import Agent
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider
from pydantic_evals import Case, Dataset
from pydantic_evals.evaluators import Evaluator, EvaluatorContext
from task import AT_ONCE, CASES, URL, K, conclude, is_right, read_page


@dataclass
class Right(Evaluator):
    async def evaluate(self, ctx: EvaluatorContext) -> bool:
        return is_right(ctx.inputs, *ctx.output)


async def main() -> int:
    client = AsyncOpenAI(base_url=URL, api_key="unused", http_client=DefaultAioHttpClient())
    provider = OpenAIProvider(openai_client=client)
    reader = Agent(OpenAIChatModel("standin", provider=provider), tools=[read_page])

    async def attempt(case: dict) -> tuple[str, list[str]]:
        ended = await reader.run(case["goal"])
        saved.write(ended.all_messages_json() + b"\n")
        parts = (part for message in ended.all_messages() for part in message.parts)
        return ended.output, [part.tool_name for part in parts if part.part_kind == "tool-call"]

    cases = Dataset(name="pages", cases=[Case(inputs=c) for c in CASES], evaluators=[Right()])
    with Path("runs.jsonl").open("wb", buffering=0) as saved:
        async with client:
            done = await cases.evaluate(attempt, repeat=K, max_concurrency=AT_ONCE, progress=False)
    return sum(each.assertions["Right"].value for each in done.cases)


conclude(asyncio.run(main()))
