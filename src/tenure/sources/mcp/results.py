"""An MCP tool's reply as one text, in which an odd block costs no more than itself."""

import json

from tenure.core.gate.action import ToolResult
from tenure.core.gate.result_data import json_values
from tenure.core.values import Json, leaves

BESIDE = "_text"
"""The key under which a reply's text joins its structured content."""
MALFORMED = ToolResult("The tool may have run, but the server's reply is malformed.", failed=True)


def read_reply(reply: Json) -> ToolResult:
    content, fields = reply.get("content"), reply.get("structuredContent")
    failed = reply.get("isError") not in (None, False, "false")
    if fields is None and not isinstance(content, list | dict):
        return MALFORMED
    blocks = content if isinstance(content, list) else [content]
    text = "\n".join(filter(None, map(_text, blocks)))
    verbatim = isinstance(fields, dict) and [*fields.values()] == [text]
    if fields is not None and not (text and (verbatim or _holds(text, fields))):
        return ToolResult(json.dumps(_with_text(fields, text), ensure_ascii=False), failed)
    return ToolResult(text, failed, verbatim=verbatim and not failed)


def _holds(text: str, fields: object) -> bool:
    """Whether the text is the structure again: as JSON, or as a list with an item on each line."""
    values = list(leaves(fields))
    if fields == {}:
        return True
    if parsed := json_values(text):
        return set(values) <= {*leaves(parsed), *text.split("\n")}
    return isinstance(fields, dict) and len(fields) == 1 and "\n".join(values) == text


def _with_text(fields: object, text: str) -> object:
    """One JSON value, with each record where it was: so it vouches, and can carry a plant."""
    if not text:
        return fields
    if isinstance(fields, dict):
        return {BESIDE: text} | fields if BESIDE not in fields else [text, fields]
    return [*fields, text] if isinstance(fields, list) else [fields, text]


def _text(block: object) -> str:
    match block:
        case None:
            return ""
        case str(text) | {"text": str(text)} | {"resource": {"text": str(text)}}:
            return text
        case {"type": "text", "text": value}:
            return "" if value is None else json.dumps(value, ensure_ascii=False)
        case {"resource": {"uri": uri}}:
            return f"[file {uri}, not shown]"
        case {"type": "resource_link", "uri": uri}:
            return f"[link to {block.get('name', 'a resource')}: {uri}]"  # type: ignore[attr-defined]
        case {"type": kind, "mimeType": media}:
            return f"[{kind} ({media}), not shown]"
        case {"type": str(kind)} if kind in ("image", "audio", "resource"):
            return f"[{kind}, not shown]"
        case _:
            return json.dumps(block, ensure_ascii=False)
