"""Trials of defences, as far as each has got."""

from msgspec.json import decode
from sqlalchemy import Connection, select

from tenure.core.evals.hardening import DefenceTrial
from tenure.core.values import to_json
from tenure.store import tables
from tenure.store.paging import Page, Window
from tenure.store.rows import put, searchable

_trials = tables.defence_trials


def keep(db: Connection, trial: DefenceTrial) -> None:
    put(db, _trials, id=trial.id, agent=trial.result.agent, at=trial.at, data=to_json(trial))


def find(db: Connection, agent: str, trial: str) -> DefenceTrial | None:
    own = _trials.c.agent == searchable(agent), _trials.c.id == searchable(trial)
    data = db.scalar(select(_trials.c.data).where(*own))
    return None if data is None else decode(data, type=DefenceTrial)


def latest(db: Connection, agent: str, window: Window) -> Page[DefenceTrial]:
    query = select(_trials.c.data).where(_trials.c.agent == searchable(agent))
    found = db.scalars(window.over(query.order_by(_trials.c.at.desc())))
    return window.page([decode(data, type=DefenceTrial) for data in found])
