"""An approval for the rest of a run, in an agent that its framework pauses and resumes."""

from support.scripts import in_turn
from support.server import call

import tenure
from tenure.sources.python.loading import loaded


def test_a_graph_is_interrupted_once_for_three_letters(example):
    from langgraph.types import Command

    project, config = example("langgraph"), {"configurable": {"thread_id": "1"}}
    letters = (call("send_email", to="buyer@ink.example", body=body) for body in "123")
    project.server.script = in_turn(*letters)
    with loaded(None, project.folder / "agent.py") as module:
        with tenure.run("support", "Tell them") as run:
            [paused] = module.graph.invoke({"messages": [("user", "Go")]}, config)["__interrupt__"]
        tenure.approve(paused.value["approval"], for_run=True)
        with tenure.rejoin(run.id):
            assert "__interrupt__" not in module.graph.invoke(Command(resume=True), config)
    assert len((project.folder / "outbox.txt").read_text().splitlines()) == 3
