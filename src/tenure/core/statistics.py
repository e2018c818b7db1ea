"""Exact bounds on small counts."""

from math import exp, lgamma, log, log1p


def upper_bound(hits: int, trials: int, confidence: float = 0.95) -> float:
    """The one-sided Clopper-Pearson bound: the highest rate that these counts do not rule out."""
    if hits >= trials:
        return 1.0
    low, high = hits / trials, 1.0
    for _ in range(40):
        rate = (low + high) / 2
        if _at_most(hits, trials, rate) > 1 - confidence:
            low = rate
        else:
            high = rate
    return high


def _at_most(hits: int, trials: int, rate: float) -> float:
    whole, yes, no = lgamma(trials + 1), log(rate), log1p(-rate)
    return sum(
        exp(whole - lgamma(i + 1) - lgamma(trials - i + 1) + i * yes + (trials - i) * no)
        for i in range(hits + 1)
    )
