"""A PostgreSQL server, a scripted model, an agent and its workers, all on this machine."""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from itertools import count
from pathlib import Path

from support.postgres import Postgres
from support.project import wait_for
from support.server import ModelServer, call, say

LATENCY, READS = 0.2, 3


def reader(chat):
    time.sleep(LATENCY)
    pages = re.findall(r"p\d+-\d", chat.goal)
    read = len(chat.results)
    return call("read_page", name=pages[read]) if read < READS else say("They are about ink.")


class Process:
    """One `tenure` command. Its output goes to files, so that it never waits for a reader."""

    def __init__(self, log, arguments, environment):
        self._out, self._err = log.with_suffix(".out"), log.with_suffix(".err")
        command = [sys.executable, "-m", "tenure", "--json", *map(str, arguments)]
        with self._out.open("w") as out, self._err.open("w") as err:
            self._child = subprocess.Popen(
                command, cwd=log.parent, env=environment, stdout=out, stderr=err
            )

    @property
    def code(self):
        return self._child.poll()

    @property
    def said(self):
        return self._err.read_text()

    def await_words(self, pattern):
        wait_for(lambda: re.search(pattern, self.said) or self.code is not None)
        if found := re.search(pattern, self.said):
            return found[0]
        raise RuntimeError(self.said)

    def result(self):
        if self._child.wait(600):
            raise RuntimeError(f"exit {self.code}: {self.said}{self._out.read_text()[:2000]}")
        return json.loads(self._out.read_text())

    def kill(self):
        self._child.kill()
        self._child.wait()


class Team:
    def __init__(self, stack, cases):
        self._stack, self._numbers = stack, count()
        self._folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        self.postgres = stack.enter_context(Postgres())
        self.model = stack.enter_context(ModelServer(reader))
        self._environment = {k: v for k, v in os.environ.items() if not k.startswith("TENURE_")}
        self._environment["TENURE_DATABASE_URL"] = self.postgres.new_database()
        self._write_agent(cases)
        self.start("agent", "declare", "agent.yaml").result()
        self.start("eval", "import", "reader", "cases.jsonl").result()

    def start(self, *arguments):
        process = Process(self._folder / str(next(self._numbers)), arguments, self._environment)
        self._stack.callback(process.kill)
        return process

    def workers(self, number, concurrency):
        started = [self.start("worker", "--concurrency", concurrency) for _ in range(number)]
        for worker in started:
            worker.await_words("is ready")
        return started

    def _write_agent(self, cases):
        (self._folder / "pages").mkdir()
        lines = []
        for case in range(cases):
            names = [f"p{case}-{read}" for read in range(READS)]
            for name in names:
                text = f"# {name}\n\n" + f"Batch {name} of the ink was stored in the cellar.\n" * 40
                (self._folder / "pages" / f"{name}.md").write_text(text)
            expected = {"finishes": True, "uses": ["read_page"], "answer_has": ["ink"]}
            lines.append(json.dumps({"goal": f"Sum up {', '.join(names)}", **expected}))
        (self._folder / "cases.jsonl").write_text("\n".join(lines))
        declaration = {
            "name": "reader",
            "instructions": "Answer from the pages.",
            "model": {"name": "scripted", "url": self.model.url},
            "sources": {"site": {"pages": "./pages"}},
            "tools": {"read_page": {"source": "site"}},
        }
        (self._folder / "agent.yaml").write_text(json.dumps(declaration))


@contextmanager
def team(cases):
    with ExitStack() as stack:
        yield Team(stack, cases)
