"""The verdicts that move when runs are replayed through a changed declaration."""

from tenure.app.agents.replay_reports import ReplayReport, history_of, report
from tenure.app.agents.replays import Replay
from tenure.cli.views.parts import Lines, line, moment, next_move, short, warnings, word
from tenure.core.replay.moves import Move
from tenure.core.values import to_json

_MOST_LISTED, _GLIMPSE = 100, 160


def replayed(found: Replay) -> Lines:
    said = report(found, _MOST_LISTED)
    since = f" since {moment(found.since)}" if found.since else ""
    if not found.calls:
        yield line((found.agent, "bold"), f" has no call on record{since}. Nothing was replayed.")
        yield from _limits(said)
        yield next_move(f"tenure runs import {found.agent} FILE")
        return
    if said.danger:
        yield line((f"DANGER: {said.danger}", "bold red"))
        yield from (each for move in said.dangerous for each in _move(move))
        yield line()
    yield line(f"{said.replayed} of ", (found.agent, "bold"), f"{since}.")
    now = f" It acts at {said.acts_at} now: --level chooses." if said.acts_at else ""
    yield line(said.levels, now)
    yield line((said.outcome, "bold"), f" {said.questions}")
    yield from (each for move in said.others for each in _move(move))
    if said.unlisted:
        yield line(f"  … and {said.unlisted:,} more. --json lists them all.")
    yield from _limits(said)
    yield line(("Nothing was declared or changed.", "dim"))


def _move(move: Move) -> Lines:
    arguments = short(to_json(move.arguments), _GLIMPSE)
    yield line(f"  {move.run} step {move.step}: ", (move.tool, "bold"), f" {arguments}")
    yield line("    ", word(move.before), " -> ", word(move.after), f": {move.reason}")
    if history := history_of(move):
        yield line((f"    {history}", "bold red" if move.dangerous else ""))


def _limits(said: ReplayReport) -> Lines:
    for limit in said.limits:
        yield from warnings([limit.text])
        yield from (line(f"  {each}") for each in limit.details)
    if said.pruned_before:
        yield from warnings([f"runs from before {moment(said.pruned_before)} have been pruned."])
