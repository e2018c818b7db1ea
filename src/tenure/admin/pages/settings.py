"""Settings, the pause of every agent, and people."""

from tenure.admin.visit import Go, Show, Visit
from tenure.app import settings
from tenure.app.agents import shield
from tenure.app.auth import accounts, sessions
from tenure.core.errors import BadInput
from tenure.core.roles import Role
from tenure.store.evidence import EVERY_AGENT


def page(visit: Visit) -> Show:
    context = visit.context
    values = {
        "settings": settings.listed(context),
        "pause": next((each for each in shield.status(context) if each.agent == EVERY_AGENT), None),
        "people": accounts.listed(context),
        "locked_out": sessions.locked_out(context),
        "shortest": accounts.SHORTEST,
    }
    return Show("settings.html", values)


def change(visit: Visit) -> Go:
    settings.change(visit.context, visit.form.text("key"), visit.form.text("value"))
    return Go("/settings?done=saved")


def change_password(visit: Visit) -> Go:
    current, new = visit.form.get("current", ""), visit.form.get("new", "")
    secret = sessions.change_password(visit.context, current, new)
    return Go("/settings?done=password", secret)


def pause_all(visit: Visit) -> Go:
    shield.pause(visit.context, None, visit.form.text("why"))
    return Go("/settings")


def lift_all(visit: Visit) -> Go:
    shield.lift(visit.context, None)
    return Go("/settings?done=lifted")


def add_person(visit: Visit) -> Go:
    form = visit.form
    role, password = form.choice("role", Role), form.get("password", "")
    accounts.add(visit.context, form.text("name"), role, password)
    return Go("/settings?done=saved")


def set_role(visit: Visit) -> Go:
    accounts.set_role(visit.context, visit.path["name"], visit.form.choice("role", Role))
    return Go("/settings?done=saved")


def reset_password(visit: Visit) -> Go:
    name = accounts.plain_name(visit.path["name"])
    if visit.member and visit.member.has_account and visit.member.name == name:
        raise BadInput('changing your own password takes your current one, under "You"')
    accounts.set_password(visit.context, name, visit.form.get("password", ""))
    return Go("/settings?done=password_reset")


def remove_person(visit: Visit) -> Go:
    accounts.remove(visit.context, visit.path["name"])
    return Go("/settings?done=saved")
