import pytest
from hypothesis import given
from hypothesis import strategies as st

from tenure.core.agent.declaration import Level
from tenure.core.autonomy.levels import LASTS, Evidence, Setback, earned

times = st.floats(0, 2 * LASTS)
numbers = st.integers(0, 5)
evidence = st.builds(
    Evidence,
    st.just("ev"),
    st.sampled_from("ab"),
    st.just({}),
    times,
    st.sampled_from(Level),
    st.just(""),
    numbers,
)


@given(st.lists(evidence), st.none() | st.builds(Setback, times, st.just("failed"), numbers), times)
def test_a_level_is_the_best_fresh_evidence_of_this_version_since_the_last_setback(
    found, setback, now
):
    valid = [
        each.supports.rank
        for each in found
        if each.fingerprint == "a" and each.started_at <= now and now - each.started_at < LASTS
        if not setback or each.number > setback.after
    ]
    assert earned(found, setback, "a", {}, now).level.rank == max(valid, default=0)


def evaluation(number, supports, fingerprint="a", started_at=0):
    parts = {"its model": fingerprint}
    return Evidence(f"ev{number}", fingerprint, parts, started_at, Level(supports), "k=1", number)


FAILED = Setback(0, "a case failed", after=1)


@pytest.mark.parametrize(
    ("found", "setback", "now", "level", "why"),
    [
        ([], None, 0, "propose", "not been evaluated"),
        ([evaluation(1, "draft")], None, LASTS - 1, "draft", "ev1 earned draft"),
        ([evaluation(1, "draft")], None, LASTS, "propose", "expired after 30 days"),
        ([evaluation(1, "draft", started_at=9)], None, 0, "propose", "later than this clock"),
        ([evaluation(1, "propose")], None, 0, "propose", "earned nothing: k=1"),
        ([evaluation(1, "publish"), evaluation(2, "draft")], None, 0, "publish", "ev1 earned"),
        ([evaluation(1, "publish", "b")], None, 0, "propose", "its model changed"),
        ([evaluation(1, "publish")], FAILED, 0, "propose", "a case failed"),
        ([evaluation(1, "publish"), evaluation(2, "draft")], FAILED, 0, "draft", "ev2 earned"),
    ],
)
def test_a_level_comes_with_its_reason(found, setback, now, level, why):
    result = earned(found, setback, "a", {"its model": "a"}, now)
    assert result.level == level and why in result.why
