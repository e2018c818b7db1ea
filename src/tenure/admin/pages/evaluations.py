"""Running evaluations, and reading them."""

from tenure.admin.grid import grid_of
from tenure.admin.pages.tasks import about, hand_over, is_working
from tenure.admin.visit import Fields, Go, Show, Visit, url
from tenure.app.agents import declarations
from tenure.app.evaluations import comparisons, estimates, results
from tenure.app.tasks import launcher
from tenure.store.tasks import Evaluate, EvaluationWork, ResumeEvaluation, Task


def listed(visit: Visit) -> Show:
    values = {"latest": results.latest(visit.context), "under_way": _under_way(visit)}
    return Show("evaluations.html", {**values, "agents": declarations.listed(visit.context)})


def of_agent(visit: Visit) -> Show:
    context, name, order = visit.context, visit.path["name"], _order(visit.query)
    history = results.history(context, name, visit.window(12))
    values = {
        "agent": declarations.stored(context, name),
        "order": order,
        "estimate": estimates.of_declared(context, name, k=order.k, attempts=order.attempts),
        "history": history,
        "choices": comparisons.choices(context, history.items),
        "under_way": _under_way(visit),
    }
    return Show("agent_evaluations.html", values)


def estimate(visit: Visit) -> Go:
    order = _order(visit.form)
    return Go(url(f"/agents/{visit.path['name']}/evaluations", k=order.k, attempts=order.attempts))


def start(visit: Visit) -> Go:
    return hand_over(visit, _order(visit.form))


def one(visit: Visit) -> Show:
    # The task is read first, so that a page which is no longer live has the whole result.
    task = about(visit, visit.path["id"])
    result = results.result(visit.context, visit.path["id"], visit.query.number("page", 1))
    if not is_working(task) and (result.report.running or not result.report.remaining):
        task = None  # however it ended, the evaluation has gone on since
    running = is_working(task) or result.report.running
    values = {"result": result, "grid": grid_of(result.rows.items), "task": task}
    return Show("evaluation.html", values | {"running": running}, live=running)


def resume(visit: Visit) -> Go:
    if results.is_running(visit.context, visit.path["id"]):
        return Go(f"/evaluations/{visit.path['id']}")
    return hand_over(visit, ResumeEvaluation(visit.path["id"]))


def compare(visit: Visit) -> Show:
    before, after = visit.query.text("before"), visit.query.text("after")
    found = comparisons.cached(visit.context, before, after)
    values = {
        "found": found,
        "rows": visit.window(50).of(found.ranked),
        "swapped": comparisons.SWAPPED,
        "choices": comparisons.choices(visit.context, [found.after, found.before]),
    }
    return Show("compare.html", values)


def _order(fields: Fields) -> Evaluate:
    return Evaluate(fields.number("k", 3), fields.number("attempts", 1))


def _under_way(visit: Visit) -> list[Task]:
    return [t for t in launcher.working(visit.context) if isinstance(t.work, EvaluationWork)]
