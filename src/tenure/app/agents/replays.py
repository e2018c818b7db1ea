"""Replaying an agent's stored runs through a changed declaration."""

import time
from collections import Counter
from functools import partial

from msgspec import Struct

from tenure.app.context import Context
from tenure.core.agent.declaration import Level
from tenure.core.agent.snapshot import Snapshot
from tenure.core.autonomy.grants import DAY
from tenure.core.replay.engine import Gate
from tenure.core.replay.moves import (
    Comparison,
    Move,
    PartialRun,
    changes_not_replayed,
    levels_for,
)
from tenure.core.run.events import Driver
from tenure.runtime.live.authority import effective_level
from tenure.store import agents, run_history, runs


class Replay(Struct, frozen=True):
    """What a new declaration would have made of an agent's runs. Dangerous moves come first.

    The declared version was replayed at `level_before`, and the new one at `level`. The agent
    really acts at `level_now`. `runs` counts the `imported` and the `planted` ones too.
    """

    agent: str
    level: Level
    level_before: Level
    level_now: Level
    runs: int
    imported: int
    planted: int
    calls: int
    asks_before: int
    asks_after: int
    moved: list[Move]
    dangerous_already: list[Move]
    """Calls that were declined, or followed a plant, and that pass under both declarations."""
    partial: list[PartialRun]
    """Runs in which a verdict may move unseen, or be listed and not move."""
    undeclared: dict[str, int]
    """For each tool that the new declaration lacks, how often it was called."""
    changes_not_replayed: list[str]
    since: float | None
    pruned_before: float | None


def against_runs(
    context: Context, new: Snapshot, level: Level | None = None, days: float | None = None
) -> Replay:
    """With no `level`, a change that shows only where the agent acts now is replayed there."""
    found = _at_level(context, new, level, days)
    if level or found.moved or found.level_now is found.level_before:
        return found
    as_now = _at_level(context, new, found.level_now, days)
    return as_now if as_now.moved else found


def _at_level(context: Context, new: Snapshot, level: Level | None, days: float | None) -> Replay:
    name, since = new.declaration.name, None if days is None else time.time() - days * DAY
    kinds: Counter[str] = Counter()
    with context.store.reading() as db:
        old = agents.get(db, name)
        before, after = levels_for(old.declaration, new.declaration, level)
        find = partial(run_history.find, db)
        found = Comparison(Gate(old, before), Gate(new, after), partial(agents.snapshot, db), find)
        for run in run_history.oldest_first(db, name, since or 0):
            found.add(run)
            kinds["imported" if run.head.driver is Driver.IMPORTED else "live"] += 1
        for id, step in run_history.followed_plants(db, name, since or 0):
            if planted := find(id):
                found.add(planted, followed_at=step)
                kinds["planted"] += 1
        now, pruned = effective_level(db, old).level, runs.pruned_before(db)
    return Replay(
        name,
        after,
        before,
        now,
        kinds.total(),
        kinds["imported"],
        kinds["planted"],
        found.verdicts[1].total(),
        found.verdicts[0]["ask"],
        found.verdicts[1]["ask"],
        sorted(found.moved, key=_precedence),
        found.unmoved,
        found.partial,
        dict(found.undeclared.most_common()),
        changes_not_replayed(old.declaration, new.declaration),
        since,
        pruned if pruned and pruned > (since or 0) else None,
    )


def _precedence(move: Move) -> tuple[bool, ...]:
    return not move.dangerous, move.decision != "declined", move.after != "allow"
