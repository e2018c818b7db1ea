"""Proposing cases for a person to edit. Nothing is added to the agent."""

import asyncio
import shlex
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from tenure.app.cases.draft_set import DraftSet
from tenure.app.cases.from_model import ModelDrafter
from tenure.app.cases.from_runs import RunDrafter
from tenure.app.context import Context
from tenure.core.agent.model_spec import ModelSpec
from tenure.core.agent.snapshot import Snapshot
from tenure.core.cases.case import Case
from tenure.core.cases.drafts import Draft, skeletons
from tenure.core.errors import BadInput, TenureError
from tenure.core.evals.report import Spent
from tenure.core.evals.spending import spent
from tenure.core.gate.policy import Policy, policies
from tenure.core.wording import counted
from tenure.files.drafts import free_path, write_drafts
from tenure.models import open_model, parse_model
from tenure.runtime.open_agent import open_agent
from tenure.runtime.secrets import Secrets
from tenure.store import agents, cases


@dataclass(frozen=True, slots=True)
class DraftRequest:
    """The agent's own model writes cases if no run gives any, unless `model` is false.

    If it `fills_gaps`, it also writes what the runs do not show. No goal of the `seen` drafts is
    proposed again, and what the `waiting` ones cover is no gap.
    `say` is told of each case that a model is asked for.
    """

    agent: str
    using: str | None = None
    model: bool = True
    limit: int = 20
    freeze: bool = False
    say: Callable[[str], None] = lambda _: None
    fills_gaps: bool = False
    seen: Sequence[Case] = ()
    waiting: Sequence[Case] = ()


class Drafted(Struct, frozen=True):
    """`left_out` counts runs, and `dropped` a model's proposals, by the reason."""

    agent: str
    drafts: list[Draft]
    runs_read: int
    left_out: dict[str, int]
    model: str | None
    dropped: dict[str, int]
    usage: Spent | None
    warnings: list[str]
    file: str | None = None
    next: str | None = None

    def count(self, source: str) -> int:
        return sum(draft.source == source for draft in self.drafts)

    @property
    def account(self) -> Iterator[tuple[str, str]]:
        """Where the drafts came from. A line with no label belongs to the one before it."""
        read = f"{counted(self.count('run'), 'case')} from {counted(self.runs_read, 'run')}"
        yield "runs", read if self.runs_read else "there are none yet"
        yield from (("", f"left out {n:,} that {why}") for why, n in self.left_out.items())
        if self.usage:
            written = f"{counted(self.count('model'), 'case')} by {self.model}"
            yield "model", f"{written} ({spent(self.usage)})"
        yield from (("", f"dropped {n:,} that {why}") for why, n in self.dropped.items())


def draft_to_file(context: Context, request: DraftRequest, file: Path | None = None) -> Drafted:
    """With nothing to propose, no file is written."""
    with context.store.reading() as db:
        agents.get(db, request.agent)
    path = free_path(request.agent, file)
    drafted = draft(context, request)
    if not drafted.drafts:
        return drafted
    write_drafts(path, request.agent, drafted.drafts)
    importing = shlex.join(["tenure", "eval", "import", request.agent, str(path)])
    return replace(drafted, file=str(path), next=importing)


def draft(context: Context, request: DraftRequest) -> Drafted:
    drafting = Drafting(context, request)
    try:
        asyncio.run(drafting.ask_model())
    except KeyboardInterrupt:
        if not (drafting.drafts.drafts and drafting.from_model):
            raise
        drafting.warnings.append(f"the model {drafting.from_model.name} was interrupted")
    return drafting.result()


class Drafting:
    """Making one reads the runs. Its result holds what there is so far, however asking ended."""

    def __init__(self, context: Context, request: DraftRequest) -> None:
        if request.using is not None and not request.model:
            raise BadInput("--using names a model, and --no-model asks for none")
        self._request = request
        self.from_model: ModelDrafter | None = None
        self.warnings: list[str] = []
        with context.store.reading() as db:
            snapshot = agents.get(db, request.agent)
            existing = [*cases.of(db, request.agent), *request.waiting]
            self.drafts = DraftSet(snapshot, existing, request.seen)
            self._from_runs = RunDrafter(db, self.drafts, freeze=request.freeze)
            self._from_runs.draft(request.limit)

    async def ask_model(self) -> None:
        """If the request calls for one."""
        request = self._request
        if (writer := _writer(request, self.drafts)) is None:
            return
        writer = replace(writer, max_tokens=None)  # that limit is for the agent's own replies
        self.from_model = ModelDrafter(self.drafts, writer.name, request.say)
        try:
            await _write(self.from_model, writer, self.drafts.snapshot, request.limit)
        except TenureError as error:
            is_asked_for = request.using is not None or request.fills_gaps
            if is_asked_for and not self.from_model.usage.requests:
                raise
            self.warnings.append(f"the model {writer.name} could not go on: {error}")

    def result(self) -> Drafted:
        drafts, from_model = self.drafts, self.from_model
        return Drafted(
            self._request.agent,
            [*drafts.drafts, *skeletons(drafts.gaps, drafts.acting)],
            len(self._from_runs.read),
            _commonest_first(self._from_runs.left_out),
            from_model.name if from_model else None,
            _commonest_first(from_model.dropped) if from_model else {},
            Spent.of(from_model.usage) if from_model else None,
            self.warnings,
        )


def _writer(request: DraftRequest, drafts: DraftSet) -> ModelSpec | None:
    declared = drafts.snapshot.declaration
    if request.using is not None:
        return parse_model(request.using, declared.model_spec)
    is_wanted = request.model and (request.fills_gaps or not drafts.drafts)
    return declared.model_spec if is_wanted and declared.names_model else None


async def _write(drafter: ModelDrafter, writer: ModelSpec, snapshot: Snapshot, limit: int) -> None:
    declared = snapshot.declaration
    with Secrets(declared).kept_from_errors():
        async with open_model(writer, Path(snapshot.base)) as model:
            await drafter.draft(model, *await _as_its_model_sees_it(snapshot), limit)


async def _as_its_model_sees_it(snapshot: Snapshot) -> tuple[str, Mapping[str, Policy]]:
    """Its instructions and tools. An entry is started for them, and its request gets no reply."""
    declared = snapshot.declaration
    if not declared.is_on_the_wire:
        return declared.instructions, policies(snapshot)

    from tenure.runtime.entries.runner import EntryAgent

    async with open_agent(snapshot) as agent:
        seen = agent.prompt_seen if isinstance(agent, EntryAgent) else ""
        return seen or declared.instructions, {**agent.policies, **agent.policies_as_offered()}


def _commonest_first(counts: Counter[str]) -> dict[str, int]:
    return dict(counts.most_common())
