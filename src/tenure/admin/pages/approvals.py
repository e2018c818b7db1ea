"""The inbox. A form posts the id of the request that it shows, and an id never changes its call.

After a decision the reader stays where they were. `shown` names the requests that the inbox goes on
showing although they no longer wait, and the last of them gets the focus. A live inbox fetches
itself with all its cards in `shown`, so that no other call's button moves under a reader's finger.
"""

from tenure.admin.pages.tasks import hand_over
from tenure.admin.visit import Fields, Go, Show, Visit, url
from tenure.app.approvals import inbox, requests
from tenure.app.tasks import launcher
from tenure.runtime.live.approval_requests import Decision
from tenure.store.paging import Window
from tenure.store.tasks import Decide

_AT_ONCE = 10
_MOST_SHOWN = 5 * _AT_ONCE


def listed(visit: Visit) -> Show:
    return _inbox(visit, visit.query, _shown(visit.query))


def refused(visit: Visit) -> Show:
    inbox.find(visit.context, visit.path["id"])
    return _inbox(visit, visit.form, _shown(visit.form, visit.path["id"]))


def one(visit: Visit) -> Show:
    card = inbox.find(visit.context, visit.path["id"])
    return Show("approval.html", {"card": card}, live=card.is_busy)


def approve(visit: Visit) -> Go:
    answer, for_run = visit.form.get("answer"), visit.form.get("for_run") == "yes"
    return _decide(visit, Decide(visit.path["id"], True, visit.form.text("note"), answer, for_run))


def decline(visit: Visit) -> Go:
    return _decide(visit, Decide(visit.path["id"], False, visit.form.text("note")))


def _inbox(visit: Visit, asked: Fields, shown: list[str]) -> Show:
    cards = inbox.waiting(visit.context, Window(asked.number("page", 1), _AT_ONCE), shown)
    unsettled = [card.request.id for card in cards.items if card.is_busy]
    others = [card.request.id for card in cards.items if card.request.id not in shown]
    values = {
        "cards": cards,
        "focus": shown[-1] if shown else None,
        "unsettled": unsettled,
        "live_at": url("/approvals", shown=",".join([*others, *shown]), page=cards.number),
    }
    return Show("approvals.html", values, live=bool(unsettled))


def _shown(fields: Fields, *more: str) -> list[str]:
    named = [each for each in fields.text("shown").split(",") if each and each not in more]
    return [*named, *more][-_MOST_SHOWN:]


def _decide(visit: Visit, work: Decide) -> Go:
    context, form = visit.context, visit.form
    page, back = form.number("page", 1), form.text("back")
    inbox.close_stale(context)
    if inbox.is_left_to_agent(context, work.approval):
        decision = Decision(work.approved, context.actor, work.note, work.answer, work.for_run)
        run = requests.store_decision(context, work.approval, decision)
        if back == "run":
            return Go(f"/runs/{run.id}")
    elif back == "run":
        return hand_over(visit, work)
    else:
        launcher.start(context, work)
    if back == "request":
        return Go(f"/approvals/{work.approval}")
    shown = ",".join(_shown(form, work.approval))
    return Go(url("/approvals", shown=shown, page=page if page > 1 else None))
