"""Why an approval no longer held when its call came to be made."""

from collections.abc import Sequence

from msgspec import Struct

from tenure.core.gate.decide import is_same_question
from tenure.core.run.step import Step


class SpentApproval(Struct, frozen=True):
    """An approval on which nothing was done, because of what `changed` before the call was made."""

    approval: str | None
    by: str
    at: float
    note: str
    preview: str
    changed: str

    @property
    def told(self) -> str:
        return f"{self.by} approved this call, but nothing was done, because {self.changed}"


def spent_approvals(step: Step) -> list[SpentApproval]:
    """The oldest first."""
    return [
        SpentApproval(
            was.approval, said.by, said.at, said.note, was.preview, what_changed(was, now)
        )
        for was, now in zip(step.earlier, (*step.earlier[1:], step), strict=False)
        if (said := was.decision)
    ]


def what_changed(was: Step, now: Step, parts: Sequence[str] = ()) -> str:
    """`parts` names what differs between the two versions of the agent, if that is known."""
    found = []
    if was.snapshot != now.snapshot:
        found.append("the agent has changed" + (f" ({', '.join(parts)})" if parts else ""))
    if was.level is not now.level:
        found.append(f"the agent's level went from {was.level} to {now.level}")
    if now.action is None:
        found.append("the call can no longer be made")
    elif was.preview != now.preview:
        found.append("the page or text that it acts on has changed")
    elif was.action != now.action and not found:
        found.append("the agent, or what the call acts on, has changed")
    if found:
        return ", and ".join(found)
    if is_same_question(was.verdict, now.verdict):
        return "the approval was over 72 hours old"
    return "it is now refused" if now.refused else "there is a new reason to ask"
