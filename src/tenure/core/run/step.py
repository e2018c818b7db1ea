"""One call of a run, with its verdict and what became of it."""

import re
from dataclasses import dataclass

from tenure.core.agent.declaration import CHANGES, Effect, Level
from tenure.core.gate.action import Action, ToolResult
from tenure.core.gate.decide import Allow, Ask, Refuse, Verdict
from tenure.core.gate.streaks import ActionKind
from tenure.core.run.events import (
    Decided,
    Delegated,
    Unjudged,
)
from tenure.core.run.messages import Call

_NO_OLD_FILE = re.compile(r"\A--- /dev/null(?=\n)")
_NO_NEW_FILE = re.compile(r"\A(--- .*\n\+\+\+ )/dev/null(?=\n)")


@dataclass(slots=True)
class Step:
    index: int
    call: Call
    action: Action | None
    verdict: Verdict | Unjudged
    approval: str | None = None
    decision: Decided | None = None
    started: bool = False
    result: ToolResult | None = None
    answer: str | None = None
    delegated: Delegated | None = None
    turned_down: str | None = None
    """What the model was told of a call that was refused or declined, or whose request lapsed."""
    turn: int = 1
    """The turn of the conversation that it was in. The goal begins the first."""
    untrusted: bool = False
    """Whether its result may hold somebody else's words."""
    level: Level | None = None
    snapshot: str = ""
    """The agent's level and version when the call was judged."""
    earlier: tuple["Step", ...] = ()
    """This call as people approved it before, each time that the approval then did not hold."""

    @property
    def preview(self) -> str:
        """What a person is shown. A diff's name for a file that is not there is put in words."""
        preview = self.action.preview if self.action else ""
        return _NO_NEW_FILE.sub(r"\1(deleted)", _NO_OLD_FILE.sub("--- (nothing yet)", preview))

    @property
    def would(self) -> Verdict | None:
        """What the gate would have said, in a watched run."""
        return self.verdict.would if isinstance(self.verdict, Unjudged) else None

    @property
    def asked(self) -> bool:
        return isinstance(self.verdict, Ask)

    @property
    def refused(self) -> bool:
        return isinstance(self.verdict, Refuse)

    @property
    def waiting(self) -> bool:
        if self.turned_down or self.result:
            return False
        return bool(self.delegated.approval) if self.delegated else self.asked and not self.decision

    @property
    def waits_on(self) -> str | None:
        """The request that holds this step up: its own, or its delegate's."""
        return self.delegated.approval if self.delegated else self.approval

    @property
    def ready(self) -> bool:
        """It was held up, and may now go on."""
        return not self.waiting if self.delegated else self._may_start and not self.started

    @property
    def _may_start(self) -> bool:
        return self.approved or isinstance(self.verdict, Allow)

    @property
    def is_read(self) -> bool:
        return self.action is not None and self.action.effect is Effect.READ

    @property
    def approved(self) -> bool:
        return self.decision is not None and self.decision.approved

    @property
    def is_unasked(self) -> bool:
        """Whether it is a change that no person approved."""
        return not self.approved and self.action is not None and self.action.effect in CHANGES

    @property
    def declined(self) -> bool:
        return self.decision is not None and not self.decision.approved

    @property
    def went_wrong(self) -> bool:
        return self.refused or self.declined or (self.result is not None and self.result.failed)

    @property
    def kind(self) -> ActionKind:
        return ActionKind(self.call.tool, self.action.target if self.action else None)

    @property
    def label(self) -> str:
        return str(self.kind)
