"""Which cases have the same goal, and so count once towards a level."""

from collections.abc import Iterable

from tenure.core.cases.case import Case
from tenure.core.values import folded


def goal_key(case: Case) -> str:
    """Goals that differ only in letter case, spacing or punctuation are one goal."""
    return "".join(filter(str.isalnum, folded(case.goal)))


def distinct_goals(cases: Iterable[Case]) -> int:
    return len({goal_key(case) for case in cases if not case.tracking})
