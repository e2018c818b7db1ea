"""Prints what each part of the Python API takes, as JSON. It runs in a project's folder."""

import json
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

import tenure

AGENT, AT_ONCE, RUNS = sys.argv[1], int(sys.argv[2]), 50
seconds = {}


@contextmanager
def timed(name: str) -> Iterator[None]:
    wall, cpu = time.perf_counter(), time.process_time()
    yield
    seconds[f"API: {name}"] = (time.perf_counter() - wall, time.process_time() - cpu)


with timed("first use, with declare"):
    tenure.declare("agent.yaml")
with timed("evaluate"):
    assert tenure.evaluate(AGENT, k=1, plants=False, concurrency=AT_ONCE).status == "passing"
with timed(f"{RUNS} runs of ten reads"):
    for _ in range(RUNS):
        with tenure.run(AGENT, "Read about ink") as run:
            assert all(run.call("read_page", {"name": "p0b"}).status == "done" for _ in range(10))
            run.finish("Ink.")
with timed("ask, approve, rejoin and collect"):
    with tenure.run(AGENT, "Write about ink") as run:
        run.call("write_page", {"name": "p0b", "text": "Ink."})
    [request] = tenure.approvals()
    tenure.approve(request.id)
    with tenure.rejoin(run.id) as run:
        assert run.collect(request.id).status == "done"
print(json.dumps(seconds))
