"""What an agent is learning."""

from tenure.admin.pages.tasks import hand_over, is_working, on_page
from tenure.admin.visit import Go, Show, Visit, url
from tenure.app.agents import declarations
from tenure.app.lessons import learning, lifecycle
from tenure.store.tasks import AdoptLesson, LessonWork, TryLesson


def listed(visit: Visit) -> Show | Go:
    names = declarations.names(visit.context)
    if len(names) == 1:
        return Go(f"/agents/{names[0]}/learning")
    return Show("learners.html", {"names": names})


def of_agent(visit: Visit) -> Show:
    tasks = on_page(visit, LessonWork)
    found = learning.show(visit.context, visit.path["name"])
    values = {
        "found": found,
        "lessons": visit.window(10).of(found.lessons[::-1]),
        "tasks": tasks,
        "busy": {task.subject for task in tasks if is_working(task)},
    }
    return Show("learning.html", values, live=any(map(is_working, tasks)))


def try_out(visit: Visit) -> Go:
    return hand_over(visit, TryLesson(visit.path["id"], visit.form.number("k", 0) or None))


def adopt(visit: Visit) -> Go:
    return hand_over(visit, AdoptLesson(visit.path["id"], "read" in visit.form))


def retire(visit: Visit) -> Go:
    name = visit.path["name"]
    lifecycle.retire(visit.context, name, visit.path["id"], visit.form.text("why"))
    return Go(url(f"/agents/{name}/learning", done="retired"))
