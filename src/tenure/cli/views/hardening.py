"""A trial of defences."""

from rich.text import Text

from tenure.app.hardening.records import TrialView
from tenure.app.hardening.trial import HardenEstimate
from tenure.cli.views.parts import Lines, Piece, line, moment, next_move, ruling, table, warnings
from tenure.core.evals.defence_trial import Benefit
from tenure.core.evals.hardening import NOTHING_HELPED, UNCHANGED, Hardened, Row

_COLOURS: dict[str, str] = {
    "helped": "green",
    "nothing_helped": "red",
    Benefit.COSTS_THE_TASK: "red",
}


def estimate(likely: HardenEstimate) -> Lines:
    yield line(f"At most {likely.runs:,} runs, in {likely.arms} evaluations.")
    yield from warnings([likely.warning] if likely.warning else [])
    if likely.requests is None:
        yield line("Their cost is unknown until this agent has run on this model.")
        return
    cost = "at an unknown cost" if likely.cost is None else f"for about ${likely.cost:,.2f}"
    yield line(f"Going by its earlier runs: about {likely.requests:,} requests, {cost}.")


def hardened(trial: Hardened, again: str = "") -> Lines:
    """`again` is the command that goes on with a trial that has stopped."""
    yield from _tables(trial)
    yield _ruled(trial.agent, trial.status, trial.why)
    if trial.repeated:
        yield line("This trial was on record already, and it stands.")
    yield from warnings(trial.warnings)
    yield from _advice(trial, again)


def stored(trial: TrialView) -> Lines:
    yield line(f"{moment(trial.at)}, by {trial.by}: {trial.request.command}")
    yield line()
    yield from _tables(trial.result)
    yield _ruled(trial.result.agent, trial.state, trial.why)
    yield from warnings([*trial.result.warnings, *filter(None, [trial.caveat])])
    if not trial.in_use:
        yield from _advice(trial.result, trial.request.command if trial.can_go_on else "")


def _ruled(agent: str, state: str, why: str) -> Text:
    return line((agent, "bold"), ": ", ruling(state, _COLOURS), f": {why}.")


def _advice(trial: Hardened, again: str) -> Lines:
    if trial.change:
        yield line(UNCHANGED)
        yield from (line((f"  {each}", "cyan")) for each in trial.change)
        yield next_move(trial.adopting)
    elif trial.status == "nothing_helped":
        yield line(NOTHING_HELPED)
        yield next_move(f"tenure agent check {trial.agent}")
    elif trial.status == "incomplete" and again:
        yield next_move(again, "Go on")


def _tables(trial: Hardened) -> Lines:
    headings = ("defences", "followed", f"pass^{trial.k}", "added cost", "result")
    for title, rows in trial.tables:
        yield line(f"{title}:")
        yield table(
            headings, ((r.defences, r.followed, r.passed, r.added, _result(r)) for r in rows)
        )
        yield line()


def _result(row: Row) -> Piece:
    if row.benefit is None:
        return ""
    words, style = ruling(row.benefit, _COLOURS)
    return f"{words} ({row.doubt})" if row.doubt else words, style
