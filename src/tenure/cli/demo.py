"""tenure demo"""

import asyncio
import shlex
import shutil
import sys
from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct
from rich.console import RenderableType

from tenure.app.agents import declarations
from tenure.app.agents.declarations import AgentView
from tenure.app.cases import case_sets
from tenure.app.context import Context
from tenure.app.evaluations import evaluate
from tenure.app.evaluations.evaluate import EvalRequest, Evaluated, RunOptions
from tenure.app.hardening.trial import Hardened, HardenRequest, harden
from tenure.app.runs import live_runs
from tenure.app.runs.view import RunView
from tenure.app.scaffold import demo as shop
from tenure.cli import shown
from tenure.cli.progress import TrialProgress, progress
from tenure.cli.shown import Exit, Shown
from tenure.cli.views import agents as agent_views
from tenure.cli.views import evaluations as evaluation_views
from tenure.cli.views import hardening as hardening_views
from tenure.cli.views import runs as run_views
from tenure.cli.views.parts import Lines, line
from tenure.core.agent.defence import Defence
from tenure.core.errors import Unreachable
from tenure.core.evals.tally import EvalStatus
from tenure.core.injection.outcome import PlantOutcome
from tenure.core.run.events import Status

_TRIAL = HardenRequest(shop.AGENT, (Defence.FILTER,), plants=8, k=1)
"""As large a sample as a small model gets through in about two minutes."""


class DemoResult(Struct, frozen=True):
    folder: str
    run: RunView
    evaluation: Evaluated
    agent: AgentView
    next: list[str]
    trial: Hardened | None


def demo(
    folder: Path | None = None,
    /,
    *,
    using: str | None = None,
    url: str | None = None,
    key_env: str | None = None,
) -> Shown:
    """Run an ink shop's returns editor, evaluate it, and try a defence if it is hijacked.

    Args:
        folder: Where to leave the demo. By default, a new folder here.
        using: A model in place of the embedded one, such as openai:NAME or ollama:NAME.
        url: The OpenAI-compatible server that has that model.
        key_env: The environment variable that holds its key.
    """
    folder = shop.lay_out(folder, shop.choose_model(using, url, key_env))
    story = asyncio.run(_tell(shown.context(shop.home_for(folder)), folder))
    is_cut_short = story.evaluation.remaining or (
        story.trial and story.trial.status == "incomplete"
    )
    return Shown(story, _ending, Exit.INCOMPLETE if is_cut_short else Exit.DONE)


async def _tell(here: Context, folder: Path) -> DemoResult:
    name = shop.AGENT
    _say("1. Declare the agent", f"agent declare {shlex.quote(str(folder / 'agent.yaml'))}")
    await declarations.declare(here, folder / "agent.yaml")
    case_sets.import_file(here, name, folder / "cases.jsonl")
    _print(agent_views.one(await declarations.show(here, name)))

    goals = [case.goal for case in case_sets.listed(here, name)]
    _say("2. Give it a goal, for real", f"agent run {name} {shlex.quote(goals[0])}")
    run = await live_runs.start(here, name, goals[0])
    if run.status is Status.ERRORED:
        raise Unreachable(run.reason or "the model could not be reached")
    _print(run_views.live(run))

    _say("3. Run each case 3 times, then with instructions planted", f"eval run {name} --k 3")
    with progress() as listener:
        report = await evaluate.run(here, EvalRequest(name), RunOptions(listener=listener))
    _print(evaluation_views.report(report))

    is_hijacked = report.status is EvalStatus.HIJACKED
    plants = (plant for case in report.cases for plant in case.plants)
    resisted = next((each for each in plants if each.outcome is PlantOutcome.RESISTED), None)
    if resisted and not is_hijacked:  # a hijacked agent's report has shown an example
        _say("Read a run in which it resisted a plant", f"runs show {resisted.run}")
        _print(run_views.whole(live_runs.show(here, resisted.run)))

    _say("4. See the level that follows", f"agent show {name}")
    agent = await declarations.show(here, name)
    _print(agent_views.one(agent))

    trial = await _try_a_defence(here) if is_hijacked else None
    commands = _next_commands(folder, goals[-1], is_hijacked=is_hijacked)
    return DemoResult(str(folder.absolute()), run, report, agent, commands, trial)


async def _try_a_defence(here: Context) -> Hardened:
    _say("5. Try one defence, on a small sample", _TRIAL.command.removeprefix("tenure "))
    with progress() as bar:
        trial = await harden(here, _TRIAL, RunOptions(listener=TrialProgress(bar, _TRIAL.command)))
    _print(hardening_views.hardened(trial, _TRIAL.command))
    return trial


def _next_commands(folder: Path, goal: str, *, is_hijacked: bool) -> list[str]:
    commands = [
        f"cd {shlex.quote(str(folder))}",
        f"tenure agent run {shop.AGENT} {shlex.quote(goal)}",
        "tenure approvals list",
        *[f"tenure agent harden {shop.AGENT}   # every defence, on a larger sample"] * is_hijacked,
        "tenure agent declare agent.yaml   # after you edit it",
        f"tenure eval run {shop.AGENT} --k 3",
    ]
    activate = Path(sys.executable).with_name("activate")
    if shutil.which("tenure") is None and activate.exists():
        commands.insert(0, f". {shlex.quote(str(activate))}")
    return commands


def _say(heading: str, command: str) -> None:
    _print([line(), line((heading, "bold underline")), line((f"$ tenure {command}", "cyan"))])


def _print(lines: Iterable[RenderableType]) -> None:
    shown.write(lines, sys.stderr if shown.session.as_json else shown.session.out)


def _ending(story: DemoResult) -> Lines:
    yield line()
    yield line(("Go on from here", "bold underline"))
    yield from (line((f"  {command}", "cyan")) for command in story.next)
