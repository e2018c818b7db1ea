"""A live run in which a call that waits for a person interrupts the graph."""

from uuid import uuid4

from agent import graph
from langgraph.types import Command

import tenure

goal = "Tell the buyer of order A17 that it has shipped."
thread = {"configurable": {"thread_id": uuid4().hex}}

with tenure.run("support", goal) as run:
    state = graph.invoke({"messages": [("user", run.prompt)]}, thread)

# With a checkpointer that lasts, the rest can happen days later, in another process.
while interrupts := state.get("__interrupt__"):
    for waiting in (each.value for each in interrupts):
        decide = tenure.approve if input(f"Allow {waiting}? [y/N] ") == "y" else tenure.decline
        decide(waiting["approval"])
    with tenure.rejoin(run.id) as run:
        state = graph.invoke(Command(resume={each.id: True for each in interrupts}), thread)

print(state["messages"][-1].text)
