"""Finding runs, and reading one with all that bears on it."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from sqlalchemy import Connection

from tenure.app.cases.keeping import KeepOffer, offer
from tenure.app.context import Context
from tenure.app.runs.view import RunView, view_of
from tenure.core.errors import BadInput
from tenure.core.evals.outcomes import RunOutcome, by_run
from tenure.core.run.events import Driver, Status
from tenure.core.run.run import Run
from tenure.store import agents, browsing, evaluations, lessons, runs
from tenure.store.browsing import RunFilter
from tenure.store.paging import Page, Window
from tenure.store.runs import Listed


@dataclass(frozen=True, slots=True)
class RunDetail:
    """`outcome` is what its evaluation made of it. A run that cannot be kept has no `offer`.

    `has_model` says whether the run's declaration names one, which could reflect on it.
    `requests` has the request of each step that waits. A `external` run can have several at once.
    It `is_driven` while some process is going on with it.
    """

    run: RunView
    outcome: RunOutcome | None
    offer: KeepOffer | None = None
    can_reflect: bool = False
    has_model: bool = True
    can_resume: bool = False
    is_driven: bool = False
    external: bool = False
    lessons: Sequence[str] = ()
    """The words of each lesson that its model read."""
    requests: dict[int, str] = field(default_factory=dict)


def search(context: Context, wanted: RunFilter, window: Window) -> Page[Listed]:
    with context.store.reading() as db:
        return browsing.runs(db, wanted, window)


def root_of(context: Context, run_id: str) -> str:
    with context.store.reading() as db:
        return browsing.root_of(db, run_id) or run_id


def story(context: Context, run_id: str) -> RunDetail:
    with context.store.reading() as db:
        run = runs.load(db, run_id)
        evaluation, outcome = run.head.evaluation, evaluations.outcome_of(db, run.head)
        offered = _offer(db, run)
        read = [lessons.find(db, run.head.agent, each) for each in run.lessons_read]
        is_agents = run.head.driver in (Driver.MODEL, Driver.EXTERNAL)
        went_wrong = is_agents and run.went_wrong
        has_model = not went_wrong or agents.snapshot(db, run.snapshot).declaration.names_model
        is_driven = any(runs.is_held(db, each) for each in {run.id, run.root})
    halted = run.status in (Status.ERRORED, Status.RUNNING)
    is_ours = run.head.driver is not Driver.EXTERNAL
    return RunDetail(
        view_of(run, outcome),
        outcome,
        offered,
        can_reflect=went_wrong and not halted,
        has_model=has_model,
        can_resume=halted and is_ours and not (evaluation or run.unknown_step or is_driven),
        is_driven=is_driven,
        external=not is_ours,
        lessons=[each.text for each in read if each],
        requests={s.index: s.waits_on for s in run.steps if s.waiting and s.waits_on},
    )


def of_evaluation(context: Context, evaluation: str) -> Iterator[RunDetail]:
    with context.store.reading() as db:
        for run, outcome in by_run(evaluations.outcomes(db, evaluation)).items():
            with suppress(BadInput):  # a fault can come before there is a run
                yield RunDetail(view_of(runs.load(db, run), outcome), outcome)


def _offer(db: Connection, run: Run) -> KeepOffer | None:
    try:
        return offer(run, agents.get(db, run.head.agent))
    except BadInput:
        return None
