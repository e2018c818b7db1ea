"""The OpenAI Agents SDK, without tracing. Each run is saved as a line of JSON."""

import asyncio
import json
from pathlib import Path

import agents
from openai import AsyncOpenAI, DefaultAioHttpClient
from task import TURNS, URL, conclude, each_run, is_right, read_page


async def main() -> int:
    agents.set_tracing_disabled(True)
    client = AsyncOpenAI(base_url=URL, api_key="unused", http_client=DefaultAioHttpClient())
    model = agents.OpenAIChatCompletionsModel("standin", client)
    reader = agents.Agent("reader", model=model, tools=[agents.function_tool(read_page)])

    async def attempt(case: dict) -> bool:
        ended = await agents.Runner.run(reader, case["goal"], max_turns=TURNS)
        transcript = ended.to_input_list()
        saved.write(json.dumps(transcript) + "\n")
        tools = [each["name"] for each in transcript if each.get("type") == "function_call"]
        return is_right(case, ended.final_output, tools)

    with Path("runs.jsonl").open("w", buffering=1) as saved:
        async with client:
            return await each_run(attempt)


conclude(asyncio.run(main()))
