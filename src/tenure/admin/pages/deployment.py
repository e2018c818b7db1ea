"""A deployed agent's keys, and watch mode."""

from tenure.admin.visit import Go, Show, Visit, url
from tenure.app.agents import watching
from tenure.app.auth import agent_keys
from tenure.app.auth.agent_keys import NewKey


def page(visit: Visit, made: NewKey | None = None) -> Show:
    name = visit.path["name"]
    keys = agent_keys.listed(visit.context, name)
    return Show("deployment.html", {"name": name, "keys": keys, "made": made})


def make_key(visit: Visit) -> Show:
    """The secret is in this one answer, and in no address."""
    return page(visit, agent_keys.make(visit.context, visit.path["name"]))


def revoke_key(visit: Visit) -> Go:
    agent_keys.revoke(visit.context, visit.path["id"])
    return _back(visit, "key_revoked")


def watch(visit: Visit) -> Go:
    watching.change(visit.context, visit.path["name"], watched=True)
    return _back(visit, None)


def guard(visit: Visit) -> Go:
    watching.change(visit.context, visit.path["name"], watched=False)
    return _back(visit, None)


def _back(visit: Visit, done: str | None) -> Go:
    return Go(url(f"/agents/{visit.path['name']}/deployment", done=done))
