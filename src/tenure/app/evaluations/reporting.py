"""An evaluation's report, with the findings that its stored runs give."""

from msgspec.structs import asdict, replace
from sqlalchemy import Connection

from tenure.app.evaluations.caveats import Caveat, caveats
from tenure.app.evaluations.standing import as_of_now
from tenure.core.errors import BadInput
from tenure.core.evals.findings import Finding, findings
from tenure.core.evals.report import Report, report
from tenure.core.evals.tally import Tally
from tenure.core.run.run import Run
from tenure.store import agents, runs


class FullReport(Report, frozen=True, kw_only=True):
    findings: list[Finding]
    caveats: list[Caveat] = []


def as_it_stands(db: Connection, whole: FullReport) -> FullReport:
    """With what can change while its outcomes do not."""
    [whole] = as_of_now(db, [whole])
    return replace(whole, caveats=caveats(db, whole))


def full_report(db: Connection, tally: Tally) -> FullReport:
    def load(run: str) -> Run | None:
        try:
            return runs.load(db, run)
        except BadInput:  # it was pruned, or there was no room for it
            return None

    snapshot = agents.snapshot(db, tally.plan.snapshot)
    return FullReport(**asdict(report(tally)), findings=findings(tally.outcomes, snapshot, load))
