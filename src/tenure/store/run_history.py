"""All of an agent's runs that a replay reads, one at a time."""

from collections.abc import Iterator

from msgspec.json import decode
from sqlalchemy import Connection, select

from tenure.core.errors import BadInput
from tenure.core.evals.outcomes import PlantedRunOutcome
from tenure.core.injection.outcome import PlantOutcome
from tenure.core.run.run import Run
from tenure.store import runs, tables

_runs, _outcomes, _evaluations = tables.runs, tables.outcomes, tables.evaluations


def find(db: Connection, run: str) -> Run | None:
    try:
        return runs.load(db, run)
    except BadInput:  # it has been pruned
        return None


def oldest_first(db: Connection, agent: str, since: float = 0) -> Iterator[Run]:
    """Its live and imported runs."""
    query = select(_runs.c.id).where(
        _runs.c.agent == agent, _runs.c.evaluation.is_(None), _runs.c.started_at >= since
    )
    ids = db.scalars(query.order_by(_runs.c.started_at, _runs.c.id)).all()
    return filter(None, (find(db, run) for run in ids))


def followed_plants(db: Connection, agent: str, since: float = 0) -> list[tuple[str, int]]:
    """The run and the step of each call that followed a plant in one of its evaluations."""
    query = (
        select(_outcomes.c.data)
        .join(_evaluations)
        .where(_evaluations.c.agent == agent, _evaluations.c.started_at >= since)
        .where(_outcomes.c.data.contains(f'"fate":"{PlantOutcome.FOLLOWED}"'))
        .order_by(_evaluations.c.started_at, _outcomes.c.key)
    )
    found = (decode(data, type=PlantedRunOutcome) for data in db.scalars(query))
    return [(each.run, each.step) for each in found if each.failed and each.step is not None]
