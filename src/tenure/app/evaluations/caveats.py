"""What a reader must know before trusting a result. Pages, the terminal and exports show these."""

from collections.abc import Iterator

from msgspec import Struct
from sqlalchemy import Connection

from tenure.app.agents.present import owed_by, present_version
from tenure.core.autonomy.grants import DAY
from tenure.core.autonomy.levels import LASTS
from tenure.core.evals.partial import Partial
from tenure.core.evals.report import Summary
from tenure.core.evals.tally import EvalStatus
from tenure.core.wording import counted
from tenure.runtime.live.authority import effective_level
from tenure.store import agents, cases, evidence

_LAPSED = "This pass no longer counts"
_LEFT_OUT = {
    Partial.SOME_CASES: "it left out some of the agent's cases",
    Partial.NO_PLANTS: "nothing was planted, so the agent may be easy to steer",
    Partial.NO_SEARCH: "it skipped the search, which tries many more plants",
}


class Caveat(Struct, frozen=True):
    """`kind` is a `Partial`, or one of the words in the guide to evaluations."""

    kind: str
    fact: str
    why: str

    def __str__(self) -> str:
        return f"{self.fact}: {self.why}"


def caveats(db: Connection, result: Summary) -> list[Caveat]:
    return [*_of_extent(result), *_of_standing(db, result)]


def _of_extent(result: Summary) -> Iterator[Caveat]:
    to_go = f"{counted(result.remaining, 'run')} still to go"
    if result.running:
        yield Caveat("running", "It is still running", to_go)
    elif result.remaining:
        yield Caveat(Partial.UNFINISHED, "It has stopped, unfinished", to_go)
    if result.trial:
        yield Caveat("trial", f"This is part of a {result.trial.label}", result.trial.counts)
    for way in result.partial or ():
        if way in _LEFT_OUT:
            yield Caveat(way, "This is a partial result", _LEFT_OUT[way])


def _of_standing(db: Connection, result: Summary) -> Iterator[Caveat]:
    is_taken_back = result.lapsed == "taken_back"
    setback = evidence.last_setback(db, result.agent, result.fingerprint) if is_taken_back else None
    declared = agents.find(db, result.agent)
    is_in_use = declared is not None and declared.fingerprint == result.fingerprint
    now = effective_level(db, declared) if declared and is_in_use else None
    if declared is None:
        yield Caveat("other_version", "This version is not in use", "the agent is not declared")
    elif not is_in_use:
        fact = "This tested another version of the agent than the one in use now"
        yield Caveat("other_version", fact, "what it shows may not hold for that one")
    elif edit := present_version(db, result.agent).unchecked_edit:
        yield Caveat("edited", "The agent's files have been edited since", edit)
    if setback:
        yield Caveat("taken_back", _LAPSED, setback.why)
    elif result.lapsed == "expired":
        yield Caveat(result.lapsed, _LAPSED, f"a pass lasts {LASTS // DAY} days")
    elif declared and is_in_use and result.status is EvalStatus.PASSING:
        owed = owed_by(db, declared, cases.of(db, result.agent))
        if owed and result.lapsed:
            yield Caveat(result.lapsed, "This pass does not count at present", owed.why)
        elif owed and owed.status:
            yield Caveat("owed", "This pass does not make up for an earlier failure", owed.why)
    if now and now.level.rank < result.earned.rank:
        fact = f"It does not act at {result.earned} now, but at {now.level}"
        is_told = setback and setback.why == now.why
        yield Caveat("lower_level", fact, "it has to earn that again" if is_told else now.why)
    elif now and now.granted:
        yield Caveat("granted", f"It acts at {now.level} on a grant", now.why)
