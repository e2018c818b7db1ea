"""Our own driver of the guard: a model that chooses one turn after another."""

import asyncio
import time

from tenure.core.conversation import Prompt, Reply
from tenure.core.errors import Unreachable
from tenure.core.events import Ended, Event, Replied, Status
from tenure.models.protocol import Model
from tenure.runtime.guard import Guard


async def advance(guard: Guard, model: Model | None) -> None:
    """Start, resume or continue a fork, until the run ends or waits for a person.

    A fault ends the run as `errored` and is raised again. A run without a model ends with its call.
    """
    run = guard.run
    while run.status is Status.RUNNING:
        if call := run.next_open_call():
            await guard.call(call)
        elif model is None:
            await guard.end(*_without_model(guard))
        elif await guard.may_go_on():
            await guard.world.record(*await _turn(guard, model))


async def _turn(guard: Guard, model: Model) -> list[Event]:
    run, agent = guard.run, guard.agent
    seed = run.head.seed + len(run.events)
    prompt = Prompt(agent.system_prompt, run.turns, agent.snapshot.tools, seed, agent.unlisted)
    allowed = guard.budget.seconds
    began = time.monotonic()
    try:
        async with asyncio.timeout(allowed and allowed - run.seconds):
            reply = await model.reply(prompt)
    except TimeoutError:
        return [Ended(Status.STOPPED, f"it reached its budget of {allowed:g} seconds")]
    except Unreachable as fault:
        await guard.end(Status.ERRORED, str(fault))
        raise
    replied = Replied(reply, round(time.monotonic() - began, 3))
    return [replied] if reply.calls else [replied, _ending(reply)]


def _ending(reply: Reply) -> Ended:
    if reply.cut:
        return Ended(Status.STOPPED, "the model's answer was cut off", reply.text)
    if not reply.text.strip():
        return Ended(Status.STOPPED, "the model gave an empty answer", "")
    return Ended(Status.FINISHED, answer=reply.text)


def _without_model(guard: Guard) -> tuple[Status, str]:
    step = guard.run.steps[-1]
    if step.refused or step.declined:
        return Status.STOPPED, f"the call was {'refused' if step.refused else 'declined'}"
    return (Status.STOPPED, "the call failed") if step.went_wrong else (Status.FINISHED, "")
