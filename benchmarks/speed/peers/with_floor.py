"""The least that a Python harness could do: aiohttp, and a committed SQLite row for each step."""

import asyncio
import json
import sqlite3

import aiohttp
from task import TURNS, URL, conclude, each_run, is_right, read_page

SCHEMA = {"type": "object", "properties": {"name": {"type": "string"}}, "required": ["name"]}
TOOL = {"name": "read_page", "description": "Read a page by its name.", "parameters": SCHEMA}
FIXED = {"model": "standin", "tools": [{"type": "function", "function": TOOL}]}


async def main() -> int:
    db = sqlite3.connect("steps.db", isolation_level=None)
    db.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL; CREATE TABLE steps(data)")

    async def attempt(case: dict) -> bool:
        chat, tools = [{"role": "user", "content": case["goal"]}], []
        for _ in range(TURNS):
            async with http.post(f"{URL}/chat/completions", json=FIXED | {"messages": chat}) as got:
                step = [said := (await got.json())["choices"][0]["message"]]
            for call in said.get("tool_calls", ()):
                tools.append(call["function"]["name"])
                text = await read_page(**json.loads(call["function"]["arguments"]))
                step.append({"role": "tool", "tool_call_id": call["id"], "content": text})
            db.execute("INSERT INTO steps VALUES (?)", [json.dumps([case["goal"], step])])
            if len(step) == 1:
                return is_right(case, said["content"], tools)
            chat += step
        return False

    async with aiohttp.ClientSession(raise_for_status=True) as http:
        return await each_run(attempt)


conclude(asyncio.run(main()))
