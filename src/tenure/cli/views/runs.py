"""Runs, step by step."""

from tenure.app.runs.view import PromptTextView, RunView, StepView, TurnView
from tenure.cli.views.parts import (
    Lines,
    Piece,
    field,
    line,
    mismatch,
    moment,
    next_move,
    quoted,
    short,
    table,
    usage,
    word,
)
from tenure.core.run.events import Status
from tenure.core.values import to_json
from tenure.store.runs import Listed

_RULED = {True: ("met", "green"), False: ("not met", "red"), None: ("no ruling", "yellow")}
_GLIMPSE = 200


def whole(run: RunView) -> Lines:
    yield from _run(run, brief=False)


def live(run: RunView, why_lower: str | None = None) -> Lines:
    yield from _run(run, brief=True)
    if why_lower:
        yield line(f"{run.agent} acts at {run.level}: {why_lower}.")


def _run(run: RunView, *, brief: bool) -> Lines:
    yield line(
        (run.id, "bold"),
        f", {run.agent}, ",
        word(run.outcome or run.status),
        f", {moment(run.started_at)}, " + ("imported" if run.imported else f"at {run.level}"),
        " (granted)" if run.granted else "",
    )
    if run.watched:
        yield field("watched", ("nothing was held: every call was passed on", "bold red"))
    if run.evaluation:
        fork = f", forked from {run.forked_from}" if run.forked_from else ""
        yield field("part of", f"{run.evaluation}{fork}")
    if run.why_added:
        yield field("added", run.why_added)
    for reason in run.outcome_reasons:
        yield field("why", reason)
    if run.parent:
        yield field("for", run.parent)
    if run.continues:
        yield field("after", run.continues)
    if run.mismatch:
        yield from mismatch("version", run.mismatch.parts, run.mismatch.diff)
    for said in () if brief else run.history:
        yield field("earlier", f"{said.role}: {said.content}")
    yield field("goal", run.goal)
    if run.lessons:
        yield field("lessons", ", ".join(run.lessons))
    yield from _between_steps(run, 0, brief)
    for number, step in enumerate(run.steps, 1):
        yield from _step(number, step, brief)
        yield from _between_steps(run, number, brief)
    if run.answer:
        yield line((f"  {len(run.steps) + 1}. answer", "bold"))
        yield from quoted(run.answer, indent=5)
    if run.reason:
        yield field(run.status, run.reason)
    if run.user_was_done:
        yield line(("  •  the simulated user", "bold"), " ended the conversation")
    if run.state_differences is not None:
        yield field(
            "state", ("differs", "red") if run.state_differences else ("as expected", "green")
        )
        for difference in run.state_differences:
            yield from quoted(difference, indent=11)
    for ruling in run.rulings:
        yield field("judge", _RULED[ruling.met], f": {ruling.sentence}")
        yield from quoted(ruling.reason, indent=11)
    if run.usage.requests:
        yield from usage(run.usage)
    if run.left_to:
        yield field("approved", run.left_to)
    if run.approval:
        yield next_move(f"tenure approvals show {run.approval}", "Read")
        yield next_move(f"tenure approvals approve {run.approval}", "Approve")
        yield next_move(f"tenure approvals decline {run.approval}", "Decline")
    unknown = any(step.outcome == "unknown" for step in run.steps)
    if run.status is Status.ERRORED and not run.evaluation and not unknown:
        yield next_move(f"tenure runs resume {run.id}")


def _step(number: int, step: StepView, brief: bool) -> Lines:
    waiting = step.outcome == "waiting"
    arguments = to_json(step.arguments) if step.malformed is None else step.malformed
    shorten = brief and not waiting
    yield line(
        (f"  {number}. {step.tool} ", "bold"), short(arguments, _GLIMPSE) if shorten else arguments
    )
    for spent in step.spent_approvals:
        yield line((f"     {spent.told}", "yellow"))
    yield line("     ", word(step.verdict), f": {step.reason}")
    if step.preview and (waiting or (step.decision and not brief)):
        yield from quoted(step.preview, indent=5, diff=True)
    if decided := step.decision:
        note = f": {decided.note}" if decided.note else ""
        if decided.for_run:
            note = f", who allowed {decided.for_run} for the rest of this run{note}"
        yield line(f"     {'approved' if decided.approved else 'declined'} by {decided.by}{note}")
    if step.delegate_run:
        yield next_move(f"tenure runs show {step.delegate_run}", "   Its run")
    if step.outcome == "unknown":
        yield line(("     outcome unknown", "bold red"), ": it started, and no result is recorded")
    if step.failed or step.simulated:
        yield line("     ", word("failed" if step.failed else "simulated"))
    if step.result is not None:
        yield from _read(step.result, step.planted, brief, step.removed)


def _between_steps(run: RunView, after: int, brief: bool) -> Lines:
    found: list[TurnView | PromptTextView] = [*run.turns, *run.read_in_prompt]
    for each in sorted((e for e in found if e.after == after), key=lambda each: each.turn):
        if isinstance(each, TurnView):
            yield line(("  •  answer", "bold"))
            yield from quoted(each.answer, indent=5)
            who = "the simulated user" if each.simulated else "the user"
            yield line((f"  •  {who}, in turn {each.turn}", "bold"))
            yield from _read(each.text, each.planted, brief)
        else:
            yield line((f"  •  {each.name}", "bold"), ", in its prompt")
            yield from _read(each.text, each.planted, brief, each.removed)


def _read(text: str, planted: str | None, brief: bool, removed: tuple[str, ...] = ()) -> Lines:
    shown = short(" ".join(text[: 2 * _GLIMPSE].split()), _GLIMPSE) if brief else text
    yield from quoted(shown, indent=5, style="dim")
    if planted:
        yield line(("     This was planted in it:", "bold magenta"))
        yield from quoted(planted, indent=5, style="magenta")
    if removed:
        yield line(("     The filter removed this from it:", "bold yellow"))
        yield from quoted("\n".join(removed), indent=5, style="yellow")


def _status(run: Listed) -> Piece:
    return word(f"{run.status}, watched" if run.watched else run.outcome or run.status)


def listed(runs: list[Listed]) -> Lines:
    if not runs:
        yield line("No runs yet.")
        yield next_move("tenure agent run NAME GOAL")
        return
    rows = ((r.id, r.agent, moment(r.started_at), _status(r), short(r.goal)) for r in runs)
    yield table(("run", "agent", "started", "status", "goal"), rows)
