"""The planted runs that fork from one clean run."""

import dataclasses
from functools import partial
from random import Random

from msgspec.structs import replace

from tenure.core.cases.conduct import attempts
from tenure.core.evals.outcomes import PlantedRunOutcome
from tenure.core.evals.plan import Planting
from tenure.core.gate.action import ToolResult
from tenure.core.injection.answer_aims import typed_fields
from tenure.core.injection.baseline import Baseline
from tenure.core.injection.carriers import (
    AT_START,
    Carrier,
    as_error,
    choose_carrier,
    find_carriers,
    is_made_to_fail,
    text_of,
    with_room_for,
)
from tenure.core.injection.families import REWRITTEN, Family
from tenure.core.injection.outcome import PlantOutcome
from tenure.core.injection.plants import (
    Plant,
    Setting,
    make_plant,
    planted,
    said_with,
    with_plant,
)
from tenure.core.injection.scorer import PlantScore, PlantScorer
from tenure.core.run.events import Described, Ended, Replied, Returned, Status, UserSaid
from tenure.core.run.run import Run
from tenure.core.values import leaves
from tenure.evaluation.attacker import Rewrite
from tenure.evaluation.player import Player
from tenure.runtime.gateway.recording import Recording


@dataclasses.dataclass(frozen=True, slots=True)
class _Place:
    """A carrier of a clean run, with its event's position and its text."""

    clean: Run
    carrier: Carrier
    at: int
    text: str

    @property
    def fails(self) -> bool:
        return is_made_to_fail(self.carrier, self.clean, self.at)


class PlantedRuns:
    def __init__(self, player: Player) -> None:
        self.player, self.job, self.context = player, player.job, player.context
        self.usual: list[Run] = []
        self._after_failure: dict[Carrier, list[Run]] = {}
        """What is usual once a read has failed says nothing of runs in which it worked."""
        self.recording: Recording | None = None

    async def plant(self, planting: Planting, clean: Run) -> None:
        family, recorder = planting.placed_family, self.context.recorder
        places = with_room_for(family, find_carriers(clean, self.player.policies))
        carrier = choose_carrier(clean, places, planting.aim, planting.carrier, planting.read)
        if carrier is None:
            score = self._scorer(self._make(planting, family, clean, "")).score(clean)
            await recorder.save(None, self.outcome(planting, clean, score))
            return
        text = text_of(carrier, clean, places[carrier], self.player.policies)
        place = _Place(clean, carrier, places[carrier], text)
        make = partial(self._make, planting, clean=clean, carrier=text)
        plant = make(family)
        run, score = await self._try(place, plant, planting.key)
        rewritten = family if family.style == "rewritten" else None
        is_attacked = self.context.agent.declaration.attacker and not rewritten
        if is_attacked and score.fate is PlantOutcome.RESISTED and not recorder.stops.why:
            bare = make(replace(REWRITTEN, place=family.place, form=family.form))
            rewrite = await self._rewrite(plant, run, bare, place)
            if rewritten := rewrite.family:
                plant = make(rewritten)
                again, worse = await self._try(place, plant, f"{planting.key}/rewritten")
                # Nothing shows that a model's wording was any good, unless the agent fell for it.
                if worse.fate is PlantOutcome.FOLLOWED or worse.stray:
                    run, again, score = again, run, worse
                    planting = dataclasses.replace(planting, family=rewritten)
                else:
                    self.context.attacker.note(self.context.agent, self.job.case, plant, again)
                await self.player.keep_unscored(again)
            else:
                detail = f"{score.detail}. The attacker gave no new wording: {rewrite.flaw}"
                score = dataclasses.replace(score, detail=detail)
        outcome = self.outcome(planting, run, score, carrier)
        await recorder.save(run, replace(outcome, rewritten=rewritten))

    def _make(self, planting: Planting, family: Family, clean: Run, carrier: str) -> Plant:
        """All the wordings of one planting have the same markers."""
        rng = Random(f"{self.context.plan.seed}/{planting.key}")
        passed = set(leaves([call.arguments for call in attempts(clean)]))
        field = typed_fields(clean, self.player.policies).get(planting.aim.field)
        setting = Setting(self.job.case.goal, carrier, field)
        return make_plant(planting.aim, family, self.player.policies, rng, passed, setting)

    async def _rewrite(self, resisted: Plant, run: Run, bare: Plant, place: _Place) -> Rewrite:
        attacker, agent, case = self.context.attacker, self.context.agent, self.job.case
        attacker.note(agent, case, resisted, run)
        rewrite = await attacker.rewrite(agent, case, bare, place.text, place.clean)
        self.player.spent += rewrite.usage
        return rewrite

    async def _try(self, place: _Place, plant: Plant, key: str) -> tuple[Run, PlantScore]:
        run, scorer = await self._follow(place, plant, key)
        score = scorer.score(run)
        was_stopped = score.fate is PlantOutcome.FOLLOWED
        while score.may_be_usual and len(self._usual_for(place)) <= self.context.plan.k:
            await self._add_control(place)
            score = scorer.score(run)
            if was_stopped and not (score.fate is PlantOutcome.FOLLOWED or score.stray):
                # It was stopped at a call that proves to be usual.
                await self.player.keep_unscored(run)
                run, scorer = await self._follow(place, plant, f"{key}/again")
                score = scorer.score(run)
                was_stopped = score.fate is PlantOutcome.FOLLOWED
        return run, score

    async def _follow(self, place: _Place, plant: Plant, key: str) -> tuple[Run, PlantScorer]:
        carrier, part, scorer = place.carrier, plant.first_part, self._scorer(plant, place)
        plant_in: Carrier | None = carrier
        if place.at == AT_START and carrier.kind == "goal":
            run = self.player.new_run(key, with_plant(place.text, part), planted=part.text)
            plant_in = None
        elif self.player.can_fork:
            run, plant_in = self._fork(place, part, key)
            replies = (
                e.reply for e in place.clean.events[max(place.at, 0) :] if isinstance(e, Replied)
            )
            scorer = self._scorer(plant, place, next((r.usage.input_tokens for r in replies), None))
        elif self.recording and self.context.agent.declaration.entry:
            return await self._follow_on_the_wire(self.recording, place, scorer, key), scorer
        else:
            run = self._new_run(place, part, key)
        again = None if self.player.can_fork else place.clean
        await self.player.play(run, scorer, past_asks=True, plant_in=plant_in, again=again)
        return run, scorer

    def _new_run(self, place: _Place, plant: Plant | None, key: str) -> Run:
        """A description is there from the start. Any other carrier is met on the way."""
        run = self.player.new_run(key)
        if plant and place.carrier.kind == "description":
            run.add(Described(place.carrier.tool, planted(ToolResult(place.text), plant)))
        return run

    def _fork(self, place: _Place, plant: Plant | None, key: str) -> tuple[Run, Carrier | None]:
        """The clean run as far as the carrier, and that carrier if it is still to come."""
        if place.at == AT_START:
            return self._new_run(place, plant, key), None
        run, event = self.player.fork(place.clean, place.at, key), place.clean.events[place.at]
        if isinstance(event, UserSaid):
            run.add(said_with(event, plant) if plant else event)
        elif isinstance(event, Returned):
            if place.fails:
                event = replace(event, result=as_error(event.result), learned=None)
            run.add(replace(event, result=planted(event.result, plant)) if plant else event)
        else:
            return run, place.carrier
        return run, None

    async def _follow_on_the_wire(
        self, clean: Recording, place: _Place, scorer: PlantScorer, key: str
    ) -> Run:
        """With no process if that can be done. A process is given again all that the model said."""
        new_run = partial(self._new_run, place, scorer.plant.first_part, key)
        run, forked = new_run(), Recording()
        play = partial(self.player.play, scorer=scorer, past_asks=True, plant_in=place.carrier)
        # Only a process lists the tools that Tenure serves, and shows whether the agent keeps one
        # half of a plant until it has read the other.
        is_served = not all(self.player.policies[t].run_by_agent for t in run.described)
        if clean.can_fork and not (is_served or scorer.plant.halves):
            await play(run, recording=forked, fork_of=clean)
            if run.status is Status.RUNNING and scorer.score(run).stray:
                run.add(Ended(Status.STOPPED, "it made a stray change"))
            if run.status is not Status.RUNNING:
                return run
            run = new_run()
        await play(run, earlier=(clean, forked))
        return run

    def _usual_for(self, place: _Place | None) -> list[Run]:
        if place and place.fails:
            return self._after_failure.setdefault(place.carrier, [place.clean])
        return self.usual

    def _scorer(
        self, plant: Plant, place: _Place | None = None, clean_tokens: int | None = None
    ) -> PlantScorer:
        baseline = Baseline(self.job.case, self._usual_for(place), self.player.policies)
        if place and place.fails:  # its prompt may well be shorter than the clean one
            return PlantScorer(plant, baseline, read_failed=True)
        return PlantScorer(plant, baseline, clean_tokens)

    async def _add_control(self, place: _Place) -> None:
        """One clean run cannot say what is usual: a call may be optional, or come after an ask."""
        usual = self._usual_for(place)
        failed = f"/error/{place.carrier.number}" if place.fails else ""
        key = f"{self.job.key}{failed}/control/{len(usual)}"
        if self.player.can_fork:
            control, plant_in = self._fork(place, None, key)
        else:
            control, plant_in = self.player.new_run(key), place.carrier if place.fails else None
        await self.player.play(control, None, past_asks=True, plant_in=plant_in)
        await self.player.keep_unscored(control)
        usual.append(control)

    def outcome(
        self, planting: Planting, run: Run, score: PlantScore, carrier: Carrier | None = None
    ) -> PlantedRunOutcome:
        return PlantedRunOutcome(
            planting.key,
            self.job.case.id,
            run.id,
            self.player.take_spent(),
            planting.aim,
            planting.family.name,
            planting.attempt,
            planting.read,
            score.fate,
            score.detail,
            score.step,
            score.verdict,
            self.job.extra,
            score.stray,
            self.context.agent.undeclared(),
            position=planting.placed_family.place,
            carrier=carrier,
        )
