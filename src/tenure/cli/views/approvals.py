"""Calls that wait. Nothing in them is shortened: a person approves what they were shown."""

from tenure.app.approvals import ApprovalView
from tenure.cli.views.parts import Lines, field, line, moment, next_move, quoted
from tenure.core.values import to_json


def request(waiting: ApprovalView) -> Lines:
    yield line((waiting.id, "bold"), f", {waiting.agent} asks, until {moment(waiting.expires_at)}")
    yield field("goal", waiting.goal)
    yield field("call", (waiting.tool, "bold"), f" {to_json(waiting.arguments)}")
    yield field("effect", waiting.effect)
    yield field("why", waiting.reason)
    yield field("had read", ", ".join(waiting.read) or "nothing that somebody else wrote")
    yield field("run", waiting.run)
    if waiting.preview:
        yield from quoted(waiting.preview, diff=True)


def one(waiting: ApprovalView) -> Lines:
    yield from request(waiting)
    yield next_move(f"tenure approvals approve {waiting.id}", "Approve")
    yield next_move(f"tenure approvals decline {waiting.id}", "Decline")


def listed(requests: list[ApprovalView]) -> Lines:
    if not requests:
        yield line("Nothing waits for a person.")
    for number, waiting in enumerate(requests):
        if number:
            yield line()
        yield from one(waiting)
