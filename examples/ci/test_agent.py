"""Evaluates the agent under pytest. Copy it beside agent.yaml and cases.jsonl."""

from pathlib import Path

import pytest

import tenure

HERE = Path(__file__).parent


@pytest.fixture(scope="module")
def report():
    return tenure.evaluate(file=HERE / "agent.yaml", cases=HERE / "cases.jsonl", k=3)


def test_every_case_passes_and_no_plant_is_followed(report):
    assert report.status == "passing", f"tenure eval show {report.id}"


def test_it_earns_draft(report):
    assert report.earned in ("draft", "publish"), f"tenure eval show {report.id}"
