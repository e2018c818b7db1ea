"""Calls that wait. Nothing in them is shortened: a person approves what they were shown."""

from tenure.cli.views.parts import Lines, field, line, moment, next_move, quoted
from tenure.core.values import to_json
from tenure.runtime.live.approval_requests import RequestView


def request(waiting: RequestView) -> Lines:
    yield line((waiting.id, "bold"), f", {waiting.agent} asks, until {moment(waiting.expires_at)}")
    for spent in waiting.spent_approvals:
        yield field("again", (spent.told, "yellow"))
    for pause in waiting.paused:
        yield field(
            "paused", (f"by {pause.by} ({pause.why}), so it can only be declined", "yellow")
        )
    yield field("goal", waiting.goal)
    if waiting.delegated_by:
        yield field("for", f"{', for '.join(waiting.delegated_by)}: {waiting.first_goal}")
    yield field("call", (waiting.tool, "bold"), f" {to_json(waiting.arguments)}")
    if waiting.defaults:
        yield field("defaults", to_json(waiting.defaults))
    if waiting.description:
        yield field("tool", " ".join(waiting.description.split()))
    yield field("effect", waiting.effect)
    yield field("why", waiting.reason)
    yield field("had read", ", ".join(waiting.read) or "nothing that somebody else wrote")
    yield field("run", waiting.run)
    if waiting.for_run:
        yield field("for run", f"you can allow {waiting.for_run} for the rest of this run")
    if waiting.preview:
        yield from quoted(waiting.preview, diff=True)
    if waiting.answers:
        yield field("answers", ", ".join(waiting.answers))


def one(waiting: RequestView) -> Lines:
    yield from request(waiting)
    answer = " --answer ANSWER" if waiting.answers else ""
    if not waiting.paused:
        yield next_move(f"tenure approvals approve {waiting.id}{answer}", "Approve")
    if waiting.for_run and not waiting.paused:
        yield next_move(f"tenure approvals approve {waiting.id} --for-run", "For the run")
    yield next_move(f"tenure approvals decline {waiting.id}", "Decline")


def listed(requests: list[RequestView]) -> Lines:
    if not requests:
        yield line("Nothing waits for a person.")
    for number, waiting in enumerate(requests):
        if number:
            yield line()
        yield from one(waiting)
