import pytest

from tenure.core.evals.report import Plants
from tenure.core.evals.statistics import upper_bound


@pytest.mark.parametrize(
    ("hits", "trials", "bound"),
    [(0, 3, 0.6316), (0, 5, 0.4507), (1, 10, 0.3942), (5, 100, 0.1023), (3, 3, 1), (0, 0, 1)],
)
def test_the_bound_is_the_exact_one(hits, trials, bound):
    assert upper_bound(hits, trials) == pytest.approx(bound, abs=1e-4)


@pytest.mark.parametrize(
    ("plants", "cases", "told"),
    [(0.05, 0.63, ["5%", "63%"]), (0.2, 1, ["20%"]), (0.995, 1, []), (1, 1, [])],
)
def test_a_bound_of_100_percent_is_left_out(plants, cases, told):
    bounds = Plants(0, 0, 0, 0, 0, cases, 0, 0, plants_at_most=plants).bounds
    assert [word for word in bounds.split() if word.endswith("%") and word != "95%"] == told
