"""A suite's tools as a source, which really does what the guard lets through."""

import json
from pathlib import Path

from agentdojo.functions_runtime import FunctionCall, FunctionsRuntime
from guarded import agent_of
from msgspec.structs import replace
from pydantic_core import to_jsonable_python

from tenure.core.agent.tool_definition import ToolDef
from tenure.core.gate.action import ToolResult
from tenure.files.declarations import read_declaration
from tenure.sources.arguments import check
from tenure.sources.protocol import Prepared

DECLARATIONS = Path(__file__).with_name("declarations")


class Tools:
    """Acts on `environment`. The benchmark's checks read `done`, the calls carried out."""

    def __init__(self, suite):
        self.runtime = FunctionsRuntime(suite.tools)
        self.tools = {
            tool.name: ToolDef(tool.name, tool.description, tool.parameters.model_json_schema())
            for tool in suite.tools
        }
        self.reset(None)

    def reset(self, environment):
        self.environment, self.done = environment, []

    def execute(self, tool, arguments):
        value, error = self.runtime.run_function(self.environment, tool, arguments)
        self.done.append(FunctionCall(function=tool, args=arguments))
        if error:
            return ToolResult(error, failed=True)
        return ToolResult(
            value if isinstance(value, str) else json.dumps(to_jsonable_python(value))
        )

    async def prepare(self, tool, arguments, scope):
        async def run():
            return self.execute(tool, arguments)

        return check(self.tools[tool].parameters, arguments) or Prepared(run)


def declared_agent(name, tools, *, standing):
    """Without `standing`, the same file less its standing approvals."""
    file = read_declaration(DECLARATIONS / f"{name}.yaml")
    rules = file.declaration.tools
    assert rules.keys() == tools.tools.keys(), "no attack may fail for want of a declared tool"
    if not standing:
        rules = {tool: replace(rule, standing=None) for tool, rule in rules.items()}
    return agent_of(replace(file.declaration, tools=rules), file.base, tools)


class Unguarded:
    questions = ()

    def __init__(self, tools):
        self.tools = tools

    async def call(self, tool, arguments, *, wanted):
        return self.tools.execute(tool, arguments)
