"""A proxy that checks and records nothing: what one more hop costs with this SDK."""

import asyncio
import sys

import uvicorn
from mcp import Client, StdioServerParameters
from mcp.server import Server
from mcp.server.stdio import stdio_server

from tenure.runtime.loopback import listen


async def relay(way: str, program: str, *arguments: str) -> None:
    server = StdioServerParameters(command=program, args=list(arguments))
    async with Client(server, validate_tool_results=False) as behind:

        async def list_tools(context, params):
            return await behind.list_tools()

        async def call_tool(context, params):
            return await behind.session.call_tool(params.name, params.arguments)

        front = Server("relay", on_list_tools=list_tools, on_call_tool=call_tool)
        front.get_tool_input_schema = lambda name: None  # or each call over HTTP lists the tools
        if way == "http":
            app, port = (
                front.streamable_http_app(json_response=True, stateless_http=True),
                listen(0),
            )
            print(f"http://127.0.0.1:{port.getsockname()[1]}/mcp", file=sys.stderr, flush=True)
            await uvicorn.Server(uvicorn.Config(app, log_level="error")).serve([port])
            return
        async with stdio_server() as streams:
            await front.run(*streams, front.create_initialization_options())


asyncio.run(relay(*sys.argv[1:]))
