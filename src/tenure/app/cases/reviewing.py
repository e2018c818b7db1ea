"""Drafted cases that wait in the store. Each becomes a case only when a person keeps it."""

import asyncio

from msgspec import Struct
from sqlalchemy import Connection

from tenure.app.cases import case_sets, listing
from tenure.app.cases.drafting import Drafted, Drafting, DraftRequest
from tenure.app.cases.listing import ListedCase
from tenure.app.context import Context
from tenure.core.cases.case import Case
from tenure.core.cases.drafts import Draft
from tenure.core.errors import BadInput
from tenure.core.wording import counted
from tenure.store import agents, audit, case_drafts


class WaitingDraft(Struct, frozen=True):
    draft: Draft
    listed: ListedCase


class Review(Struct, frozen=True):
    """`model` is the one that can write drafts, if the agent's declaration names one."""

    agent: str
    model: str | None
    drafts: list[WaitingDraft]


async def draft(context: Context, agent: str, *, with_model: bool) -> str:
    """Adds to the drafts that wait, and says what came of it. What was paid for is never lost."""
    with context.store.reading() as db:
        seen = [each.case for each in case_drafts.of(db, agent)]
        waiting = [d.case for d in case_drafts.waiting(db, agent) if d.source != "skeleton"]
    request = DraftRequest(
        agent, model=with_model, fills_gaps=with_model, seen=seen, waiting=waiting
    )
    drafting = await asyncio.to_thread(Drafting, context, request)
    try:
        await drafting.ask_model()
    finally:
        done = drafting.result()
        new = _store(context, done)
    account = (f"{label}: {said}" if label else f"it {said}" for label, said in done.account)
    told = [*done.warnings, f"this made {counted(new, 'new draft')}", *account]
    return " ".join(f"{each[0].upper()}{each[1:].rstrip('.')}." for each in told)


def review(context: Context, agent: str) -> Review:
    with context.store.reading() as db:
        snapshot, waiting = agents.get(db, agent), case_drafts.waiting(db, agent)
    declared = snapshot.declaration
    drafts = [WaitingDraft(each, listing.checked(each.case, snapshot)) for each in waiting]
    return Review(agent, declared.model_name if declared.names_model else None, drafts)


def count(context: Context, agent: str) -> int:
    with context.store.reading() as db:
        return case_drafts.count_waiting(db, agent)


def show(context: Context, agent: str, draft_id: str) -> Draft:
    with context.store.reading() as db:
        return _get(db, agent, draft_id)


def keep(context: Context, agent: str, draft_id: str, edited: Case | None = None) -> None:
    """Keeping it twice is harmless. A draft that somebody has dealt with otherwise is refused."""
    with context.store.writing() as db:
        found = _get(db, agent, draft_id)
        earlier = case_drafts.mark(db, agent, draft_id, "kept")
        added = case_sets.put(db, context.actor, agent, [("the draft", edited or found.case)])
        if earlier is None:
            detail = {"case": found.case.name, "source": found.source, "kept_as": added.id}
            audit.record(db, context.actor, "draft.kept", agent, **detail)
        elif added.added:
            raise BadInput(f"that draft was {earlier} in the meantime, so nothing was added")


def drop(context: Context, agent: str, draft_id: str) -> None:
    """Its goal is not drafted again."""
    with context.store.writing() as db:
        found = _get(db, agent, draft_id)
        earlier = case_drafts.mark(db, agent, draft_id, "dropped")
        if earlier is None:
            audit.record(db, context.actor, "draft.dropped", agent, case=found.case.name)
        elif earlier == "kept":
            raise BadInput("that draft was kept in the meantime. Remove it from the cases")


def _get(db: Connection, agent: str, draft_id: str) -> Draft:
    if (found := case_drafts.find(db, agent, draft_id)) is None:
        raise BadInput(f"{agent} has no such draft")
    return found


def _store(context: Context, done: Drafted) -> int:
    """A skeleton only stands in for a gap, so those of gaps that have closed are taken away."""
    with context.store.writing() as db:
        waiting = case_drafts.waiting(db, done.agent)
        stale = (d.case.id for d in waiting if d.source == "skeleton" and d not in done.drafts)
        case_drafts.remove(db, done.agent, stale)
        new = len(case_drafts.add(db, done.agent, done.drafts))
        audit.record(db, context.actor, "cases.drafted", done.agent, drafts=new, model=done.model)
    return new
