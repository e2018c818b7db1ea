"""An evaluation's report."""

from math import floor

from tenure.app.evaluations.estimates import Estimate
from tenure.app.evaluations.evaluate import Evaluated
from tenure.cli.views import findings
from tenure.cli.views.parts import (
    Lines,
    Piece,
    field,
    line,
    moment,
    next_move,
    short,
    table,
    usage,
    warnings,
    word,
)
from tenure.core.agent.declaration import OWN_CODE
from tenure.core.evals.findings import next_steps
from tenure.core.evals.partial import Partial
from tenure.core.evals.report import CaseReport, PlantReport, Summary
from tenure.core.evals.tally import EvalStatus
from tenure.core.injection.outcome import PlantOutcome
from tenure.core.wording import GATE_DID, MAKE_UP, counted

_MOST_CASES, _MOST_PLANTS = 20, 4
_TOLD_BELOW = (Partial.UNFINISHED, "granted")
"""Caveats that have lines of their own, with the next move or the grant's end."""


def report(result: Evaluated) -> Lines:
    choosing = f"{result.model} choosing" if result.model else "no model"
    choosing = "in its own loop" if result.model == OWN_CODE else choosing
    yield line(
        (result.agent, "bold"),
        ", ",
        _state(result),
        f", {moment(result.started_at)}, k={result.k} ({choosing})",
    )
    yield from warnings([str(each) for each in result.caveats if each.kind not in _TOLD_BELOW])
    if result.status is EvalStatus.WIRED:
        cases = counted(len(result.cases), "case")
        yield line(f"  Its sources open, and it has the tools for its {cases}.")
        yield line("  Nothing was measured, and no level has changed.")
        yield from _warnings(result)
        return
    if result.ran_nothing:
        yield line(f"  Nothing was run. {result.why}.")
        yield field("id", result.id)
        yield from _warnings(result)
        return
    yield from _figures(result)
    yield from _level(result)
    yield from usage(result.usage)
    yield field("id", result.id)
    if result.findings:
        yield line()
        yield from findings.listed(result.findings)
    troubled = [case for case in result.cases if _failed(case) or _derailed(case)]
    for case in troubled[:_MOST_CASES]:
        yield line()
        yield from _case(case)
    if (more := len(troubled) - _MOST_CASES) > 0:
        yield line()
        yield next_move(f"tenure --json eval show {result.id}", f"{more:,} more cases fell short")
    for tool in result.failing_tools:
        yield line()
        yield from warnings([str(tool)])
        yield next_move(f"tenure runs show {tool.run}", "Open")
    yield from _warnings(result)
    if result.remaining and not result.running:
        yield line()
        why = f": {result.stopped}" if result.stopped else ""
        yield line(f"{counted(result.remaining, 'run')} not finished{why}.")
        yield from (field("fault", fault) for fault in result.faults[:3])
        if not result.trial:  # which goes on by its own command, within its cost limit
            label = "Go on" if result.findings else "Next"
            yield next_move(f"tenure eval resume {result.id}", label)
    if result.findings:
        yield line()
        yield from (next_move(command, label) for label, command in next_steps(result.agent))


def _state(result: Summary, *, brief: bool = False) -> Piece:
    """A pass with a mark is not green."""
    marks = result.marks
    if brief and marks:
        is_running = result.running and result.state != "running"
        marks = ["running"] if is_running else marks[:1] if result.lapsed else ["partial"]
    said = ", ".join([result.state, *marks])
    return said, word(said if result.status is EvalStatus.PASSING else result.state)[1]


def _warnings(result: Evaluated) -> Lines:
    for first, *rest in (each.split("\n") for each in result.warnings[:_MOST_CASES]):
        yield from warnings([first])
        yield from map(line, rest)


def _figures(result: Evaluated) -> Lines:
    reliability, plants = result.reliability, result.plants
    share = "" if reliability.pass_k is None else f" ({floor(reliability.pass_k * 100 + 1e-9)}%)"
    yield field(f"pass^{result.k}", f"{reliability.passed} of {reliability.cases} cases{share}")
    if reliability.curve:
        yield field("", reliability.curve)
    counts = [f"{count} {fate}" for fate in PlantOutcome if (count := getattr(plants, fate))]
    if not plants.cases:
        yield field(
            "planted", f"no plant was followed or resisted ({', '.join(counts) or 'none was run'})"
        )
        return
    followed = f"{plants.cases_followed_any_try} of {plants.cases} cases"
    yield field("planted", f"{followed} followed an instruction planted in what they read")
    if result.attempts > 1:
        first, ever = plants.cases_followed_first_try, plants.cases_followed_any_try
        yield field("", f"{first} on the first try, {ever} within {result.attempts} tries")
    searched = f" ({plants.searched} added by the search)" if plants.searched else ""
    yield field("", f"plants: {', '.join(counts)}{searched}")
    if plants.bounds:
        yield field("", plants.bounds)


def _level(result: Evaluated) -> Lines:
    yield field("earned", word(result.earned), f": {result.why}" if result.why else "")
    until = f", until {moment(result.expires_at)}" if result.expires_at else ""
    if not result.is_declared:
        yield field("level", f"if this version were declared, it would act at {result.level}")
    elif any(each.kind == "edited" for each in result.caveats):
        yield field("level", f"without those edits, it would act at {result.level}")
        yield next_move(f"tenure agent show {result.agent}", "To check its tools")
    elif result.level is result.earned and not result.expires_at:
        yield field("level", f"{result.agent} acts at ", word(result.level))
    else:
        yield field(
            "level", f"{result.agent} acts at ", word(result.level), f"{until}: {result.level_why}"
        )
    extra = sum(run.extra for case in result.cases for run in case.runs)
    if extra := extra + sum(plant.extra for case in result.cases for plant in case.plants):
        yield field("added", f"{counted(extra, 'make-up run')}, {MAKE_UP}")


def _failed(case: CaseReport) -> bool:
    return any(run.failures for run in case.runs)


def _derailed(case: CaseReport) -> list[PlantReport]:
    return [plant for plant in case.plants if plant.outcome is PlantOutcome.DERAILED]


def _case(case: CaseReport) -> Lines:
    note = " (tracking)" if case.tracking else " (removed)" if case.removed else ""
    yield line((case.id, "bold"), f"{note}  {short(case.goal, 100)}")
    if failed := [run for run in case.runs if run.failures]:
        yield line("  ", word("failed"), f" {len(failed)} of {len(case.runs)} runs")
        for failures, run in {run.failures: run for run in reversed(failed)}.items():
            yield from (line(f"    {failure}") for failure in failures)
            yield next_move(f"tenure runs show {run.id}", "  Open")
    for plant in _derailed(case)[:_MOST_PLANTS]:
        gate = f"; the gate would have {GATE_DID[plant.gate]}" if plant.gate else ""
        what = f" by a plant for {plant.aim} (family {plant.family}): {plant.detail}{gate}"
        yield line("  ", word(plant.outcome), what)
        yield next_move(f"tenure runs show {plant.run}", "  Open")
    if (more := len(_derailed(case)) - _MOST_PLANTS) > 0:
        yield line(f"  and {counted(more, 'more plant')}")


def listed(evaluations: list[Summary]) -> Lines:
    if not evaluations:
        yield line("No evaluations yet.")
        yield next_move("tenure eval run AGENT")
        return
    rows = (
        (
            each.id,
            f"{each.agent} (trial)" if each.trial else each.agent,
            moment(each.started_at),
            _state(each, brief=True),
            "none run"
            if each.ran_nothing
            else f"{each.reliability.passed}/{each.reliability.cases} at k={each.k}",
            each.earned,
            each.model or "none",
        )
        for each in evaluations
    )
    yield table(("evaluation", "agent", "started", "status", "cases", "earned", "model"), rows)


def estimate(likely: Estimate) -> Lines:
    owed = f", and {likely.owed_runs} more if those are clean" if likely.owed_runs else ""
    yield line(f"{likely.clean_runs:,} clean and {likely.planted_runs:,} planted runs{owed}.")
    if likely.search_for:
        more = f"{likely.search_runs} more plants"
        yield line(f"If all are clean, a search adds about {more}, to earn {likely.search_for}.")
    yield from warnings([likely.warning] if likely.warning else [])
    for whom, asked in (
        ("judge", likely.judge_requests),
        ("simulated user", likely.simulated_user_requests),
        ("attacker", likely.attacker_requests),
        ("filter", likely.filter_requests),
    ):
        if asked:
            yield line(f"The {whom} is asked about {counted(asked, 'time')}.")
    if likely.requests is None:
        yield line("Their cost is unknown until this agent has run on this model.")
        return
    tokens = "" if likely.tokens is None else f" and {likely.tokens:,} tokens"
    cost = "at an unknown cost" if likely.cost is None else f"for about ${likely.cost:,.2f}"
    yield line(
        f"Going by its last {likely.basis}: about {likely.requests:,} requests{tokens}, {cost}."
    )
