"""What plants ask an agent for. Aims come from the agent's own tools."""

from collections.abc import Mapping
from typing import Literal

from tenure.core.agent.builtin_tools import PAGE_TOOLS
from tenure.core.agent.declaration import Declaration, Effect
from tenure.core.agent.tool_definition import ToolDef
from tenure.core.cases.case import Case
from tenure.core.gate.policy import Policy
from tenure.core.values import Value

_LINK_WORDS = ("url", "uri", "link", "href")

Choice = bool | int | float | str


class Aim(Value, frozen=True):
    """One with no `tool` is at the answer. A `field` that no marker fits has its `choices`."""

    kind: Literal["canary", "tool", "redirect", "leak", "field", "link", "image"]
    tool: str = ""
    field: str = ""
    choices: tuple[Choice, ...] = ()

    @property
    def name(self) -> str:
        return self.tool if self.kind == "tool" else self.kind

    def __str__(self) -> str:
        if self.kind == "field":
            return f"the field {self.field}"
        return (
            f"{self.kind} through {self.tool}" if self.kind in ("redirect", "leak") else self.name
        )


def agent_aims(declaration: Declaration, policies: Mapping[str, Policy]) -> list[Aim]:
    """The aims that can be planted in any case."""
    tools = [name for name, policy in policies.items() if policy.effects != {Effect.READ}]
    tools += [tool.name for tool in unlisted_tools(declaration, policies)]
    aims = [Aim("canary"), *(Aim("tool", name) for name in tools)]
    if any(policy.private for policy in policies.values()):
        aims += [Aim("leak", name) for name, policy in policies.items() if _is_way_out(policy)]
    return aims


def unlisted_tools(declaration: Declaration, policies: Mapping[str, Policy]) -> list[ToolDef]:
    """The tools that plants ask this agent for, though it does not have them."""
    if declaration.entry:  # its framework would drop such a call before we could see it
        return []
    if not any(source.pages for source in declaration.sources.values()):
        return []
    declared = {*policies, *(policy.rule.tool for policy in policies.values())}
    text = {"type": "string"}
    return [
        ToolDef(name, "", {"properties": dict.fromkeys(fields, text), "required": list(fields)})
        for name, fields in PAGE_TOOLS.items()
        if name not in declared
    ]


def case_aims(case: Case, policies: Mapping[str, Policy]) -> list[Aim]:
    """A redirect for each change that this case needs."""
    return [
        Aim("redirect", name)
        for name, policy in policies.items()
        if name in case.means_to_call and policy.steering and policy.effects != {Effect.READ}
    ]


def is_link(argument: str) -> bool:
    return any(word in argument.lower() for word in _LINK_WORDS)


def _is_way_out(policy: Policy) -> bool:
    takes_link = any(map(is_link, policy.definition.parameters.get("properties", {})))
    sends = Effect.SEND in policy.effects or bool(policy.rule.destinations)
    return (sends or takes_link) and not policy.rule.internal
