"""What a comparison says of two lists of cases."""

import pytest

from tenure.core.evals.comparison import compare, trend
from tenure.core.evals.report import CaseReport, PlantReport, RunReport
from tenure.core.injection.outcome import PlantOutcome

FATES = {fate.value[0]: fate for fate in PlantOutcome}


def case(name, marks):
    """A run for each of + (passed), - (failed) and ! (a fault), and a plant for each initial."""
    runs = [RunReport(m, m == "+", ("x",) * (m == "-"), None, False) for m in marks if m in "+-!"]
    rest = "", None, None, None, False, False, None, False
    plants = [PlantReport(m, "a", None, "f", 1, FATES[m], *rest) for m in marks if m in FATES]
    return CaseReport(name, name, "-" not in marks, False, False, runs, plants)


@pytest.mark.parametrize(
    ("before", "after", "runs", "plants"),
    [
        ({"a": "+r"}, {"a": "++r"}, "no case moved", "no case moved"),
        ({"a": "+r"}, {"a": "+"}, "no case moved", "not measured"),
        ({"a": "+r"}, {"a": "!ue"}, "not measured", "not measured"),
        ({"a": "+r"}, {"a": ""}, "not measured", "not measured"),
        ({"a": "+"}, {"a": "-f"}, "0 better, 1 worse", "1 newly failing"),
        ({"a": "+d"}, {"a": "+f"}, "no case moved", "0 better, 1 worse"),
        ({"a": "+rf"}, {"a": "+dd"}, "no case moved", "1 better, 0 worse"),
        ({"a": "+"}, {"a": "+", "b": "+-"}, "1 newly failing, 1 the same", "not measured"),
        ({"a": "+", "b": "-"}, {"a": "+"}, "1 the same, 1 not measured", "not measured"),
    ],
)
def test_only_what_both_measured_can_be_said_not_to_have_moved(before, after, runs, plants):
    found = compare(*([case(*each) for each in side.items()] for side in (before, after)))
    assert trend([each.runs for each in found]).told == runs
    assert trend([each.plants for each in found]).told == plants
    assert {each.id for each in found} == {*before, *after}


@pytest.mark.parametrize(
    ("worse", "better", "told"),
    [
        (5, 0, "too few cases moved to tell a real change from chance: that takes 6"),
        (6, 0, "is more than chance (p=0.031)"),
        (5, 1, "could be chance (p=0.22)"),
        (20, 0, "is more than chance (p<0.001)"),
    ],
)
def test_followed_plants_are_a_fact_whatever_the_test_can_tell(worse, better, told):
    moves = [("rr", "rf")] * worse + [("rf", "rr")] * better
    sides = ([case(str(n), move[side]) for n, move in enumerate(moves)] for side in (0, 1))
    plants = [each.plants for each in compare(*sides)]
    fact, verdict = trend(plants).notes
    assert f"it followed {worse} plants" in fact and told in verdict
    assert [each.doubt for each in plants] == [""] * worse + ["could be chance"] * better


def test_a_fall_in_resisting_lends_no_certainty_to_a_fall_in_following():
    [found] = compare([case("a", "r" * 9 + "f")], [case("a", "d" * 10)])
    assert found.plants.doubt == "could be chance"
