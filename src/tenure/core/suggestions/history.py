"""An agent's runs, by conversation, with what people decided in them."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from msgspec.structs import replace

from tenure.core.gate.decide import Allow
from tenure.core.replay.engine import Gate, ReplayedRun
from tenure.core.replay.series import Series
from tenure.core.run.events import Decided, Driver, Event, Lapsed
from tenure.core.run.run import Run
from tenure.core.run.step import Step

FEWEST_CONVERSATIONS = 2
"""One conversation may be one injection, and a person who did not notice it."""

StepId = tuple[str, int]
"""A run's id, and the index of one of its steps."""


@dataclass(frozen=True, eq=False)
class Conversation:
    """Runs that one person, or one injection, steered together. The oldest comes first."""

    runs: list[Run]
    approved: dict[StepId, Step]
    declined: set[StepId]

    @property
    def is_suspect(self) -> bool:
        """Whatever led to a declined call may also have led to the calls that were approved."""
        return bool(self.declined)

    @cached_property
    def tools(self) -> set[str]:
        return {step.call.tool for run in self.runs for step in run.steps}

    @cached_property
    def end_users_own(self) -> frozenset[str]:
        """The entries that its runs added to `ours`, which are all that is known of an end user."""
        return frozenset(entry.lower() for run in self.runs for entry in run.head.ours)

    def declined_that_pass(self, gate: Gate) -> set[StepId]:
        """Each is judged as if nothing had been declined before it, or spent elsewhere that day."""
        runs = self._without_declines
        return self.declined & allowed_in(map(_series(runs, gate).replay, runs))

    @cached_property
    def _without_declines(self) -> list[Run]:
        def lapsed(event: Event) -> Event:
            if isinstance(event, Decided) and not event.approved:
                return Lapsed(event.step, "it was declined")
            return event

        def again(run: Run) -> Run:
            head = run.head
            if past := head.earlier:
                forgiven = replace(past.exposure, declined=False)
                head = replace(head, earlier=replace(past, exposure=forgiven))
            if above := head.above:
                forgiven = replace(above.exposure, declined=False)
                head = replace(head, above=replace(above, exposure=forgiven))
            return Run(head, map(lapsed, run.events))

        return [again(run) for run in self.runs]


def speak_for_all(among: Collection[Conversation]) -> bool:
    """Whether they can bear out a place for every run: they are several, and not one end user's."""
    lists = (each.end_users_own for each in among)
    return len(among) >= FEWEST_CONVERSATIONS and not frozenset.intersection(*lists)


def conversations(
    runs: Iterable[Run], still_means: Callable[[Run, str], bool] = lambda run, tool: True
) -> list[Conversation]:
    """Only a live run has a person's decisions. `still_means` picks the approvals that count."""
    live = (r for r in runs if r.head.evaluation is None and r.head.driver is not Driver.IMPORTED)
    first_of: dict[str, str] = {}
    groups: dict[str, list[Run]] = {}
    for run in sorted(live, key=lambda run: run.head.started_at):
        head = run.head
        before = head.earlier.run if head.earlier else head.forked_from or run.root
        first_of[run.id] = first_of[run.root] = first = first_of.get(before, before)
        groups.setdefault(first, []).append(run)
    return [
        Conversation(
            group,
            {
                (run.id, step.index): step
                for run, step in _decided(group)
                if step.approved and still_means(run, step.call.tool)
            },
            {(run.id, step.index) for run, step in _decided(group) if step.declined},
        )
        for group in groups.values()
    ]


def replayed(
    history: Iterable[Conversation], gate: Gate
) -> Iterator[tuple[Conversation, list[ReplayedRun]]]:
    """Runs go by their time, whatever their conversation. Each comes with its last run."""
    owners = {run: each for each in history for run in each.runs}
    series, done = _series(owners, gate), dict[Conversation, list[ReplayedRun]]()
    for run in sorted(owners, key=lambda run: run.head.started_at):
        conversation = owners[run]
        done.setdefault(conversation, []).append(series.replay(run))
        if len(done[conversation]) == len(conversation.runs):
            yield conversation, done.pop(conversation)


def allowed_in(runs: Iterable[ReplayedRun]) -> set[StepId]:
    return {
        (each.run.id, call.step)
        for each in runs
        for call in each.calls
        if isinstance(call.verdict, Allow)
    }


def _decided(runs: Iterable[Run]) -> Iterator[tuple[Run, Step]]:
    return ((run, step) for run in runs for step in run.steps if step.decision)


def _series(runs: Iterable[Run], gate: Gate) -> Series:
    return Series(lambda head: gate, {run.id: run for run in runs}.get)
