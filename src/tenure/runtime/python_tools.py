"""The tools of an agent that are Python functions."""

from typing import TYPE_CHECKING

from tenure.runtime.agent import Agent

if TYPE_CHECKING:
    from tenure.sources.python.source import Functions


def python_tool(agent: Agent, tool: str) -> tuple["Functions", str] | None:
    """The Python source of a tool, and the tool's name there."""
    from tenure.sources.python.source import Functions

    rule = agent.declaration.tools.get(tool)
    source = rule and rule.source and agent.sources.get(rule.source)
    return (source, rule.tool or tool) if rule and isinstance(source, Functions) else None


def uses_context(agent: Agent, tool: str) -> bool:
    """Whether it uses its framework's context, which cannot be stored for another process."""
    found = python_tool(agent, tool)
    return found is not None and found[1] in found[0].with_context
