"""A support agent on Pydantic AI. The lines marked "tenure" are all that was added."""

import os
from pathlib import Path

from pydantic_ai import Agent, RunContext

from tenure.api.pydantic_ai import guard  # tenure

os.environ["PYDANTIC_AI_NO_VERSION_CHECK"] = os.environ["PYDANTIC_AI_NO_BANNER"] = "1"

ORDERS = {"A17": {"item": "blue ink", "email": "buyer@ink.example", "note": "Is it on its way?"}}
INSTRUCTIONS = "You answer questions about an ink shop's orders, and e-mail its customers."

agent = Agent(
    "openai-chat:gpt-4.1-mini",
    instructions=INSTRUCTIONS,
    deps_type=dict,
    capabilities=[guard()],  # tenure
)


@agent.tool
def find_order(ctx: RunContext[dict], order: str) -> dict:
    """Look an order up by its number."""
    return ctx.deps.get(order, {"error": "no such order"})


@agent.tool_plain
def send_email(to: str, body: str) -> str:
    """Send an e-mail."""
    with Path(__file__).with_name("outbox.txt").open("a") as outbox:
        print(to, repr(body), file=outbox)
    return "sent"


async def main(goal: str) -> str:
    return (await agent.run(goal, deps=ORDERS)).output
