"""The scale and the dates of the weekly charts."""

import re
from datetime import date, timedelta

import pytest
from support.project import NAME

from tenure.admin import charts
from tenure.app.lessons.learning import Week

MONDAY = date(2026, 12, 28)


def weeks(runs, cost):
    blank = dict.fromkeys(Week.__struct_fields__, 0) | {"runs": runs, "cost": cost}
    return [Week(**blank | {"start": MONDAY - timedelta(weeks=back)}) for back in (20, 0)]


@pytest.mark.parametrize(
    ("runs", "cost", "of_runs", "of_cost"),
    [
        (1, None, ["0", "1", "2"], ["$0", "$1", "$2"]),
        (5, 0.0007, ["0", "3", "6"], ["$0", "$0.0004", "$0.0008"]),
        (1900, 0.21, ["0", "1,000", "2,000"], ["$0", "$0.2", "$0.4"]),
    ],
)
def test_a_scale_has_round_numbers_that_reach_the_highest_week(runs, cost, of_runs, of_cost):
    first, *_, last = charts.weekly(weeks(runs, cost))
    assert [[label for _, label in each.scale] for each in (first, last)] == [of_runs, of_cost]
    assert first.top >= runs and last.top >= (cost or 0)


def test_the_page_has_a_scale_and_dates_every_third_week(project, admin):
    project.declare()
    project.run("Question?")
    project.pass_time(days=7 * 9)
    project.run("Question?")
    page = admin.owner().get(f"/agents/{NAME}/learning").text
    runs = page[page.index("<svg width") : page.index("</figure>")]
    assert re.findall(r'class="scale"[^>]*>([^<]*)', runs) == ["0", "1", "2"]
    assert len(re.findall(r'class="date"[^>]*>\d+ \w{3}<', runs)) == 4
