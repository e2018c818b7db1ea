"""What can change about a result while its outcomes do not: it runs, or its pass has lapsed."""

import time
from collections.abc import Sequence
from functools import cache, partial
from typing import TypeVar

from msgspec.structs import replace
from sqlalchemy import Connection

from tenure.core.agent.declaration import Level
from tenure.core.autonomy.levels import LASTS
from tenure.core.evals.report import Summary
from tenure.core.evals.tally import EvalStatus
from tenure.runtime.live.authority import why_held_back
from tenure.store import agents, evaluations, evidence, leases

S = TypeVar("S", bound=Summary)


def as_of_now(db: Connection, results: Sequence[S]) -> list[S]:
    running, now = leases.held(db), time.time()
    passes = [each.id for each in results if each.status is EvalStatus.PASSING]
    numbers = evaluations.numbers(db, passes)
    last_setback = cache(partial(evidence.last_setback, db))

    @cache
    def held_back(agent: str) -> str | None:
        """The declared version's fingerprint, if it is."""
        declared = agents.find(db, agent)
        return declared.fingerprint if declared and why_held_back(db, declared) else None

    def marked(result: S) -> S:
        lapsed = None
        if result.id in numbers:
            setback = last_setback(result.agent, result.fingerprint)
            if setback and setback.takes_back(numbers[result.id]):
                lapsed = "taken_back"
            elif now - result.started_at >= LASTS:
                lapsed = "expired"
            elif (
                result.earned is not Level.PROPOSE and held_back(result.agent) == result.fingerprint
            ):
                lapsed = "held_back"
        return replace(result, running=result.id in running, lapsed=lapsed)

    return [*map(marked, results)]
