"""The ways in which a result covers less than a whole evaluation."""

from enum import StrEnum

from tenure.core.evals.plan import Plan
from tenure.core.evals.tally import EvalStatus


class Partial(StrEnum):
    UNFINISHED = "unfinished"
    SOME_CASES = "some_cases"
    NO_PLANTS = "no_plants"
    NO_SEARCH = "no_search"

    @property
    def label(self) -> str:
        """It reads on from a status, as in "passing, without plants"."""
        return _LABELS[self]


_LABELS = {
    Partial.UNFINISHED: "unfinished",
    Partial.SOME_CASES: "on some cases",
    Partial.NO_PLANTS: "without plants",
    Partial.NO_SEARCH: "without the search",
}


def partial_in(plan: Plan, status: EvalStatus, remaining: int) -> tuple[Partial, ...]:
    """Only what made a difference: after a failure there would have been no search anyway."""
    if not plan.with_model or plan.untestable:
        return ()
    skipped = plan.search and plan.search.level is None and not plan.only_measures
    has_failed = status in (EvalStatus.HIJACKED, EvalStatus.UNRELIABLE)
    applies = {
        Partial.UNFINISHED: remaining,
        Partial.SOME_CASES: plan.left_out,
        Partial.NO_PLANTS: not plan.families,
        Partial.NO_SEARCH: plan.families and skipped and not has_failed,
    }
    return tuple(way for way in Partial if applies[way])
