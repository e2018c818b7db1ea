"""The inbox. A form posts the id of the request that it shows, and an id never changes its call."""

from tenure.admin.pages.tasks import hand_over
from tenure.admin.visit import Go, Show, Visit
from tenure.app.approvals import inbox, requests
from tenure.runtime.live.approval_requests import Decision
from tenure.store.tasks import Decide


def listed(visit: Visit) -> Show:
    return Show("approvals.html", {"requests": inbox.waiting(visit.context, visit.window(10))})


def one(visit: Visit) -> Show:
    stored, request = inbox.find(visit.context, visit.path["id"])
    return Show("approval.html", {"stored": stored, "request": request})


def approve(visit: Visit) -> Go:
    answer, for_run = visit.form.get("answer"), visit.form.get("for_run") == "yes"
    return _decide(visit, Decide(visit.path["id"], True, answer=answer, for_run=for_run))


def decline(visit: Visit) -> Go:
    return _decide(visit, Decide(visit.path["id"], False, visit.form.text("note")))


def _decide(visit: Visit, work: Decide) -> Go:
    if not inbox.is_left_to_agent(visit.context, work.approval):
        return hand_over(visit, work)
    decision = Decision(work.approved, visit.context.actor, work.note, work.answer, work.for_run)
    return Go(f"/runs/{requests.store_decision(visit.context, work.approval, decision).id}")
