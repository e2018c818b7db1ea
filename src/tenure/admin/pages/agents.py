"""Agents, and where each stands."""

from tenure.admin.pages.tasks import hand_over, is_working, on_page
from tenure.admin.visit import Go, Show, Visit, url
from tenure.app.agents import checks, declarations, grants, history, shield, streaks
from tenure.app.evaluations import results
from tenure.app.runs import search
from tenure.core.agent.declaration import Level
from tenure.core.roles import Role
from tenure.store.browsing import RunFilter
from tenure.store.paging import Page, Window
from tenure.store.tasks import AgentWork, CheckTools, GiveGrant, Pursue

_VERSIONS_A_PAGE = 10


def home(visit: Visit) -> Go:
    is_approver = visit.member is not None and visit.member.role is Role.APPROVER
    return Go("/approvals" if is_approver else "/agents")


def listed(visit: Visit) -> Show:
    context = visit.context
    return Show(
        "agents.html", {"agents": declarations.listed(context), "latest": results.latest(context)}
    )


def one(visit: Visit) -> Show:
    context, name = visit.context, visit.path["name"]
    tasks = on_page(visit, AgentWork)
    record = streaks.show(context, name)
    values = {
        "tasks": tasks,
        "agent": declarations.stored(context, name),
        "check": checks.check(context, name),
        "record": record,
        "kinds": visit.window(25).of(record.kinds),
        "pauses": {pause.agent: pause for pause in shield.status(context)},
        "runs": search.search(context, RunFilter(agent=name), Window(1, 5)),
    }
    return Show("agent.html", values, live=any(map(is_working, tasks)))


def versions(visit: Visit) -> Show:
    number = visit.query.number("page", 1)
    skip = (number - 1) * _VERSIONS_A_PAGE
    found = history.show(visit.context, visit.path["name"], _VERSIONS_A_PAGE, skip)
    page = Page(found.versions, number, skip + len(found.versions) < found.total)
    return Show("versions.html", {"history": found, "page": page})


def check_tools(visit: Visit) -> Go:
    return hand_over(visit, CheckTools())


def grant(visit: Visit) -> Go:
    form = visit.form
    level, days = form.choice("level", Level), form.number("days", 0)
    return hand_over(visit, GiveGrant(level, form.text("why"), days, form.text("version") or None))


def revoke(visit: Visit) -> Go:
    grants.revoke(visit.context, visit.path["name"], if_any=True)
    return _back(visit, None)


def give_goal(visit: Visit) -> Go:
    return hand_over(visit, Pursue(visit.form.text("goal")))


def reset(visit: Visit) -> Go:
    streaks.reset(visit.context, visit.path["name"])
    return _back(visit, "reset")


def pause(visit: Visit) -> Go:
    shield.pause(visit.context, visit.path["name"], visit.form.text("why"))
    return _back(visit, None)


def lift(visit: Visit) -> Go:
    shield.lift(visit.context, visit.path["name"])
    return _back(visit, "lifted")


def _back(visit: Visit, done: str | None) -> Go:
    return Go(url(f"/agents/{visit.path['name']}", done=done))
