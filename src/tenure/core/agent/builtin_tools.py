"""The tools that come from no source: deciders, and handing a goal to a delegate."""

from collections.abc import Mapping

from tenure.core.agent.declaration import DELEGATE, Decider, Effect
from tenure.core.agent.snapshot import Delegate, Snapshot
from tenure.core.agent.tool_definition import ToolDef
from tenure.core.values import Json

DEEPEST = 4
"""The most delegates in a row below the agent that a person started."""


def own_tools(snapshot: Snapshot) -> list[ToolDef]:
    tools = [_deciding(name, decider) for name, decider in snapshot.declaration.deciders.items()]
    return [*tools, _delegating(snapshot.delegates)] if snapshot.delegates else tools


def misfit(tool: ToolDef, arguments: Json) -> str | None:
    fields = tool.parameters["properties"]
    if arguments.keys() != fields.keys():
        return f"{tool.name} takes exactly: {', '.join(fields)}"
    for name, value in arguments.items():
        if not isinstance(value, str) or not value.strip():
            return f'"{name}" must be text'
        if value not in fields[name].get("enum", [value]):
            return f'"{name}" must be one of: {", ".join(fields[name]["enum"])}'
    return None


def _deciding(name: str, decider: Decider) -> ToolDef:
    description = f"Get this decided: {decider.question} ({' / '.join(decider.answers)})"
    about = {"type": "string", "description": "The facts to decide on."}
    return ToolDef(name, description, _taking(about=about), effect=Effect.DECIDE)


def _delegating(delegates: Mapping[str, Delegate]) -> ToolDef:
    listed = "".join(
        f"\n- {name}: {each.description}".rstrip(": ") for name, each in delegates.items()
    )
    parameters = _taking(agent={"type": "string", "enum": list(delegates)}, goal={"type": "string"})
    description = f"Give a goal to another agent, and get its answer.{listed}"
    return ToolDef(DELEGATE, description, parameters, effect=Effect.DELEGATE, target="agent")


def _taking(**fields: Json) -> Json:
    return {"type": "object", "properties": fields, "required": list(fields)}


PAGE_TOOLS = {"publish_page": ("name",), "write_page": ("name", "text")}
"""Plants ask an agent on pages for these whether or not it has them, with these arguments."""
