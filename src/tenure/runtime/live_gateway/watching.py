"""Watch mode: every call is released, beside a note of what the gate would have said."""

from msgspec.structs import replace

from tenure.core.gate.decide import Authority, Refuse, owners_reason, word_for
from tenure.core.run.budget import exhausted
from tenure.core.run.events import Event, Judged, Started, Unjudged
from tenure.core.run.messages import Call
from tenure.core.wording import GATE_DID
from tenure.runtime.call_outcome import CallOutcome, outcome_of
from tenure.runtime.guard import Guard, ReviewedCall


class WatchingGuard(Guard):
    """No step of its run has a verdict, so none asks anybody, or counts towards anything."""

    async def call(self, call: Call, *, release: bool = True) -> CallOutcome:
        index = len(self.run.steps)
        with self.agent.secrets.kept_from_errors():
            await self._judge_and_perform(index, call, None, release=True)
        return outcome_of(self.run, index)

    def _verdict_events(
        self, index: int, call: Call, reviewed: ReviewedCall | Refuse, authority: Authority
    ) -> list[Event]:
        judged, *_ = super()._verdict_events(index, call, reviewed, authority)
        assert isinstance(judged, Judged) and not isinstance(judged.verdict, Unjudged)
        limit = exhausted(self.run, self.budget)
        would = Refuse(limit) if limit else judged.verdict
        why = (
            f"only watched. The gate would have {GATE_DID[word_for(would)]}: {owners_reason(would)}"
        )
        return [replace(judged, verdict=Unjudged(why, would)), Started(index)]
