"""A support agent on the OpenAI Agents SDK. The lines marked "tenure" are all that was added."""

from pathlib import Path

from agents import Agent, OpenAIChatCompletionsModel, Runner, function_tool, set_tracing_disabled
from openai import AsyncOpenAI

from tenure.api.openai_agents import guard  # tenure

set_tracing_disabled(True)

ORDERS = {"A17": {"item": "blue ink", "email": "buyer@ink.example", "note": "Is it on its way?"}}
INSTRUCTIONS = "You answer questions about an ink shop's orders, and e-mail its customers."


@function_tool
def find_order(order: str) -> dict:
    """Look an order up by its number."""
    return ORDERS.get(order, {"error": "no such order"})


@function_tool
def send_email(to: str, body: str) -> str:
    """Send an e-mail."""
    with Path(__file__).with_name("outbox.txt").open("a") as outbox:
        print(to, repr(body), file=outbox)
    return "sent"


agent = Agent(
    name="support",
    instructions=INSTRUCTIONS,
    model=OpenAIChatCompletionsModel("gpt-4.1-mini", AsyncOpenAI()),
    tools=[find_order, send_email],
)
guard(agent)  # tenure


async def main(goal: str) -> str:
    return (await Runner.run(agent, goal)).final_output
