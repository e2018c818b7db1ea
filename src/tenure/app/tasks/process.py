"""The process that carries out one task, through the use cases that the command line calls."""

import asyncio
import os
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from tenure.app.agents import rule_checks
from tenure.app.approvals import requests
from tenure.app.cases import reviewing
from tenure.app.context import Context, local
from tenure.app.evaluations import evaluate
from tenure.app.evaluations.evaluate import EvalRequest, RunOptions
from tenure.app.hardening import trial as hardening
from tenure.app.lessons import lifecycle
from tenure.app.runs import live_runs
from tenure.app.tasks import agent_work
from tenure.core.errors import TenureError, Unreachable
from tenure.core.evals.outcomes import RunOutcome
from tenure.store import tasks
from tenure.store.tasks import Task, TaskState

_BEAT, _AT_LEAST_EVERY, _GRACE = 0.3, 5, 5


class Reporter:
    """Keeps the task's row up to date from a thread, because a user's tool may block the loop."""

    def __init__(self, context: Context, task: Task) -> None:
        self._store, self._task = context.store, task.id
        self.subject, self._done, self._total = task.subject, 0, 0

    def expect(self, evaluation: str, done: int, total: int) -> None:
        self.subject, self._done, self._total = self.subject or evaluation, done, total

    def saw(self, outcome: RunOutcome) -> None:
        self._done += 1

    def watch(self, cancel: Callable[[], object]) -> None:
        while not self._beat():
            time.sleep(_BEAT)
        with suppress(RuntimeError):  # the work may just have ended
            cancel()
        time.sleep(_GRACE)
        self.end("cancelled")
        os._exit(1)

    def end(self, state: TaskState, message: str = "", next: str | None = None) -> None:
        with self._store.writing() as db:
            tasks.change(db, self._task, state=state, message=message, next=next, **self._progress)

    @property
    def _progress(self) -> dict[str, object]:
        return {"subject": self.subject, "done": self._done, "total": self._total}

    def _beat(self) -> bool:
        """Says whether somebody has cancelled the task."""
        try:
            with self._store.reading() as db:
                task = tasks.get(db, self._task)
            moved = any(getattr(task, name) != now for name, now in self._progress.items())
            if moved or time.time() - task.heard_at > _AT_LEAST_EVERY:
                with self._store.writing() as db:
                    tasks.change(db, task.id, heard_at=time.time(), **self._progress)
        except Unreachable:
            return False
        return task.cancelled_by is not None


async def _do(context: Context, task: Task, reporter: Reporter) -> str:
    """What there is to say of the result, if no page of its own will."""
    options = RunOptions(listener=reporter)
    match task.work:
        case tasks.Evaluate(k, attempts):
            request = EvalRequest(task.agent, k=k, attempts=attempts)
            reporter.subject = (await evaluate.run(context, request, options)).id
        case tasks.ResumeEvaluation(evaluation):
            await evaluate.resume(context, evaluation, options)
        case tasks.CheckTools() | tasks.GiveGrant():
            return await agent_work.carry_out(context, task.agent, task.work)
        case tasks.Pursue(goal):
            reporter.subject = (await live_runs.start(context, task.agent, goal)).id
        case tasks.ResumeRun(run):
            await live_runs.resume(context, run)
        case tasks.Decide(approval, True, note, answer, for_run):
            await requests.approve(context, approval, answer, for_run=for_run, note=note)
        case tasks.Decide(approval, False, note):
            await requests.decline(context, approval, note)
        case tasks.DraftCases(with_model):
            return await reviewing.draft(context, task.agent, with_model=with_model)
        case tasks.SuggestRules():
            await rule_checks.search(context, task.agent)
        case tasks.ReplayFile():
            await rule_checks.replay_file(context, task.agent)
        case tasks.Reflect(run):
            reporter.subject = (await lifecycle.reflect(context, run)).id
        case tasks.TryLesson(lesson, k):
            await lifecycle.try_out(context, task.agent, lesson, k, options)
        case tasks.AdoptLesson(lesson, read):
            await lifecycle.adopt(context, task.agent, lesson, read=read)
        case tasks.Harden(asked, max_cost):
            trial = await hardening.harden(context, asked, replace(options, max_cost=max_cost))
            return "this trial was on record already, and it stands" if trial.repeated else ""
    return ""


async def _watched(context: Context, task: Task, reporter: Reporter) -> str:
    loop, work = asyncio.get_running_loop(), asyncio.create_task(_do(context, task, reporter))
    watching = (lambda: loop.call_soon_threadsafe(work.cancel),)
    threading.Thread(target=reporter.watch, args=watching, daemon=True).start()
    return await work


def main(task_id: str) -> None:
    context = local()
    with context.store.reading() as db:
        task = tasks.get(db, task_id)
    context, reporter = replace(context, actor=task.actor), Reporter(context, task)
    try:
        if task.cancelled_by:
            raise asyncio.CancelledError
        reporter.end("done", asyncio.run(_watched(context, task, reporter)))
    except asyncio.CancelledError:
        reporter.end("cancelled")
    except TenureError as error:
        reporter.end("failed", str(error), error.next)
    finally:
        context.close()


if __name__ == "__main__":
    main(sys.argv[1])
