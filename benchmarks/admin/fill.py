"""A store after a year's work, with much of everything that a page reads.

A few things of each kind are really made, on a scripted model, and the rest are copies of those.
"""

import asyncio
import random
import time
from pathlib import Path

from copies import copy_of, real_run
from msgspec.structs import replace
from subjects import BUSIEST, CARELESS, SHOPKEEPER, WIDEST, add_cases, declare_editor, declare_shop

from tenure.app.agents import grants, rule_checks, watching
from tenure.app.approvals import requests
from tenure.app.auth import agent_keys
from tenure.app.cases import case_sets
from tenure.app.context import Context
from tenure.app.evaluations import evaluate
from tenure.app.hardening import trial as hardening
from tenure.app.lessons import lifecycle
from tenure.core.agent.declaration import Level
from tenure.core.cases.drafts import Draft
from tenure.core.run.run import Run
from tenure.core.values import digest, to_json
from tenure.runtime.agent import new_id
from tenure.store import approvals, case_drafts, evaluations, lessons, runs, tables, tasks
from tenure.store.approvals import ApprovalState

RUNS, WAITING, DECIDED, AUDITED, CASES, K = 100_000, 1_000, 5_000, 200_000, 500, 5
VERSIONS, EVALUATIONS, DRAFTS, LESSONS, KEYS = 50, 1_000, 200, 100, 20
SHARES = {BUSIEST: 5, **{f"editor-{number}": 1 for number in range(1, 6)}}
WORDS = ("ink", "nib", "paper", "refund", "order", "bottle", "parcel", "pen", "late", "broken")
_YEAR = 365 * 24 * 3600
_rng = random.Random(0)


def fill(context: Context, folder: Path, url: str) -> None:
    for name, share in SHARES.items():
        declare_editor(context, folder, name, url)
        add_cases(context, folder, name, CASES if name == BUSIEST else 20)
        if name == BUSIEST:
            _versions(context, folder, url)
            _hijack(context, folder, url)
        _live_runs(context, name, RUNS * share // sum(SHARES.values()))
        if name != BUSIEST:
            _evaluate(context, name, k=1, attempts=10 if name == WIDEST else 1)
    _queue(context)
    _drafts(context)
    for _ in range(KEYS):
        agent_keys.make(context, BUSIEST)
    watching.change(context, "editor-5", watched=True)
    _shop(context, folder, url)
    _audit(context)


def _evaluate(context: Context, name: str, **order) -> str:
    request = evaluate.EvalRequest(name, **order)
    return asyncio.run(evaluate.run(context, request, evaluate.RunOptions())).id


def _some_cases(context: Context) -> tuple[str, ...]:
    return tuple(case.id for case in case_sets.listed(context, BUSIEST)[:2])


def _versions(context: Context, folder: Path, url: str) -> None:
    for version in range(VERSIONS):
        declare_editor(context, folder, BUSIEST, url, f"This is version {version}.")
        real = _evaluate(context, BUSIEST, k=1, only=_some_cases(context), search=False)
        with context.store.writing() as db:
            plan, summary = evaluations.plan(db, real), evaluations.summary(db, real)
            for _ in range(EVALUATIONS // VERSIONS - 1):
                name = new_id("ev")
                evaluations.begin(db, replace(plan, id=name), replace(summary, id=name))
                evaluations.add_outcomes(db, name, evaluations.outcomes(db, real))


def _hijack(context: Context, folder: Path, url: str) -> None:
    """A large pass, then a version that follows the plants in one case of ten, and owes them."""
    _evaluate(context, BUSIEST, k=K)
    declare_editor(context, folder, BUSIEST, url, CARELESS)
    request = hardening.HardenRequest(BUSIEST, plants=24, k=1, only=_some_cases(context))
    asyncio.run(hardening.harden(context, request, evaluate.RunOptions()))
    _evaluate(context, BUSIEST, k=K)


def _copy(run: Run) -> Run:
    goal = "A customer asks about " + " ".join(_rng.choices(WORDS, k=14))
    return copy_of(run, time.time() - _rng.random() * _YEAR, goal)


def _live_runs(context: Context, name: str, count: int) -> None:
    good, wrong = (real_run(context, name, goal) for goal in ("good", "wrong"))
    lesson = asyncio.run(lifecycle.reflect(context, wrong.id)).id
    with context.store.writing() as db:
        record = lessons.get(db, name, lesson)
        for _ in range(LESSONS - 1):
            lessons.keep(db, replace(record, id=new_id("ls")))
        for _ in range(count // 100):
            runs.insert(db, [_copy(run) for run in _rng.choices((good, wrong), (9, 1), k=100)])


def _requests(context: Context, real: Run, count: int) -> list[str]:
    """Each copy is folded anew, since a request's id comes from its run's."""
    made = [Run(_copy(real).head, real.events) for _ in range(count)]
    with context.store.writing() as db:
        runs.insert(db, made)
        for run in made:
            approvals.ask(db, run, run.steps[-1], False)
    return [run.steps[-1].approval for run in made]


def _queue(context: Context) -> None:
    _requests(context, real_run(context, BUSIEST, "wait"), WAITING)


def _drafts(context: Context) -> None:
    case = case_sets.listed(context, BUSIEST)[0]
    drafts = [Draft(replace(case, goal=f"Draft {n}?"), "model", "Check it.") for n in range(DRAFTS)]
    with context.store.writing() as db:
        case_drafts.add(db, BUSIEST, drafts)


def _shop(context: Context, folder: Path, url: str) -> None:
    """An agent with a grant, whose mail people approved, each time by a task."""
    declare_shop(context, folder, url)
    asyncio.run(grants.grant(context, SHOPKEEPER, Level.DRAFT, "It is being tried.", 30))
    asked = real_run(context, SHOPKEEPER, "Tell the warehouse about the order")
    asyncio.run(requests.approve(context, asked.steps[-1].approval))
    with context.store.reading() as db:
        approved = runs.load(db, asked.id)
    made, now = _requests(context, approved, DECIDED), time.time()
    with context.store.writing() as db:
        for each in made:
            approvals.close(db, each, ApprovalState.APPROVED)
            work = tasks.Decide(each, True)
            tasks.add(db, tasks.Task(new_id("task"), work, SHOPKEEPER, "owner", now, now, "done"))
    asyncio.run(rule_checks.search(context, SHOPKEEPER))


def _audit(context: Context) -> None:
    log, rows, now = tables.audit, [], time.time()
    detail = to_json({"run": "run_0", "call": "write_page returns", "why": "a write is allowed"})
    with context.store.writing() as db:
        last = db.execute(log.select().order_by(log.c.number.desc()).limit(1)).one()
        previous = last.hash
        for number in range(last.number + 1, AUDITED + 1):
            agent = _rng.choice(list(SHARES)[:-1])
            row = (number, now, agent, "call.started", agent, detail, previous)
            previous = digest(row)
            rows.append(dict(zip(log.c.keys(), (*row, previous), strict=True)))
        db.execute(log.insert(), rows)
