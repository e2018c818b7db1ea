"""What an agent is learning."""

from tenure.admin.pages.tasks import followed, hand_over
from tenure.admin.visit import Go, Show, Visit, url
from tenure.app.agents import declarations
from tenure.app.lessons import learning, lifecycle
from tenure.app.tasks import launcher
from tenure.store.tasks import AdoptLesson, LessonWork, TryLesson


def listed(visit: Visit) -> Show | Go:
    names = declarations.names(visit.context)
    if len(names) == 1:
        return Go(f"/agents/{names[0]}/learning")
    return Show("learners.html", {"names": names})


def of_agent(visit: Visit) -> Show:
    context, name, own = visit.context, visit.path["name"], followed(visit)
    working = [
        t for t in launcher.working(context) if t.agent == name and isinstance(t.work, LessonWork)
    ]
    ended = [own] if own and own.state in ("failed", "cancelled") else []
    found = learning.show(context, name)
    values = {
        "found": found,
        "lessons": visit.window(10).of(found.lessons[::-1]),
        "tasks": [*ended, *working],
        "busy": {task.subject for task in working},
    }
    return Show("learning.html", values, live=bool(working or (own and own.state == "working")))


def try_out(visit: Visit) -> Go:
    return hand_over(visit, TryLesson(visit.path["id"], visit.form.number("k", 0) or None))


def adopt(visit: Visit) -> Go:
    return hand_over(visit, AdoptLesson(visit.path["id"], "read" in visit.form))


def retire(visit: Visit) -> Go:
    name = visit.path["name"]
    lifecycle.retire(visit.context, name, visit.path["id"], visit.form.text("why"))
    return Go(url(f"/agents/{name}/learning", done="retired"))
