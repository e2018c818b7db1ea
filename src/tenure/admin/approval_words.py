"""What an approver reads about a request."""

from tenure.app.approvals.cards import Stage
from tenure.core.gate import breaker
from tenure.store.evidence import EVERY_AGENT

STAGES = {
    Stage.APPROVING: ("working", "Approving…"),
    Stage.DECLINING: ("working", "Declining…"),
    Stage.DECLINED: ("plain", "The call was not made."),
    Stage.EXPIRED: ("warn", "This request has expired."),
    Stage.LAPSED: ("warn", "This request has lapsed."),
    Stage.MAKING: ("working", "The call is being made…"),
    Stage.DONE: ("good", "The call was made."),
    Stage.FAILED: ("bad", "The call failed."),
    Stage.UNCONFIRMED: ("bad", "The call failed. Check whether it took effect all the same."),
    Stage.NOT_MADE: ("warn", "Nothing was done."),
    Stage.NOT_YET_MADE: ("warn", "The call has not been made yet."),
    Stage.UNKNOWN: (
        "bad",
        "The call was started, and gave no result. Check whether it took effect.",
    ),
}


def who_is_paused(agent: str) -> str:
    return "Every agent" if agent == EVERY_AGENT else agent


def reason(given: str) -> str:
    """Without the name of the rule, which means nothing to an approver."""
    plain = given.removeprefix(f"{breaker.NAME}: ")
    return plain.replace(f". It is also held by {breaker.NAME}: ", ". Also, ")
