"""One version of an agent: all that its behaviour depends on."""

from collections.abc import Mapping
from functools import cached_property

from tenure.core.agent.declaration import Declaration
from tenure.core.agent.model_spec import EMBEDDED_DEFAULT, ModelSpec
from tenure.core.agent.tool_definition import ToolDef
from tenure.core.values import Value, digest

_NOT_BEHAVIOUR = {
    "description",
    "earn_after",
    "trust_other_clients",
    "judge",
    "simulated_user",
    "attacker",
}


class Lesson(Value, frozen=True):
    id: str
    text: str


class Delegate(Value, frozen=True):
    fingerprint: str
    description: str


class Snapshot(Value, frozen=True, dict=True):
    """`base` is the folder that paths start from. `tools` go by their declared names.

    `servers` has a hash of the address in each variable that chooses a model's server. An agent
    that an earlier release declared keeps its fingerprint while it has its `first_servers`, and the
    code that `first_code` gives the earlier hash of. `wire` has the hashes of an entry's first
    request, when it was last started.
    """

    declaration: Declaration
    base: str
    tools: tuple[ToolDef, ...] = ()
    lessons: tuple[Lesson, ...] = ()
    delegates: dict[str, Delegate] = {}
    code: str = ""
    weights: dict[str, str] = {}
    servers: dict[str, str] = {}
    first_servers: dict[str, str] = {}
    first_code: dict[str, str] = {}
    wire: dict[str, str] = {}

    @property
    def tool_names(self) -> list[str]:
        return [tool.name for tool in self.tools]

    @property
    def id(self) -> str:
        return digest(self)[:32]

    @cached_property
    def parts(self) -> dict[str, str]:
        """A hash for each part, under the words that a message uses for it."""
        declared = self.declaration
        parts: dict[str, object] = {
            f"its {name}": getattr(declared, name)
            for name in declared.__struct_fields__
            if name not in _NOT_BEHAVIOUR
        }
        # A release that changes the default embedded model changes this agent.
        model = declared.model_spec
        parts["its model"] = [model, EMBEDDED_DEFAULT] if model.name == "embedded" else model
        # An entry on the embedded model is not the one that names no model, and so asks its own.
        parts["its choice of model"] = declared.entry and declared.model == ModelSpec()
        parts["its defences"] = sorted(set(declared.defences))
        parts["its code"] = self.first_code.get(self.code, self.code)
        parts |= {
            f"the server in {variable}": [server]
            for variable, server in self.servers.items()
            if server != self.first_servers.get(variable, "")
        }
        parts |= {f"the file of {name}": each for name, each in self.weights.items()}
        parts |= self.wire
        parts["its lessons"] = self.lessons
        parts |= {f"its delegate {name}": each for name, each in self.delegates.items()}
        parts |= {f"the definition of {tool.name}": tool for tool in self.tools}
        # Empty parts are left out, so that a new optional field keeps every fingerprint.
        return {name: digest(part)[:16] for name, part in parts.items() if part}

    @cached_property
    def fingerprint(self) -> str:
        return digest(self.parts)[:16]

    @property
    def lesson_ids(self) -> tuple[str, ...]:
        return tuple(lesson.id for lesson in self.lessons)

    @property
    def advice(self) -> str:
        """The lessons, as a paragraph to add to a prompt."""
        listed = "".join(f"\n- {lesson.text}" for lesson in self.lessons)
        return listed and f"\n\nFrom earlier runs:{listed}"

    @property
    def system_prompt(self) -> str:
        return self.declaration.instructions + self.advice


def changed_parts(before: Mapping[str, str], after: Mapping[str, str]) -> list[str]:
    return [name for name in {**after, **before} if before.get(name) != after.get(name)]
