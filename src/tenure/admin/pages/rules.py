"""Rules that would save an agent's questions, and what a change would move in its runs."""

from tenure.admin.pages.tasks import followed, hand_over
from tenure.admin.visit import Go, Show, Visit
from tenure.app.agents import rule_checks
from tenure.app.agents.replay_reports import history_of
from tenure.app.agents.suggestions import NEW_VERSION
from tenure.app.tasks import launcher
from tenure.store.tasks import ReplayFile, RuleWork, SuggestRules


def of_agent(visit: Visit) -> Show:
    name, own = visit.path["name"], followed(visit)
    # Before the results are read, so that work which ends in between leaves the page live.
    working = launcher.working(visit.context)
    ended = [own] if own and own.state != "done" else []
    tasks = {
        task.kind: task
        for task in (*ended, *working)
        if task.agent == name and isinstance(task.work, RuleWork)
    }
    busy = {kind for kind, task in tasks.items() if task.state == "working"}
    values = {
        "checks": rule_checks.show(visit.context, name),
        "tasks": tasks.values(),
        "busy": busy,
        "history_of": history_of,
        "new_version": NEW_VERSION,
    }
    return Show("rules.html", values, live=bool(busy))


def search(visit: Visit) -> Go:
    return hand_over(visit, SuggestRules())


def replay_file(visit: Visit) -> Go:
    return hand_over(visit, ReplayFile())
