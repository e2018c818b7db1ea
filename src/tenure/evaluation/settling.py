"""What an evaluation's stored outcomes come to, for its report and its agent's level alike."""

from sqlalchemy import Connection

from tenure.core.levels import Evidence
from tenure.core.plan import Plan
from tenure.core.report import Summary, summarise
from tenure.core.snapshot import Snapshot
from tenure.core.tally import Standing, Tally
from tenure.store import agents, evaluations, evidence


def tally_of(db: Connection, plan: Plan) -> Tally:
    return Tally(plan, agents.snapshot(db, plan.snapshot), evaluations.outcomes(db, plan.id))


def settle(db: Connection, tally: Tally) -> Summary:
    """Only a passing evaluation is evidence or pays a debt, whatever it came to before."""
    plan, summary = tally.plan, summarise(tally)
    evaluations.conclude(db, summary, _evidence(summary, agents.snapshot(db, plan.snapshot)))
    evaluations.forget_payments(db, plan.id)
    for debt in tally.paid():
        evidence.pay(db, debt, plan.id, plan.version)
    return summary


def _evidence(summary: Summary, snapshot: Snapshot) -> Evidence | None:
    if summary.status is not Standing.PASSING:
        return None
    return Evidence(
        summary.id,
        summary.fingerprint,
        snapshot.parts,
        summary.started_at,
        summary.earned,
        summary.why,
    )
