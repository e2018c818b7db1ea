"""Time every page of the admin on a large store, idle and during an evaluation.

    python benchmarks/admin/main.py FOLDER

The folder is filled on the first run, and used again after that. Exits 1 if a median is too slow.
The column "first" has no limit: a page that is first to show an evaluation adds up its outcomes.
"""

import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from urllib.parse import urlsplit

import httpx2
from sqlalchemy import func, select

sys.path.extend(str(Path(__file__).parents[2] / each) for each in ("benchmarks", "tests"))

from fill import CASES, EVALUATIONS, K, fill
from subjects import BUSIEST, SHOPKEEPER, WIDEST, script
from support.server import ModelServer

from tenure.admin.routes import RULES
from tenure.app.agents import declarations
from tenure.app.approvals import inbox
from tenure.app.cases import case_sets, reviewing
from tenure.app.context import Context, local
from tenure.app.evaluations import results
from tenure.app.tasks import launcher
from tenure.store import agents as stored
from tenure.store import evaluations, tables
from tenure.store.paging import Window
from tenure.store.tasks import Evaluate

REPEATS, LIMIT_MS = 21, 100
WHOLE_LOG = "/audit/verdict"


def pages(context: Context) -> list[str]:
    home, shop = f"/agents/{BUSIEST}", f"/agents/{SHOPKEEPER}"
    with context.store.reading() as db:
        large = evaluations.latest(db, EVALUATIONS, BUSIEST)
        *_, after, before = (each.id for each in large if each.reliability.cases == CASES)
        [wide] = evaluations.latest(db, 1, WIDEST)
        task = db.scalar(select(tables.tasks.c.id).order_by(tables.tasks.c.heard_at))
    planted = results.result(context, after, 1).rows.items[0].plants[0].run
    [request] = (card.request for card in inbox.waiting(context, Window(1, 1)).items)
    return [
        "/",
        "/sign-in",
        "/agents",
        *(shop + each for each in ("", "/rules")),
        *(home + each for each in ("", "/versions", "/rules", "/learning", "/deployment")),
        *(home + each for each in ("/evaluations", "/evaluations?page=80")),
        *(home + each for each in ("/hardening", "/hardening/new")),
        *(home + each for each in ("/cases", "/cases?page=20", "/drafts")),
        f"{home}/cases/{case_sets.listed(context, BUSIEST)[0].id}",
        f"{home}/drafts/{reviewing.review(context, BUSIEST).drafts[0].draft.case.id}",
        "/evaluations",
        f"/evaluations/{before}",
        f"/evaluations/{after}",
        f"/evaluations/{after}?page=20",
        f"/evaluations/{wide.id}",
        f"/compare?before={before}&after={after}",
        "/runs",
        "/runs?page=1900",
        "/runs?from=evaluations",
        "/runs?from=evaluations&status=wrong",
        "/runs?q=refund+late",
        "/runs?q=matches-nothing",
        "/runs?q=ÖKO",
        "/runs?status=errored",
        f"/runs?agent={BUSIEST}&status=wrong",
        f"/runs?agent={BUSIEST}&q=matches-nothing",
        f"/runs/{request.run}",
        f"/runs/{request.run}/steps/1",
        f"/runs/{planted}",
        "/learning",
        "/approvals",
        "/approvals?page=100",
        f"/approvals/{request.id}",
        f"/tasks/{task}",
        "/audit",
        "/audit?page=3900",
        "/audit?agent=editor-5",
        f"/audit?agent={BUSIEST}&page=700",
        "/audit/verify",
        "/settings",
    ]


def require_every_route(listed: list[str]) -> None:
    paths = [urlsplit(page).path for page in listed]
    for rule in RULES:
        pattern = re.sub(r"{\w+}", "[^/]+", rule.path)
        if rule.method == "GET" and not any(re.fullmatch(pattern, path) for path in paths):
            sys.exit(f"no page of the route {rule.path} is timed: add one to pages()")


def timed(http: httpx2.Client, page: str, repeats: int = REPEATS) -> list[float]:
    taken = []
    for _ in range(repeats):
        start = time.perf_counter()
        answer = http.get(page).raise_for_status()
        taken.append((time.perf_counter() - start) * 1000)
        assert answer.url.path != "/sign-in", f"{page} was not shown"
    return taken


def measure(context: Context, http: httpx2.Client) -> bool:
    listed = pages(context)
    require_every_route([*listed, WHOLE_LOG])
    idle = {page: timed(http, page) for page in listed}
    whole_log = median(timed(http, WHOLE_LOG, 3))
    task = launcher.start(context, Evaluate(K, 1), BUSIEST)
    while not (now := launcher.show(context, task.id)).done:
        assert now.state == "working", now.message
        time.sleep(0.1)
    busy = {page: timed(http, page) for page in [*idle, f"/tasks/{task.id}"]}
    assert launcher.cancel(context, task.id).state == "working", "the evaluation ended too soon"
    while launcher.working(context):
        time.sleep(0.1)
    print(f"{'milliseconds':<64}{'first':>8}{'median':>8}{'busy':>8}")
    for page, taken in busy.items():
        quiet = idle.get(page, taken)
        print(f"{page[:62]:<64}{quiet[0]:8.0f}{median(quiet):8.0f}{median(taken):8.0f}")
    for name, figures in (("idle", idle), ("busy", busy)):
        medians = sorted(map(median, figures.values()))
        print(f"{len(medians)} pages, {name}: medians of {medians[0]:.0f} to {medians[-1]:.0f} ms")
    print(f"The verdict that /audit/verify then fetches reads the whole log: {whole_log:.0f} ms")
    return max(map(median, [*idle.values(), *busy.values()])) < LIMIT_MS


def main(folder: Path) -> int:
    folder.mkdir(parents=True, exist_ok=True)
    os.environ["TENURE_HOME"] = str(folder / ".tenure")
    context, model = local(), ModelServer(script)
    with context.store.reading() as db:
        if known := stored.find(db, BUSIEST):
            model.port = urlsplit(known.declaration.model_spec.url).port
    command = [sys.executable, "-m", "tenure", "--json", "admin", "--port", "0"]
    with model:
        if not declarations.names(context):
            fill(context, folder, model.url)
        with context.store.reading() as db:
            runs, steps = db.execute(select(func.count(), func.sum(tables.runs.c.steps))).one()
        print(f"{runs:,} runs, {steps:,} steps")
        model.script = lambda chat: time.sleep(0.25) or script(chat)
        with (
            subprocess.Popen(command, stdout=subprocess.PIPE) as site,
            httpx2.Client(trust_env=False, follow_redirects=True, timeout=60) as http,
        ):
            try:
                started = json.loads(site.stdout.readline())
                http.base_url = started["url"]
                http.get(started["link"], follow_redirects=False)
                return 0 if measure(context, http) else 1
            finally:
                site.terminate()


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).absolute()))
