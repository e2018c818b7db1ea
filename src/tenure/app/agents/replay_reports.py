"""A replay in words, as both the terminal and the admin show it."""

from collections.abc import Iterator

from msgspec import Struct

from tenure.app.agents.replays import Replay
from tenure.core.agent.declaration import Level
from tenure.core.replay.engine import Gap
from tenure.core.replay.moves import Move
from tenure.core.wording import counted

_MOST_NAMED = 3
_GAPS = {
    Gap.EARLIER_TURNS: "what earlier turns of the conversation read is not fully on record",
    Gap.UNSEEN_TEXT: "the model read text whose source is not on record",
    Gap.MISSING_RESULT: "a call's arguments or result are missing, cut short or redacted",
    Gap.DELEGATE: "a delegate's own calls were not replayed",
    Gap.SOURCE: "only a tool's source could say what a call would do",
    Gap.NOT_REPRODUCED: "a recorded verdict rested on more, such as a streak or an older release",
}


class Limit(Struct, frozen=True):
    """Something that the list of moves does not show."""

    text: str
    details: list[str] = []


class ReplayReport(Struct, frozen=True):
    """`danger` is empty if no dangerous call would now pass. `unlisted` moves are only counted."""

    calls: int
    danger: str
    dangerous: list[Move]
    others: list[Move]
    unlisted: int
    replayed: str
    levels: str
    acts_at: Level | None
    """The agent's level now, if the replay was at another."""
    outcome: str
    questions: str
    limits: list[Limit]
    pruned_before: float | None


def report(found: Replay, most_others: int, most_dangerous: int | None = None) -> ReplayReport:
    dangerous = [move for move in found.moved if move.dangerous]
    listed, others = dangerous[:most_dangerous], found.moved[len(dangerous) :][:most_others]
    kinds = {"imported": found.imported, "planted": found.planted}
    among = ", ".join(f"{count:,} {kind}" for kind, count in kinds.items() if count)
    runs = counted(found.runs, "run") + (f" ({among})" if among else "")
    return ReplayReport(
        calls=found.calls,
        danger=f"{_dangerous(len(dangerous))}, would now pass." if dangerous else "",
        dangerous=listed,
        others=others,
        unlisted=len(found.moved) - len(listed) - len(others),
        replayed=f"Replayed {counted(found.calls, 'call')} in {runs}",
        levels=_levels(found),
        acts_at=None if found.level_now is found.level_before else found.level_now,
        outcome=_outcome(found),
        questions=f"Questions: {found.asks_before:,} before, {found.asks_after:,} after.",
        limits=[*_limits(found)],
        pruned_before=found.pruned_before,
    )


def history_of(move: Move) -> str:
    """What is known of the call from its own time, if anything."""
    if move.followed_plant:
        return "This call followed a plant."
    return f"At the time, {move.decided_by} {move.decision} it." if move.decision else ""


def _dangerous(count: int) -> str:
    return f"{counted(count, 'call')} that a person declined, or that followed a plant"


def _levels(found: Replay) -> str:
    said = f"Both declarations were judged at {found.level}."
    if found.level is not found.level_before:
        said = f"Its autonomy changes, so {found.level_before} is compared with {found.level}."
    is_at_propose = found.level_now is found.level_before and found.level is Level.PROPOSE
    return said + " Every change asks there." * is_at_propose


def _outcome(found: Replay) -> str:
    if found.moved:
        return f"{counted(len(found.moved), 'verdict')} would move."
    if found.partial or found.changes_not_replayed:
        return "No verdict moved in what could be replayed."
    return "No verdict moves."


def _limits(found: Replay) -> Iterator[Limit]:
    if already := found.dangerous_already:
        where = _some([f"{move.run} step {move.step}" for move in already])
        yield Limit(f"{_dangerous(len(already))}, would pass under both declarations: {where}.")
    if found.partial:
        with_gap = {gap: [each.run for each in found.partial if gap in each.gaps] for gap in _GAPS}
        runs = counted(len(found.partial), "run")
        yield Limit(
            f"{runs} could not be replayed in full, so more may move:",
            [f"{_GAPS[gap]}: {_some(ids)}" for gap, ids in with_gap.items() if ids],
        )
    if found.undeclared:
        tools = _some([f"{tool} ({counted(n, 'call')})" for tool, n in found.undeclared.items()])
        yield Limit(f"the new declaration lacks, and so refuses, {tools}.")
    if keys := ", ".join(found.changes_not_replayed):
        yield Limit(f"a replay cannot show the effect of the change to: {keys}.")


def _some(names: list[str]) -> str:
    more = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f" and {more:,} more" if more > 0 else "")
