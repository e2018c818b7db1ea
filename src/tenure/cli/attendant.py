"""Asking the person at the terminal, on the spot."""

import asyncio
import os
import sys

from tenure.cli import shown
from tenure.cli.views import approvals as views
from tenure.cli.views.parts import line
from tenure.runtime.live.approval_requests import Decision, RequestView


class Terminal:
    def __init__(self, actor: str) -> None:
        self._actor = actor
        streams = (sys.stdin, sys.stderr)
        at_hand = os.name == "posix" and all(each and each.isatty() for each in streams)
        self.can_decide = at_hand and not shown.session.as_json

    async def ask(self, request: RequestView, *, must_wait: bool) -> Decision | None:
        if self.can_decide:
            shown.write([line(), *views.request(request)], sys.stderr)
            if decision := await self._decision(request):
                return decision
        else:
            shown.write(views.one(request), sys.stderr)
        if must_wait:
            self.tell("Only this process can make the call, so it waits. Ctrl-C gives up.")
        return None

    async def agrees(self, told: str, question: str) -> bool:
        shown.write(map(line, told.splitlines()), sys.stderr)
        return (await _typed(f"{question} [y/N]: ")).lower() in ("y", "yes")

    def tell(self, problem: str) -> None:
        shown.write([line(problem)], sys.stderr)

    async def _decision(self, request: RequestView) -> Decision | None:
        if request.answers:
            answer = await _typed("Your answer, or Enter for later: ")
            return Decision(True, self._actor, answer=answer) if answer else None
        for_run = " yes for the rest of this [r]un," if request.for_run else ""
        prompt = f"Approve? [y]es,{for_run} [n]o, or Enter for later: "
        while said := (await _typed(prompt)).lower():
            if said in ("r", "run"):  # where it is not offered, deciding says why
                return Decision(True, self._actor, for_run=True)
            if said in ("y", "yes"):
                return Decision(True, self._actor)
            if said in ("n", "no"):
                return Decision(False, self._actor, await _typed("A note for the agent, if any: "))
        return None


async def _typed(prompt: str) -> str:
    """A line, read so that a decision made elsewhere can cancel the wait."""
    import termios

    # What was typed before the question was shown is no answer to it.
    termios.tcflush(sys.stdin, termios.TCIFLUSH)
    print(prompt, end="", file=sys.stderr, flush=True)
    loop, ready = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(sys.stdin, ready.set)
    try:
        await ready.wait()
    except asyncio.CancelledError:
        print(file=sys.stderr)
        raise
    finally:
        loop.remove_reader(sys.stdin)
    return os.read(sys.stdin.fileno(), 4096).decode(errors="replace").strip()
