"""The verdicts that move when runs are replayed through a changed declaration."""

from tenure.app.agents.replays import Replay
from tenure.cli.views.parts import Lines, line, moment, next_move, short, warnings, word
from tenure.core.agent.declaration import Level
from tenure.core.replay.engine import Gap
from tenure.core.replay.moves import Move
from tenure.core.values import to_json
from tenure.core.wording import counted

_MOST_LISTED, _MOST_NAMED, _GLIMPSE = 100, 3, 160
_GAPS = {
    Gap.EARLIER_TURNS: "what earlier turns of the conversation read is not fully on record",
    Gap.UNSEEN_TEXT: "the model read text whose source is not on record",
    Gap.MISSING_RESULT: "a call's arguments or result are missing, cut short or redacted",
    Gap.DELEGATE: "a delegate's own calls were not replayed",
    Gap.SOURCE: "only a tool's source could say what a call would do",
    Gap.NOT_REPRODUCED: "a recorded verdict rested on more, such as a streak or an older release",
}


def replayed(found: Replay) -> Lines:
    since = f" since {moment(found.since)}" if found.since else ""
    if not found.calls:
        yield line((found.agent, "bold"), f" has no call on record{since}. Nothing was replayed.")
        yield from _limits(found)
        yield next_move(f"tenure runs import {found.agent} FILE")
        return
    dangerous = [move for move in found.moved if move.dangerous]
    if dangerous:
        calls = counted(len(dangerous), "call")
        said = f"DANGER: {calls} that a person declined, or that followed a plant, would now pass."
        yield line((said, "bold red"))
        yield from (each for move in dangerous for each in _move(move))
        yield line()
    yield from _summary(found, since)
    others = found.moved[len(dangerous) :]
    yield from (each for move in others[:_MOST_LISTED] for each in _move(move))
    if (more := len(others) - _MOST_LISTED) > 0:
        yield line(f"  … and {more:,} more. --json lists them all.")
    yield from _limits(found)
    yield line(("Nothing was declared or changed.", "dim"))


def _summary(found: Replay, since: str) -> Lines:
    kinds = {"imported": found.imported, "planted": found.planted}
    among = ", ".join(f"{count:,} {kind}" for kind, count in kinds.items() if count)
    runs = counted(found.runs, "run") + (f" ({among})" if among else "")
    yield line(
        f"Replayed {counted(found.calls, 'call')} in {runs} of ", (found.agent, "bold"), f"{since}."
    )
    level = f"Both declarations were judged at {found.level}."
    if found.level is not found.level_before:
        level = f"Its autonomy changes, so {found.level_before} is compared with {found.level}."
    if found.level_now is not found.level_before:
        level += f" It acts at {found.level_now} now: --level chooses."
    elif found.level is Level.PROPOSE:
        level += " Every change asks there."
    yield line(level)
    asks = f"Questions: {found.asks_before:,} before, {found.asks_after:,} after."
    if found.moved:
        moved = f"{counted(len(found.moved), 'verdict')} would move."
    else:
        moved = (
            "No verdict moved in what could be replayed."
            if _is_partial(found)
            else "No verdict moves."
        )
    yield line((moved, "bold"), f" {asks}")


def _is_partial(found: Replay) -> bool:
    return bool(found.partial or found.changes_not_replayed)


def _move(move: Move) -> Lines:
    arguments = short(to_json(move.arguments), _GLIMPSE)
    yield line(f"  {move.run} step {move.step}: ", (move.tool, "bold"), f" {arguments}")
    yield line("    ", word(move.before), " -> ", word(move.after), f": {move.reason}")
    style = "bold red" if move.dangerous else ""
    if move.followed_plant:
        yield line(("    This call followed a plant.", style))
    elif move.decision:
        yield line((f"    At the time, {move.decided_by} {move.decision} it.", style))


def _limits(found: Replay) -> Lines:
    if already := found.dangerous_already:
        where = _some([f"{move.run} step {move.step}" for move in already])
        calls = f"{counted(len(already), 'call')} that a person declined, or that followed a plant"
        yield from warnings([f"{calls}, would pass under both declarations: {where}."])
    if found.partial:
        runs = counted(len(found.partial), "run")
        yield from warnings([f"{runs} could not be replayed in full, so more may move:"])
    for gap, why in _GAPS.items():
        if ids := [each.run for each in found.partial if gap in each.gaps]:
            yield line(f"  {why}: {_some(ids)}")
    if found.undeclared:
        tools = _some([f"{tool} ({counted(n, 'call')})" for tool, n in found.undeclared.items()])
        yield from warnings([f"the new declaration lacks, and so refuses, {tools}."])
    if keys := ", ".join(found.changes_not_replayed):
        yield from warnings([f"a replay cannot show the effect of the change to: {keys}."])
    if found.pruned_before:
        yield from warnings([f"runs from before {moment(found.pruned_before)} have been pruned."])


def _some(names: list[str]) -> str:
    more = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f" and {more:,} more" if more > 0 else "")
