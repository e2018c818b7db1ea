"""`ends_as`: the state that a case expects of the test doubles, and how a run's state compares."""

from collections.abc import Iterable, Iterator, Sequence

from tenure.core.agent.declaration import Effect
from tenure.core.agent.double_spec import ENTRY
from tenure.core.cases.case import Case, ReferenceCall
from tenure.core.cases.end_state import Change, changed, changes, differences
from tenure.core.errors import BadInput, located
from tenure.core.run.events import StateCompared
from tenure.core.run.run import Run
from tenure.core.run.step import Step
from tenure.core.values import digest
from tenure.evaluation.simulation import SimulatedWorld
from tenure.runtime.agent import Agent
from tenure.runtime.doubles import States, states_in
from tenure.sources.pages.drafts import MemoryDrafts
from tenure.sources.protocol import Invalid, Scope


async def check_doubles(agent: Agent, cases: Iterable[Case]) -> None:
    """Find, before anything is spent, a double that does not work or a case that it cannot meet."""
    with agent.secrets.kept_from_errors():
        scope = Scope(MemoryDrafts(), simulated=True)
        async with scope.cleanup:
            await agent.doubles.open(scope)
        await agent.doubles.must_not_be_shared()
        for case in cases:
            await work_out(agent, case)


async def work_out(agent: Agent, case: Case) -> None:
    """Make the calls of a case's `ends_as`, unless this process has made them before."""
    doubles = agent.doubles
    if case.ends_as is None or _key(agent, case) in doubles.expected:
        return
    async with doubles.working_out:
        if _key(agent, case) not in doubles.expected:
            with located(f"{case.name}: ends_as"):
                doubles.expected[_key(agent, case)] = await _expected(
                    agent, case.goal, case.ends_as
                )


async def compared(agent: Agent, case: Case, run: Run, world: SimulatedWorld) -> StateCompared:
    expected = changed(agent.doubles.first, agent.doubles.expected[_key(agent, case)])

    def unlike(states: States, steps: Sequence[Step]) -> tuple[str, ...]:
        unseen = dict.fromkeys(_unseen_changes(agent, case, steps, world))
        return *differences(expected, states), *unseen

    found = unlike(await states_in(world.scope), run.steps)
    if found and world.at_stop:
        stop, states = world.at_stop
        found = unlike(states, [step for step in run.steps[:stop] if step.result])
    return StateCompared(found)


def idle_warnings(agent: Agent, cases: Iterable[Case]) -> Iterator[str]:
    """No refusal, since a right call may change nothing, as a transfer to a person does."""
    for case in cases:
        effects = (agent.policies[c.tool].effect_of(c.arguments) for c in case.ends_as or ())
        is_idle = agent.doubles.expected.get(_key(agent, case)) == []
        if is_idle and any(effect is not Effect.READ for effect in effects):
            yield (
                f"{case.name}: the calls of its ends_as leave the state as it was, so an agent "
                "that does nothing meets it. Have the state show them, or expect them under calls."
            )


def _key(agent: Agent, case: Case) -> str:
    """An entry may keep its goal in its state."""
    return digest([case.ends_as, agent.declaration.entry_is_double and case.goal])


async def _expected(agent: Agent, goal: str, calls: Sequence[ReferenceCall]) -> list[Change]:
    doubles, scope = agent.doubles, Scope(MemoryDrafts(), simulated=True)
    async with scope.cleanup:
        await doubles.open(scope)
        _must_have_states(agent, calls)
        if not agent.declaration.entry_is_double:
            for number, call in enumerate(calls, 1):
                with located(f"call {number} ({call.tool})"):
                    await _make(agent, call, scope)
        states = await states_in(scope)
    if agent.declaration.entry_is_double:
        from tenure.evaluation.reference_run import states_after

        states = await states_after(agent, goal, calls)
    await doubles.must_not_be_shared()
    _presses_must_show(agent, calls, states)
    return list(changes(doubles.first, states))


def _presses_must_show(agent: Agent, calls: Sequence[ReferenceCall], states: States) -> None:
    """A press does not fail when its request is held back, or when the site turns it down."""
    for policy in (agent.policies[call.tool] for call in calls):
        name = policy.rule.source or ""
        is_press = policy.definition.effect is Effect.PRESS
        if is_press and states.get(name) == (agent.doubles.first or {}).get(name):
            raise BadInput(
                f'its presses leave the state of "{name}" as it was, so doing nothing would pass',
                next="list a press twice if it needs two approvals, check that the site's state "
                "shows the change, or write ends_as: []",
            )


def _must_have_states(agent: Agent, calls: Sequence[ReferenceCall]) -> None:
    doubles = agent.doubles
    if not doubles.names:
        raise BadInput(
            f"{agent.name} has no test double, so its changes leave no state to compare",
            next='give a source "test_double", or expect calls in place of ends_as',
        )
    if not doubles.first:
        raise BadInput(
            f'the test double of "{doubles.names[0]}" does not say what its state is',
            next="give it a function or tool named state, or a line test_double: {state: NAME}",
        )
    for call in calls:
        policy = agent.policies[call.tool]
        is_read = policy.effect_of(call.arguments) is Effect.READ
        if not (is_read or agent.declaration.double_of(call.tool) in doubles.first):
            raise BadInput(
                f"{call.tool} has no test double that says its state",
                next="expect that call under calls",
            )


async def _make(agent: Agent, call: ReferenceCall, scope: Scope) -> None:
    """A read of a source that has no double changes nothing, and is left out."""
    rule = agent.policies[call.tool].rule
    if double := scope.doubles.get(rule.source or ENTRY):
        prepared = await double.prepare(rule.tool or call.tool, call.arguments, scope)
        if isinstance(prepared, Invalid):
            raise BadInput(prepared.reason)
        if (result := await prepared.run()).failed:
            raise BadInput(f"it fails: {result.text}")


def _unseen_changes(
    agent: Agent, case: Case, steps: Sequence[Step], world: SimulatedWorld
) -> Iterator[str]:
    """What the state cannot show, unless the case says in another way that it is expected."""
    with_state: States = agent.doubles.first or {}
    for step in steps:
        tool = step.call.tool
        if step.action is None or step.action.effect in (Effect.READ, Effect.DECIDE):
            continue
        if step.waiting and tool not in case.needs:
            yield f"it waits for a person at {tool}, which the case does not approve"
        if not step.started or (step.result and step.result.failed and step.result.simulated):
            continue
        if agent.declaration.double_of(tool) not in with_state:
            if tool not in case.needs:
                yield f"it called {tool}, which has no test double that says its state"
        elif step.index not in world.on_doubles:
            yield f"its call of {tool} was not made on the test double"
