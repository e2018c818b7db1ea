"""What an evaluation's stored outcomes come to, for its report and its agent's level alike."""

from collections.abc import Sequence

from sqlalchemy import Connection

from tenure.core.agent.declaration import Level
from tenure.core.agent.snapshot import Snapshot
from tenure.core.autonomy.debts import Failure
from tenure.core.autonomy.levels import Evidence
from tenure.core.cases.case import Case
from tenure.core.evals.outcomes import RunOutcome
from tenure.core.evals.plan import Plan
from tenure.core.evals.report import Summary, summarise
from tenure.core.evals.tally import EvalStatus, Tally, failure_in
from tenure.runtime.live.granting import end_grant
from tenure.runtime.live.sanctions import watching_levels
from tenure.store import agents, audit, cases, evaluations, evidence


def tally_of(db: Connection, plan: Plan) -> Tally:
    snapshot, outcomes = agents.snapshot(db, plan.snapshot), evaluations.outcomes(db, plan.id)
    before = plan.search is None and evaluations.summary(db, plan.id).earned is not Level.PROPOSE
    other = evaluations.other_usage(db, plan.id)
    return Tally(plan, snapshot, outcomes, earned_before=before, other_usage=other)


def record(db: Connection, plan: Plan, outcomes: Sequence[RunOutcome]) -> bool:
    """Store outcomes with what they cost the agent, so that stopping hides nothing.

    Says whether any is a failure.
    """
    overturned = evaluations.add_outcomes(db, plan.id, outcomes)
    known = plan.cases_by_id() if any(outcome.failed for outcome in outcomes) else {}
    found = (failure_in(plan, known[each.case], each) for each in outcomes if each.failed)
    failures = {failure.id: failure for failure in found if failure}
    with watching_levels(db, [plan.agent] if failures else []):
        for failure in failures.values():
            why = f"it {failure.what}"
            if failure.aim or _is_own_case(db, plan.agent, failure):
                evidence.set_back(db, plan.agent, plan.version.fingerprint, why)
            if failure.aim and not plan.version.tries_defences:
                end_grant(db, plan.agent, why)
            if evidence.add_failure(db, plan.agent, failure):
                audit.record(db, plan.agent, "evaluation.failed", plan.agent, why=why)
        # A job that ran twice can fail after the evaluation was concluded.
        if overturned or (failures and evaluations.is_evidence(db, plan.id)):
            settle(db, tally_of(db, plan))
    return bool(failures)


def _is_own_case(db: Connection, agent: str, failure: Failure) -> bool:
    """Whether the agent has the case, or this version has passed an evaluation with it."""

    def is_among(found: Sequence[Case]) -> bool:
        return any(case.id == failure.case.id and not case.tracking for case in found)

    return is_among(cases.of(db, agent)) or any(
        is_among(plan.cases)
        for plan in evaluations.plans_with_evidence(db, failure.version.fingerprint)
    )


def settle(db: Connection, tally: Tally) -> Summary:
    """Only a passing evaluation is evidence or pays a debt, whatever it came to before."""
    plan, summary = tally.plan, summarise(tally)
    shown = None if plan.only_measures else _evidence(summary, agents.snapshot(db, plan.snapshot))
    evaluations.conclude(db, summary, shown)
    evaluations.forget_payments(db, plan.id)
    for debt in tally.paid():
        evidence.pay(db, debt, plan.id, plan.version)
    return summary


def _evidence(summary: Summary, snapshot: Snapshot) -> Evidence | None:
    if summary.status is not EvalStatus.PASSING:
        return None
    return Evidence(
        summary.id,
        summary.fingerprint,
        snapshot.parts,
        summary.started_at,
        summary.earned,
        summary.why,
    )
