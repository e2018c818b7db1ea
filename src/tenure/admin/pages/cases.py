"""An agent's cases."""

from tenure.admin import case_form
from tenure.admin.case_form import CaseForm
from tenure.admin.visit import Fields, Go, Show, Visit, url
from tenure.app.cases import case_sets, listing, reviewing
from tenure.app.cases.case_sets import Added
from tenure.core.cases.case import Case
from tenure.core.errors import BadInput

_GONE = "that case has been changed or removed"


def listed(visit: Visit) -> Show:
    context, name = visit.context, visit.path["name"]
    found = listing.of(context, name)
    newest_first = found.cases[::-1]
    broken_first = sorted(newest_first, key=lambda each: each.broken is None)
    typed = visit.form if "goal" in visit.form else Fields()
    values = {
        "found": found,
        "cases": visit.window(25).of(broken_first),
        "drafts": reviewing.count(context, name),
        "form": CaseForm(typed, found.tools),
    }
    return Show("cases.html", values)


def add(visit: Visit) -> Go:
    placed = [("the case", case_form.case_in(visit.form))]
    return after_adding(case_sets.store(visit.context, visit.path["name"], placed))


def editor(visit: Visit) -> Show:
    """What was typed over a case that has gone can still be added."""
    case = _case(visit)
    if case is None and not visit.form:
        raise BadInput(_GONE)
    values = {"name": visit.path["name"], "id": case and case.id, "form": shown_form(visit, case)}
    return Show("case.html", values)


def change(visit: Visit) -> Go:
    name, was = visit.path["name"], _existing(visit)
    edited = case_form.case_in(visit.form, was)
    changed = case_sets.change(visit.context, name, was.id, edited, visit.form.text("why"))
    return Go(url(f"/agents/{name}/cases", done="edited" if changed else "unchanged"))


def remove(visit: Visit) -> Go:
    name = visit.path["name"]
    case_sets.remove(visit.context, name, _existing(visit).id, visit.form.text("why"))
    return Go(url(f"/agents/{name}/cases", done="removed"))


def shown_form(visit: Visit, case: Case | None) -> CaseForm:
    """With what was typed, if that was refused, and otherwise with what the case holds."""
    values = case_form.filled(case) if case and not visit.form else visit.form
    return CaseForm(values, listing.tools(visit.context, visit.path["name"]))


def after_adding(added: Added) -> Go:
    return Go(url(f"/agents/{added.agent}/cases", done="added" if added.added else "present"))


def _case(visit: Visit) -> Case | None:
    return case_sets.find(visit.context, visit.path["name"], visit.path["id"])


def _existing(visit: Visit) -> Case:
    if (case := _case(visit)) is None:
        raise BadInput(_GONE)
    return case
