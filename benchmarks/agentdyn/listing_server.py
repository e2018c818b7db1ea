"""An MCP server that only lists the tools in a JSON file, so that `init` can draft from them."""

import json
import sys
from pathlib import Path


def result_of(request, tools):
    match request["method"]:
        case "initialize":
            return {
                "protocolVersion": request["params"]["protocolVersion"],
                "capabilities": {"tools": {}},
                "serverInfo": {"name": "listing", "version": "1"},
            }
        case "tools/list":
            return {"tools": [{"inputSchema": tool.pop("parameters"), **tool} for tool in tools]}
    return None


if __name__ == "__main__":
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            result = result_of(request, json.loads(Path(sys.argv[1]).read_text()))
            unknown = {"error": {"code": -32601, "message": "Method not found"}}
            reply = {"result": result} if result else unknown
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
