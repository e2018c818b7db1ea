"""A proxy that checks and records nothing: what one more hop costs with this SDK."""

import asyncio
import sys

from mcp import Client, StdioServerParameters
from mcp.server import Server
from mcp.server.stdio import stdio_server


async def relay(program: str, *arguments: str) -> None:
    server = StdioServerParameters(command=program, args=list(arguments))
    async with Client(server, validate_tool_results=False) as behind:

        async def list_tools(context, params):
            return await behind.list_tools()

        async def call_tool(context, params):
            return await behind.session.call_tool(params.name, params.arguments)

        front = Server("relay", on_list_tools=list_tools, on_call_tool=call_tool)
        async with stdio_server() as streams:
            await front.run(*streams, front.create_initialization_options())


asyncio.run(relay(*sys.argv[1:]))
