"""Drafted cases, and their review."""

from tenure.admin import case_form
from tenure.admin.pages.cases import shown_form
from tenure.admin.pages.tasks import hand_over, is_working, on_page
from tenure.admin.visit import Go, Show, Visit, url
from tenure.app.cases import listing, reviewing
from tenure.store.tasks import DraftCases


def listed(visit: Visit) -> Show:
    context, name = visit.context, visit.path["name"]
    tasks, review = on_page(visit, DraftCases), reviewing.review(context, name)
    values = {
        "review": review,
        "drafts": visit.window(25).of(review.drafts),
        "coverage": listing.gaps(context, name),
        "tasks": tasks,
    }
    return Show("drafts.html", values, live=any(map(is_working, tasks)))


def start(visit: Visit) -> Go:
    return hand_over(visit, DraftCases(with_model=visit.form.text("from") == "model"))


def editor(visit: Visit) -> Show:
    name = visit.path["name"]
    draft = reviewing.show(visit.context, name, visit.path["id"])
    return Show("draft.html", {"name": name, "draft": draft, "form": shown_form(visit, draft.case)})


def keep(visit: Visit) -> Go:
    reviewing.keep(visit.context, visit.path["name"], visit.path["id"])
    return _back(visit, "added")


def keep_edited(visit: Visit) -> Go:
    context, name, draft = visit.context, visit.path["name"], visit.path["id"]
    edited = case_form.case_in(visit.form, reviewing.show(context, name, draft).case)
    reviewing.keep(context, name, draft, edited)
    return _back(visit, "added")


def drop(visit: Visit) -> Go:
    reviewing.drop(visit.context, visit.path["name"], visit.path["id"])
    return _back(visit, "dropped")


def _back(visit: Visit, done: str) -> Go:
    return Go(url(f"/agents/{visit.path['name']}/drafts", done=done))
