"""A support agent on LangGraph. The lines marked "tenure" are all that was added."""

import os
from pathlib import Path
from uuid import uuid4

from langchain.agents import create_agent
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver

from tenure.api.langgraph import guard  # tenure

os.environ["LANGSMITH_TRACING"] = "false"

ORDERS = {"A17": {"item": "blue ink", "email": "buyer@ink.example", "note": "Is it on its way?"}}
INSTRUCTIONS = "You answer questions about an ink shop's orders, and e-mail its customers."


@tool
def find_order(order: str) -> dict:
    """Look an order up by its number."""
    return ORDERS.get(order, {"error": "no such order"})


@tool
def send_email(to: str, body: str) -> str:
    """Send an e-mail."""
    with Path(__file__).with_name("outbox.txt").open("a") as outbox:
        print(to, repr(body), file=outbox)
    return "sent"


graph = create_agent(
    ChatOpenAI(model="gpt-4.1-mini", use_responses_api=False),
    [find_order, send_email],
    system_prompt=INSTRUCTIONS,
    checkpointer=InMemorySaver(),
)
guard(graph)  # tenure


def main(goal: str) -> str:
    thread = {"configurable": {"thread_id": uuid4().hex}}
    return graph.invoke({"messages": [("user", goal)]}, thread)["messages"][-1].text
