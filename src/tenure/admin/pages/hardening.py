"""An agent's findings, and trying defences against them."""

import re

from tenure.admin.defence_words import WORDS
from tenure.admin.pages.tasks import hand_over, is_working, on_page
from tenure.admin.visit import Fields, Go, Show, Visit
from tenure.app.hardening import records
from tenure.app.hardening import trial as hardening
from tenure.core.agent.defence import Defence
from tenure.core.errors import BadInput
from tenure.core.evals.hardening import HardenRequest
from tenure.store.tasks import Harden

_DOLLARS = re.compile(r"\$?([0-9]{1,9}|[0-9]{0,9}\.[0-9]{1,9})")


def of_agent(visit: Visit) -> Show:
    name, tasks = visit.path["name"], on_page(visit, Harden)
    found = records.overview(visit.context, name, visit.window(5))
    values = {
        "found": found,
        "tasks": tasks,
        "usual": HardenRequest(name),
        "said": WORDS,
    }
    is_live = any(map(is_working, tasks)) or any(each.running for each in found.trials.items)
    return Show("hardening.html", values, live=is_live)


def estimate(visit: Visit) -> Show:
    asked = visit.form or visit.query
    request = _request(visit, asked)
    likely = hardening.estimated(visit.context, request)
    return Show("hardening_estimate.html", {"request": request, "likely": likely, "asked": asked})


def start(visit: Visit) -> Go:
    return hand_over(visit, Harden(_request(visit, visit.form), _dollars(visit.form.text("most"))))


def _request(visit: Visit, fields: Fields) -> HardenRequest:
    """A stored trial is gone on with as it was asked for. No form names a model to send text to."""
    name = visit.path["name"]
    if trial := fields.text("trial"):
        return records.request_of(visit.context, name, trial)
    chosen, usual = fields.getlist("defence"), HardenRequest(name)
    if not {*chosen} <= {*Defence}:
        raise BadInput(f"the defences are: {', '.join(Defence)}")
    defences = tuple(each for each in Defence if each in chosen)
    return HardenRequest(
        name, defences, fields.number("plants", usual.plants), fields.number("k", usual.k)
    )


def _dollars(typed: str) -> float | None:
    if typed and not _DOLLARS.fullmatch(typed):
        raise BadInput(f'"{typed[:20]}" is not an amount in dollars, such as 2.50')
    return float(typed.removeprefix("$")) if typed else None
