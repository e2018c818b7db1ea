"""Work under way. Each task is shown on the page of what it works on."""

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
    if isinstance(task.work, DraftCases):
        return f"/agents/{task.agent}/drafts"
    if isinstance(task.work, AgentWork):
        return f"/agents/{task.agent}"
    if isinstance(task.work, Harden):
        return f"/agents/{task.agent}/hardening"
    if isinstance(task.work, RuleWork):
        return f"/agents/{task.agent}/rules"
    if isinstance(task.work, LessonWork):
        return f"/agents/{task.agent}/learning"
    if task.subject is None:
        return None
    return f"/{'evaluations' if isinstance(task.work, EvaluationWork) else 'runs'}/{task.subject}"
