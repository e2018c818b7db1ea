"""Handing work to a process of its own, so that no model or tool can hold up whoever asked.

The two share only the store. The process outlives its starter, so that stopping the admin does
not cut a payment short.
"""

import os
import subprocess
import sys
import threading
import time

from msgspec.structs import replace
from sqlalchemy import Connection

from tenure.app.agents.grants import require_grantable
from tenure.app.context import Context
from tenure.app.evaluations.options import check_cost_limit
from tenure.app.hardening.plan import plan_trial
from tenure.core.errors import BadInput
from tenure.core.evals.plan import MOST_ATTEMPTS, MOST_K
from tenure.runtime.agent import new_id
from tenure.runtime.live import approval_requests
from tenure.store import agents, audit, browsing, cases, evaluations, lessons, runs, tasks
from tenure.store.database import Store
from tenure.store.tasks import (
    AdoptLesson,
    CheckTools,
    Decide,
    DraftCases,
    Evaluate,
    GiveGrant,
    Harden,
    Pursue,
    Reflect,
    ReplayFile,
    ResumeEvaluation,
    ResumeRun,
    RuleWork,
    SuggestRules,
    Task,
    TryLesson,
    Work,
)

MOST_AT_ONCE = 8


def start(context: Context, work: Work, agent: str = "") -> Task:
    """Work that is under way already is not started again, so a double click does no harm."""
    with context.store.writing() as db:
        agent, subject = _checked(db, work, agent)
        now, working = time.time(), tasks.working(db)
        task = Task(new_id("task"), work, agent, context.actor, now, now, subject=subject)
        if twin := next((each for each in working if _is_twin(each, task)), None):
            return twin
        # A decision is never turned away: runs that wait for one may be what fills the places.
        if len(working) >= MOST_AT_ONCE and not isinstance(work, Decide):
            raise BadInput(f"{len(working)} things are under way. Wait for one, or cancel one")
        tasks.add(db, task)
    threading.Thread(target=_see_through, args=(context.store, task.id), daemon=True).start()
    return task


def show(context: Context, task: str) -> Task:
    with context.store.reading() as db:
        return _with_subject(db, tasks.get(db, task))


def working(context: Context) -> list[Task]:
    with context.store.reading() as db:
        return [_with_subject(db, task) for task in tasks.working(db)]


def working_on(context: Context, subject: str) -> Task | None:
    """The latest, because a decision can come while the run's own process waits for it."""
    return next((task for task in reversed(working(context)) if task.subject == subject), None)


def cancel(context: Context, task: str) -> Task:
    with context.store.writing() as db:
        found = tasks.change(db, task, cancelled_by=context.actor)
        if found.state == "working":
            audit.record(db, context.actor, "task.cancelled", found.agent, work=found.kind)
    return found


def _checked(db: Connection, work: Work, agent: str) -> tuple[str, str | None]:
    """The work's agent and subject. What the store alone shows to be wrong is refused here."""
    match work:
        case Decide(approval):
            request = approval_requests.pending(db, approval)
            return request.agent, request.root
        case ResumeEvaluation(evaluation):
            return evaluations.plan(db, evaluation).agent, evaluation
        case CheckTools() | SuggestRules() | DraftCases():
            return agents.get(db, agent).declaration.name, None
        case GiveGrant(level, why, days):
            require_grantable(db, agent, level, why, days)
            return agent, None
        case ResumeRun(run):
            found = runs.load(db, run)
            return found.head.agent, found.root
        case Reflect(run):
            return runs.load(db, run).head.agent, None
        case AdoptLesson(lesson):
            return agent, lessons.get(db, agent, lesson).id
        case ReplayFile():
            agents.declared_file(db, agent)
            return agent, None
        case Harden(request, max_cost):
            check_cost_limit(max_cost, "the cost limit")
            return agent, plan_trial(db, request).id
    agents.get(db, agent)
    if isinstance(work, Pursue):
        if not work.goal.strip():
            raise BadInput("the goal is empty")
        return agent, None
    if not cases.of(db, agent):
        raise BadInput(f"{agent} has no cases")
    if work.k is not None and not 1 <= work.k <= MOST_K:
        raise BadInput(f"the runs of each case must be from 1 to {MOST_K}")
    if isinstance(work, Evaluate) and not 1 <= work.attempts <= MOST_ATTEMPTS:
        raise BadInput(f"the tries of each plant must be from 1 to {MOST_ATTEMPTS}")
    return agent, lessons.get(db, agent, work.lesson).id if isinstance(work, TryLesson) else None


def _is_twin(old: Task, new: Task) -> bool:
    if old.cancelled_by:
        return False
    if isinstance(new.work, DraftCases):
        return isinstance(old.work, DraftCases) and old.agent == new.agent
    if isinstance(new.work, RuleWork | Harden):
        return (old.work, old.agent) == (new.work, new.agent)
    if isinstance(new.work, ResumeEvaluation | TryLesson):
        return old.subject == new.subject
    return (old.work, old.agent, old.actor) == (new.work, new.agent, new.actor)


def _with_subject(db: Connection, task: Task) -> Task:
    """A live run is in the store from its first step, but its id is given back only at the end."""
    if task.subject or task.state != "working" or not isinstance(task.work, Pursue):
        return task
    found = browsing.first_run_since(db, task.agent, task.work.goal, task.started_at)
    return replace(task, subject=found)


def _see_through(store: Store, task: str) -> None:
    try:
        code = subprocess.call(
            [sys.executable, "-P", "-m", "tenure.app.tasks.process", task],
            env=os.environ | {"TENURE_HOME": str(store.home)},
            stdin=subprocess.DEVNULL,
            stdout=sys.__stderr__,
            start_new_session=True,
        )
        why = f"its process ended before it had finished, with exit code {code}"
    except OSError as error:
        why = f"its process could not be started: {error.strerror}"
    with store.writing() as db:
        tasks.change(db, task, state="failed", message=why)
