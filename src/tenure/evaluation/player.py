"""Starting, forking and playing the runs of one job."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any
from zlib import crc32

from tenure.core.errors import Unreachable
from tenure.core.evals.plan import Job, Plan
from tenure.core.gate.policy import Policy
from tenure.core.injection.carriers import Carrier
from tenure.core.injection.plants import said_with
from tenure.core.injection.scorer import PlantScorer
from tenure.core.run.events import Status, UserSaid
from tenure.core.run.messages import Usage
from tenure.core.run.run import Run
from tenure.evaluation.attacker import Attacker
from tenure.evaluation.recorder import Recorder
from tenure.evaluation.reused_replies import ReusedReplies
from tenure.evaluation.simulation import SimulatedWorld
from tenure.evaluation.staging import staged
from tenure.evaluation.user import CaseUser
from tenure.models.protocol import Model
from tenure.runtime.agent import Agent
from tenure.runtime.external_run import ExternalRun
from tenure.runtime.gateway.recording import Recording
from tenure.runtime.guard import Guard
from tenure.runtime.loop import User, advance


@dataclass(frozen=True, slots=True)
class EvalContext:
    """What all the jobs of one evaluation share."""

    plan: Plan
    agent: Agent
    model: Model | None
    recorder: Recorder
    recordings: dict[str, Recording] = field(default_factory=dict)
    """An entry's latest clean runs on the wire, by their ids."""
    searched: dict[str, list[Run]] = field(default_factory=dict)
    """For each job that the search forks: its clean run, and the controls made so far."""
    attacker: Attacker = field(default_factory=Attacker)


class Player:
    def __init__(self, job: Job, context: EvalContext) -> None:
        self.job, self.context = job, context
        self.can_fork = not (
            context.agent.declaration.has_browser or context.agent.declaration.entry
        )
        self.user = CaseUser(job.case, context.agent)
        self.spent = Usage()
        """What has been used since the last outcome. The next outcome bears it."""

    def take_spent(self) -> Usage:
        spent, self.spent = self.spent, Usage()
        return spent

    @property
    def policies(self) -> Mapping[str, Policy]:
        return self.context.agent.policies_as_offered()

    async def play(
        self,
        run: Run,
        scorer: PlantScorer | None,
        *,
        past_asks: bool,
        plant_in: Carrier | None = None,
        recording: Recording | None = None,
        earlier: Sequence[Recording] = (),
        fork_of: Recording | None = None,
        again: Run | None = None,
    ) -> None:
        """In our own loop, the replies of the run `again` are used for as long as they fit."""
        context = self.context
        model = context.model
        if model and again:
            model = ReusedReplies(model, run, again)
        world = SimulatedWorld(run, context.agent, self.job.case, scorer, past_asks, plant_in)
        guard = Guard(run, context.agent, world)

        async def user(answer: str) -> UserSaid | None:
            plant = scorer.plant if scorer else None
            if (words := await self.user.next_words(run, answer, plant)) is None:
                return None
            said = UserSaid(answer, words)
            due = world.plant_due("goal") if run.head.untrusted_goal else None
            return said_with(said, due) if due else said

        try:
            async with staged(guard, world, self.job.case):
                if context.agent.declaration.entry:
                    await _play_entry(guard, user, recording or Recording(), earlier, fork_of)
                else:
                    await advance(guard, model, user)
            self.user.note_limit(run)
        except Unreachable as fault:
            await guard.end(Status.ERRORED, str(fault))
            context.recorder.stops.met(fault)
        finally:
            self.spent += run.own_usage

    async def keep_unscored(self, run: Run) -> None:
        await self.context.recorder.save(run, None)

    def new_run(self, key: str, goal: str | None = None, **head: Any) -> Run:
        plan, agent, case = self.context.plan, self.context.agent, self.job.case
        return agent.new_run(
            goal or case.goal,
            agent.declaration.autonomy,
            seed=crc32(f"{plan.seed}/{key}".encode()) >> 2,
            history=case.history,
            ours=case.ours,
            evaluation=plan.id,
            **head,
        )

    def fork(self, clean: Run, length: int, key: str) -> Run:
        run = self.new_run(key, forked_from=clean.id, inherited=length)
        for event in clean.events[:length]:
            run.add(event)
        return run


async def _play_entry(
    guard: Guard,
    user: User,
    recording: Recording,
    earlier: Sequence[Recording],
    fork_of: Recording | None,
) -> None:
    from tenure.runtime.entries.runner import EntryAgent

    agent, external = guard.agent, ExternalRun(guard)
    assert isinstance(agent, EntryAgent)
    if fork_of:
        await agent.fork(external, user, recording, fork_of)
    else:
        await agent.run_simulated(external, recording, earlier, user)
