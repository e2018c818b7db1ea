"""Finding runs, and reading one."""

from tenure.admin import case_form
from tenure.admin.pages.cases import after_adding
from tenure.admin.pages.tasks import about, followed, hand_over, is_working
from tenure.admin.visit import Go, Show, Visit
from tenure.app.agents import declarations
from tenure.app.approvals import inbox, requests
from tenure.app.cases import keeping
from tenure.app.runs import search
from tenure.core.errors import BadInput
from tenure.core.run.events import Status
from tenure.store.browsing import Origin, RunFilter
from tenure.store.tasks import Decide, Reflect, ResumeRun

_MOST_WORDS, _LONGEST_SEARCH = 8, 200


def listed(visit: Visit) -> Show:
    query = visit.query
    went_wrong = query.text("status") == "wrong"
    wanted = RunFilter(
        words=tuple(query.text("q")[:_LONGEST_SEARCH].split()[:_MOST_WORDS]),
        agent=query.text("agent") or None,
        status=query.choice("status", Status) if query.text("status") and not went_wrong else None,
        went_wrong=went_wrong,
        origin=query.choice("from", Origin) if query.text("from") else Origin.LIVE,
    )
    values = {
        "runs": search.search(visit.context, wanted, visit.window(50)),
        "names": declarations.names(visit.context),
        "wanted": wanted,
    }
    return Show("runs.html", values)


def one(visit: Visit) -> Show:
    context, run = visit.context, visit.path["id"]
    inbox.close_stale(context)
    # The task is read first, so that a page which is no longer live has the whole run.
    task = about(visit, search.root_of(context, run))
    story = search.story(context, run)
    card = inbox.find(context, story.run.approval) if story.run.approval else None
    request = card.request if card and card.waits else None
    if request and task and is_working(task) and isinstance(task.work, Decide):
        # Another of a host's requests must not appear where the decided one was expected.
        request = None if story.external else request
    own = followed(visit)
    decided = own and isinstance(own.work, Decide) and own.state in ("working", "done")
    values = {"story": story, "task": task, "card": card, "request": request, "decided": decided}
    return Show("run.html", values, live=(is_working(task) or story.is_driven) and request is None)


def step(visit: Visit) -> Show:
    run, number = search.story(visit.context, visit.path["id"]).run, visit.path.number("step", 1)
    if number > len(run.steps):
        raise BadInput(f"that run has no step {number}")
    if run.steps[number - 1].result is None:
        raise BadInput(f"nothing came back in step {number}")
    return Show("step.html", {"run": run, "number": number})


def keep(visit: Visit) -> Go:
    expected, freeze = case_form.plain_fields(visit.form), "freeze" in visit.form
    added = keeping.keep(visit.context, visit.path["id"], expected, freeze=freeze)
    return after_adding(added)


def reflect(visit: Visit) -> Go:
    return hand_over(visit, Reflect(visit.path["id"]))


def resume(visit: Visit) -> Go:
    requests.refuse_entrys_tools(visit.context, visit.path["id"])
    return hand_over(visit, ResumeRun(visit.path["id"]))
