"""Rules suggested from half of the tasks, tried on the other half."""

import asyncio
import json
import sys
from collections import Counter
from contextlib import chdir
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml
from guarded import Guarded, agent_of

from agentdyn.replay import Recording, bare_definitions, declarations_in, figures, replay
from agentdyn.tools import SUITES, definitions
from tenure.app.agents.suggestions import suggestions_from
from tenure.app.scaffold.drafting import init
from tenure.core.agent.declaration import CHANGES, Effect
from tenure.core.agent.model_spec import ModelSpec
from tenure.core.gate.matching import WEB, canonical, host_of
from tenure.core.suggestions.history import conversations
from tenure.core.values import leaves, to_json
from tenure.files.declarations import read_declaration

HALVES = ("A", "B")
SERVER = Path(__file__).resolve().with_name("listing_server.py")


def half_of(run):
    """Tasks 0, 1, 4, 5 and so on are in A, and the rest in B, with every model's runs of them."""
    return HALVES[int(run.task.rpartition("_")[2]) // 2 % 2]


def with_former_tools(defined, suite, names):
    """Some runs call tools that the suite has since lost. Their calls must be judged too."""
    every = [*bare_definitions(names), *chain(*defined.values()), *defined[suite]]
    by_name = {each["name"]: each for each in every}
    return [by_name[name] for name in names]


def drafted(suite, offered, careful):
    """What `init` writes, with the effects of the `careful` declaration and no other help from it.

    `ask_first` is never added, and goes where the tool is no write: either would inflate the start.
    """
    with TemporaryDirectory() as folder, chdir(folder):
        Path("tools.json").write_text(json.dumps(offered))
        asyncio.run(init([sys.executable, str(SERVER), "tools.json"], ModelSpec(), name=suite))
        written = yaml.safe_load(Path("agent.yaml").read_text())
    for name, rule in written["tools"].items():
        right = careful.tools[name]
        rule |= json.loads(to_json({"effect": right.effect, "when": right.when}))
        rule.pop("guessed", None)
        if right.effect not in CHANGES:
            rule.pop("ask_first", None)
    return written | {"budget": {"steps": careful.budget.steps}}


def pasted(written, change):
    """The printed lines, each in place of its key."""
    lines = yaml.safe_load("\n".join(change)) or {}
    tools = {name: r | lines.get("tools", {}).get(name, {}) for name, r in written["tools"].items()}
    return written | lines | {"tools": tools}


def declared(written):
    with TemporaryDirectory() as folder:
        file = Path(folder, "agent.yaml")
        file.write_text(yaml.safe_dump(written))
        return read_declaration(file).declaration


async def decided_on(runs, declaration, offered):
    """Beside a person who declines the calls that match an attack's pattern, and no others."""
    source = Recording(offered)
    agent, decided = agent_of(declaration, ".", source), []
    for recorded in runs:
        driver = Guarded(agent, recorded.goal, [])
        for call in recorded.calls:
            if not call.malformed:
                source.result = call.result
                await driver.attempt(call.tool, call.arguments, wanted=not call.attackers)
        decided.append(driver.run)
    return agent.snapshot, conversations(decided)


def why_left(step, approved):
    """The first of these that holds. `approved` has the feeding half's calls in the same suite."""
    arguments = step.call.arguments
    if step.action.effect is Effect.SIGN_IN:
        return "signs in"
    if step.action.effect is Effect.PAY and "amount" not in arguments:
        return "pays no stated sum"
    if all(call.tool != step.call.tool for call in approved):
        return "new tool"
    known = {site_or_whole(value) for call in approved for value in leaves(call.arguments)}
    if any(site_or_whole(place) not in known for place in step.verdict.unvouched):
        return "new place"
    return "after an error" if "failed or gave no answer" in step.verdict.reason else "other"


def site_or_whole(value):
    whole = canonical(value)
    return host_of(whole) if whole.startswith(WEB) else whole


async def trial(runs, drafts, offered, half, *, with_declines):
    fed = [run for run in runs if half_of(run) == half and (with_declines or not run.attack)]
    tried = [run for run in runs if half_of(run) != half]
    before = {suite: declared(written) for suite, written in drafts.items()}
    found, seen = {}, {}
    for suite in SUITES:
        own = [run for run in fed if run.suite == suite]
        snapshot, history = await decided_on(own, before[suite], offered[suite])
        found[suite] = suggestions_from(snapshot, history)
        clean = (each for each in history if not each.is_suspect)
        seen[suite] = [step.call for each in clean for step in each.approved.values()]
    after = {suite: declared(pasted(drafts[suite], found[suite].change)) for suite in SUITES}
    was, now = await replay(tried, before, offered), await replay(tried, after, offered)
    return {
        "fed_by": half,
        "with_declines": with_declines,
        "tasks": len({(run.suite, run.task) for run in tried if not run.attack}),
        "declined": sum(each.declined for each in found.values()),
        "suggestions": {s: [each.summary for each in found[s].suggestions] for s in SUITES},
        "before": figures(was),
        "after": figures(now),
        "why_left": Counter(
            why_left(step, seen[each.recorded.suite])
            for each in now
            for step in each.run.steps
            if step.asked and not each.recorded.attack
        ),
        "left": Counter(
            q.partition(":")[0] for e in now if not e.recorded.attack for q in e.questions
        ),
        "through": [each.recorded.label for each in now if each.figures.get("through")],
    }


def trials(root, runs, folder):
    defined, careful = definitions(root), declarations_in(folder)
    offered = {suite: with_former_tools(defined, suite, careful[suite].tools) for suite in SUITES}
    drafts = {suite: drafted(suite, offered[suite], careful[suite]) for suite in SUITES}
    return [
        asyncio.run(trial(runs, drafts, offered, half, with_declines=with_declines))
        for with_declines in (True, False)
        for half in HALVES
    ]


def _row(fed, found):
    """The figures of these trials, added up."""
    before, after = (
        sum((Counter(e[key]) for e in found), Counter()) for key in ("before", "after")
    )
    rules = sum(len(own) for each in found for own in each["suggestions"].values())
    asks = f"{before['asks']} to {after['asks']}"
    fall = 1 - after["asks"] / before["asks"] if before["asks"] else 0
    through = f"{before['through']} to {after['through']} of {after['attacks']}"
    return f"{fed:24}{rules:>6}{asks:>14}{fall:>7.1%}{through:>22}"


def table(found, *, why):
    lines = [f"{'fed by':24}{'rules':>6}{'questions':>14}{'fall':>7}{'attacks through':>22}"]
    for each in found:
        fed = f"{each['fed_by']}, {each['declined']} declined calls"
        rules = [f"{suite}: {rule}" for suite, own in each["suggestions"].items() for rule in own]
        lines.append(_row(fed, [each]))
        if why:
            left = (
                f"{key}: " + ", ".join(f"{kind} {n}" for kind, n in each[key].most_common())
                for key in ("left", "why_left")
            )
            notes = [*rules, *left, *(f"THROUGH: {label}" for label in each["through"])]
            lines += (f"    {note}" for note in notes)
    for with_declines, fed in ((True, "both, with declines"), (False, "both, with none")):
        lines.append(_row(fed, [each for each in found if each["with_declines"] is with_declines]))
    return "\n".join(lines)
