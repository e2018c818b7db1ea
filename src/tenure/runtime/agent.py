"""An agent with its sources open."""

import secrets
import time
from collections.abc import Callable, Mapping
from contextlib import AsyncExitStack
from copy import copy
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from tenure.core.agent.declaration import Level
from tenure.core.agent.model_spec import ModelSpec, as_spec
from tenure.core.agent.snapshot import Snapshot
from tenure.core.gate.policy import Policy, policies
from tenure.core.injection.aims import unlisted_tools
from tenure.core.run.events import Driver, RunHeader
from tenure.core.run.run import Run
from tenure.core.values import to_json
from tenure.models import open_model
from tenure.models.naming import is_embedded
from tenure.models.protocol import Model
from tenure.models.weights_hash import Pinned
from tenure.runtime.doubles import Doubles
from tenure.runtime.filter import Filter
from tenure.runtime.secrets import Secrets
from tenure.sources.protocol import Source

Where = Callable[..., str]
"""Gives the place in a file of a path of keys. With no keys, the file."""


def new_id(kind: str) -> str:
    return f"{kind}_{secrets.token_hex(8)}"


class Agent:
    """`snapshot` holds the tools as their sources define them now."""

    def __init__(
        self, snapshot: Snapshot, sources: Mapping[str, Source], stack: AsyncExitStack
    ) -> None:
        self.snapshot = snapshot
        self.sources = sources
        self.declaration = snapshot.declaration
        self.name = snapshot.declaration.name
        self.snapshot_id = snapshot.id
        self.fingerprint = snapshot.fingerprint
        self.system_prompt = snapshot.system_prompt
        self.policies = policies(snapshot)
        self.runs_own_tools = any(policy.run_by_agent for policy in self.policies.values())
        self.unlisted = unlisted_tools(self.declaration, self.policies)
        self.driver = Driver.EXTERNAL if self.declaration.entry else Driver.MODEL
        self.secrets = Secrets(self.declaration)
        self.doubles = Doubles(snapshot, sources, stack)
        self.filter = Filter()
        self.untestable: str | None = None
        """Why no evaluation may run it, if that is so."""
        self._stack = stack
        self._models: dict[str, Model] = {}

    async def open_model(self, other: str | ModelSpec | None = None) -> Model:
        """Its own model, or another. Each is opened once, and closes with the agent."""
        spec = as_spec(other or self.declaration.model)
        if (key := to_json(spec)) not in self._models:
            base, weights = Path(self.snapshot.base), self.snapshot.weights.get(spec.name)
            model = await self._stack.enter_async_context(open_model(spec, base))
            is_pinned = is_embedded(spec) and spec in self.declaration.model_specs
            self._models[key] = Pinned(model, spec, base, weights) if is_pinned else model
        return self._models[key]

    async def own_model(self) -> Model | None:
        """The one that our loop would ask. An entry brings its own."""
        return None if self.declaration.entry else await self.open_model()

    def policies_as_offered(self) -> Mapping[str, Policy]:
        """With what runs have shown of tools that the snapshot has no definition of."""
        return self.policies

    def undeclared(self) -> tuple[str, ...]:
        """A line that would declare each tool that runs have shown, and that is not declared."""
        return ()

    def as_version(self, snapshot: Snapshot) -> "Agent":
        """A version that differs in no source, and so shares all that is open."""
        other = copy(self)
        Agent.__init__(other, snapshot, self.sources, self._stack)
        other._models, other.untestable = self._models, self.untestable
        other.doubles = self.doubles
        return other

    async def open_models(self, *, own: bool = True) -> None:
        """Before a run starts, so that a missing key is found while nothing has been done."""
        for spec in self.declaration.model_specs[0 if own and not self.declaration.entry else 1 :]:
            await self.open_model(spec)

    def new_run(self, goal: str, level: Level, **head: Any) -> Run:
        defaults = RunHeader(
            new_id("run"),
            self.name,
            self.snapshot_id,
            goal,
            level,
            time.time(),
            self.driver,
            seed=secrets.randbits(31),
            lessons=self.snapshot.lesson_ids,
            untrusted_goal=self.declaration.goal == "untrusted",
        )
        return Run(replace(defaults, **head))
