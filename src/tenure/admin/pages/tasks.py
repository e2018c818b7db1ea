"""Work under way. Each task is shown on the page of what it works on."""

from types import UnionType

from tenure.admin.visit import Go, Show, Visit, url
from tenure.app.tasks import launcher
from tenure.core.errors import BadInput
from tenure.store.tasks import (
    AgentWork,
    DraftCases,
    EvaluationWork,
    Harden,
    LessonWork,
    RuleWork,
    Task,
    Work,
)

_TABS: dict[str, type | UnionType] = {
    "": AgentWork,
    "/drafts": DraftCases,
    "/hardening": Harden,
    "/rules": RuleWork,
    "/learning": LessonWork,
}
"""The work that each page of an agent shows."""


def hand_over(visit: Visit, work: Work) -> Go:
    return Go(f"/tasks/{launcher.start(visit.context, work, visit.path.text('name')).id}")


def followed(visit: Visit) -> Task | None:
    """The task that the visitor came from, whose end this page reports, until it is forgotten."""
    named = visit.query.text("task")
    try:
        return launcher.show(visit.context, named) if named else None
    except BadInput:
        if named.startswith("task_"):
            return None
        raise


def about(visit: Visit, subject: str) -> Task | None:
    """Work that is under way comes before the news of how earlier work ended."""
    own = followed(visit)
    if not own or own.subject != subject or own.state == "done":
        own = None
    return own if is_working(own) else launcher.working_on(visit.context, subject) or own


def on_page(visit: Visit, kind: type | UnionType) -> list[Task]:
    """The agent's work of this kind: how the visitor's own ended, then what is under way.

    Call it before the results are read, so that a page which is no longer live has them all.
    """
    known = (followed(visit), *launcher.working(visit.context))
    own = (t for t in known if t and t.agent == visit.path["name"] and isinstance(t.work, kind))
    return list({task.id: task for task in own}.values())


def is_working(task: Task | None) -> bool:
    return task is not None and task.state == "working"


def one(visit: Visit) -> Show | Go:
    task = launcher.show(visit.context, visit.path["id"])
    if place := _place(task):
        return Go(url(place, task=task.id))
    return Show("task.html", {"task": task}, live=is_working(task))


def cancel(visit: Visit) -> Go:
    return Go(f"/tasks/{launcher.cancel(visit.context, visit.path['id']).id}")


def _place(task: Task) -> str | None:
    for tab, kind in _TABS.items():
        if isinstance(task.work, kind):
            return f"/agents/{task.agent}{tab}"
    if task.subject is None:
        return None
    return f"/{'evaluations' if isinstance(task.work, EvaluationWork) else 'runs'}/{task.subject}"
