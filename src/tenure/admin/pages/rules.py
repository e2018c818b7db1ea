"""Rules that would save an agent's questions, and what a change would move in its runs."""

from tenure.admin.pages.tasks import hand_over, is_working, on_page
from tenure.admin.visit import Go, Show, Visit
from tenure.app.agents import rule_checks
from tenure.app.agents.replay_reports import history_of
from tenure.app.agents.suggestions import NEW_VERSION
from tenure.store.tasks import ReplayFile, RuleWork, SuggestRules


def of_agent(visit: Visit) -> Show:
    name, tasks = visit.path["name"], on_page(visit, RuleWork)
    busy = {task.kind for task in tasks if is_working(task)}
    values = {
        "checks": rule_checks.show(visit.context, name),
        "tasks": tasks,
        "busy": busy,
        "history_of": history_of,
        "new_version": NEW_VERSION,
    }
    return Show("rules.html", values, live=bool(busy))


def search(visit: Visit) -> Go:
    return hand_over(visit, SuggestRules())


def replay_file(visit: Visit) -> Go:
    return hand_over(visit, ReplayFile())
