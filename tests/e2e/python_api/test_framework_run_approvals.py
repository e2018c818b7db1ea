"""An approval for the rest of a run, in an agent that its framework pauses and resumes."""

import asyncio
from contextvars import copy_context

import pytest
from support.scripts import in_turn
from support.server import call, calls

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


@pytest.mark.parametrize("framework", ["openai_agents", "pydantic_ai"])
def test_it_covers_later_calls_and_none_that_was_waiting(framework, example):
    def letter(body, to="buyer@ink.example"):
        return call("send_email", to=to, body=body)

    project = example(framework)
    with (
        loaded(None, project.folder / "agent.py") as module,
        asyncio.Runner() as loop,
        tenure.run("support", "Tell them") as run,
    ):
        project.server.script = in_turn(calls(letter("1"), letter("2")))
        loop.run(module.main(run.prompt), context=copy_context())
        first, second = tenure.approvals()
        tenure.approve(first.id, for_run=True)
        run.collect(first.id)
        project.server.script = in_turn(letter("3"), letter("4", "spy@else.example"))
        loop.run(module.main(run.prompt), context=copy_context())
    sent = (project.folder / "outbox.txt").read_text().splitlines()
    assert sorted(line[-2] for line in sent) == sorted([first.arguments["body"], "3"])
    assert [each.arguments["body"] for each in tenure.approvals()] == [
        second.arguments["body"],
        "4",
    ]
