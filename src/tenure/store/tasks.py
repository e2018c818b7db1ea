"""Work that the admin has handed to a process of its own, and how far that has got."""

import time
from collections.abc import Collection
from typing import Any, Literal

from msgspec.json import decode
from msgspec.structs import replace
from sqlalchemy import Connection, select

from tenure.core.agent.declaration import Level
from tenure.core.errors import BadInput
from tenure.core.evals.hardening import HardenRequest
from tenure.core.values import Value, to_json
from tenure.store import leases, tables
from tenure.store.rows import put, searchable

_tasks = tables.tasks
_SILENCE, _KEPT_FOR = 60, 30 * 24 * 3600
TaskState = Literal["working", "done", "failed", "cancelled"]


class Evaluate(Value, frozen=True, tag="evaluate"):
    k: int
    attempts: int


class ResumeEvaluation(Value, frozen=True, tag="resume_evaluation"):
    evaluation: str


class CheckTools(Value, frozen=True, tag="check_tools"):
    pass


class GiveGrant(Value, frozen=True, tag="give_grant"):
    level: Level
    why: str
    days: int
    version: str | None = None


class Pursue(Value, frozen=True, tag="pursue"):
    goal: str


class ResumeRun(Value, frozen=True, tag="resume_run"):
    run: str


class Decide(Value, frozen=True, tag="decide"):
    approval: str
    approved: bool
    note: str = ""
    answer: str | None = None
    for_run: bool = False


class DraftCases(Value, frozen=True, tag="draft_cases"):
    with_model: bool


class Reflect(Value, frozen=True, tag="reflect"):
    run: str


class TryLesson(Value, frozen=True, tag="try_lesson"):
    lesson: str
    k: int | None


class AdoptLesson(Value, frozen=True, tag="adopt_lesson"):
    lesson: str
    read: bool


class SuggestRules(Value, frozen=True, tag="suggest_rules"):
    pass


class ReplayFile(Value, frozen=True, tag="replay_file"):
    """Of the file that the agent was declared from. No visitor can name another."""


class Harden(Value, frozen=True, tag="harden"):
    request: HardenRequest
    max_cost: float | None


EvaluationWork = Evaluate | ResumeEvaluation
AgentWork = CheckTools | GiveGrant
RunWork = Pursue | ResumeRun | Decide
LessonWork = Reflect | TryLesson | AdoptLesson
RuleWork = SuggestRules | ReplayFile
Work = EvaluationWork | AgentWork | RuleWork | RunWork | LessonWork | Harden | DraftCases


class Task(Value, frozen=True):
    """`subject` is the id of the run, evaluation or lesson that it works on, once that is known.

    Once it has ended, `heard_at` is when.
    """

    id: str
    work: Work
    agent: str
    actor: str
    started_at: float
    heard_at: float
    state: TaskState = "working"
    subject: str | None = None
    done: int = 0
    total: int = 0
    cancelled_by: str | None = None
    message: str = ""
    next: str | None = None

    @property
    def kind(self) -> str:
        return str(self.work.__struct_config__.tag)


def add(db: Connection, task: Task) -> None:
    db.execute(_tasks.delete().where(_tasks.c.heard_at < time.time() - _KEPT_FOR))
    _keep(db, task)


def get(db: Connection, task: str) -> Task:
    return _as_it_stands(db, _stored(db, task))


def deciding(db: Connection, approvals: Collection[str]) -> dict[str, list[Task]]:
    """For each of these requests, the tasks by which people have tried to decide on it."""
    found: dict[str, list[Task]] = {each: [] for each in approvals}
    query = select(_tasks.c.approval, _tasks.c.data).where(_tasks.c.approval.in_(approvals))
    for approval, data in db.execute(query).all():
        found[approval].append(_as_it_stands(db, decode(data, type=Task)))
    return found


def working(db: Connection) -> list[Task]:
    alive = _tasks.c.ended.is_(False) & (_tasks.c.heard_at > time.time() - _SILENCE)
    found = (decode(data, type=Task) for data in db.scalars(select(_tasks.c.data).where(alive)))
    return sorted((t for t in found if not _is_gone(db, t)), key=lambda task: task.started_at)


def change(db: Connection, task: str, **changes: Any) -> Task:
    """A task that has ended stays as it ended."""
    found = _stored(db, task)
    if found.state == "working":
        ending = {"heard_at": time.time()} if "state" in changes else {}
        _keep(db, found := replace(found, **changes, **ending))
    return found


def _as_it_stands(db: Connection, task: Task) -> Task:
    if task.state == "working" and _is_gone(db, task):
        return replace(task, state="failed", message="its process has stopped answering")
    return task


def _is_gone(db: Connection, task: Task) -> bool:
    """An evaluation that has begun has a lease, whose end need not be waited out."""
    silence = time.time() - task.heard_at
    has_begun = isinstance(task.work, EvaluationWork) and task.total > 0
    return silence >= _SILENCE or (
        has_begun and silence >= leases.LASTS and task.subject not in leases.held(db)
    )


def _stored(db: Connection, task: str) -> Task:
    data = db.scalar(select(_tasks.c.data).where(_tasks.c.id == searchable(task)))
    if data is None:
        raise BadInput(
            f'there is no task "{task}". A task is forgotten 30 days after it ends, '
            "and its result stays on its agent's pages"
        )
    return decode(data, type=Task)


def _keep(db: Connection, task: Task) -> None:
    approval = task.work.approval if isinstance(task.work, Decide) else None
    row = {"heard_at": task.heard_at, "ended": task.state != "working", "approval": approval}
    put(db, _tasks, id=task.id, data=to_json(task), **row)
