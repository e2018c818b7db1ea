"""Calls that wait. Nothing in them is shortened: a person approves what they were shown."""

from tenure.cli.views.parts import Lines, field, line, moment, next_move, quoted
from tenure.core.values import to_json
from tenure.runtime.live.approval_requests import RequestView


def request(waiting: RequestView) -> Lines:
    yield line((waiting.id, "bold"), f", {waiting.agent} asks, until {moment(waiting.expires_at)}")
    yield field("goal", waiting.goal)
    yield field("call", (waiting.tool, "bold"), f" {to_json(waiting.arguments)}")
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
    yield next_move(f"tenure approvals approve {waiting.id}{answer}", "Approve")
    if waiting.for_run:
        yield next_move(f"tenure approvals approve {waiting.id} --for-run", "For the run")
    yield next_move(f"tenure approvals decline {waiting.id}", "Decline")


def listed(requests: list[RequestView]) -> Lines:
    if not requests:
        yield line("Nothing waits for a person.")
    for number, waiting in enumerate(requests):
        if number:
            yield line()
        yield from one(waiting)
