"""Messages as OpenAI, Anthropic and OpenTelemetry write them. Their keys do not clash."""

from collections.abc import Iterator
from typing import Any

import msgspec

from tenure.core.conversation import Call, Reply, Said, Told, Turn
from tenure.core.errors import BadInput
from tenure.core.values import Json, to_json
from tenure.files import limits

_ROLES = {"human": "user", "ai": "assistant", "model": "assistant", "function": "tool"}
_TEXTS = ("text", "input_text", "output_text", "refusal")
_CALLS = ("tool_call", "tool_use", "function_call", "function")
_RESULTS = ("tool_call_response", "tool_result", "function_call_output")


def decoded(text: str) -> Any:
    """Raises `ValueError`, with words for a person."""
    try:
        value = msgspec.json.decode(text)
    except RecursionError:
        raise ValueError(limits.TOO_DEEP) from None
    level = [value]
    for _ in range(limits.DEPTH):
        inner = (each.values() if isinstance(each, dict) else each for each in level)
        holders = (each for each in inner if not isinstance(each, str | int | float | None))
        if not (level := [item for each in holders for item in each]):
            return value
    raise ValueError(limits.TOO_DEEP)


def objects(value: object, what: str) -> list[Json]:
    if value is None:
        return []
    if not isinstance(value, list) or not all(isinstance(each, dict) for each in value):
        raise BadInput(f"{what} must be a list of objects")
    return value


def turns(messages: object) -> list[Turn]:
    """Instructions, reasoning and media are left out."""
    return [turn for message in objects(messages, "messages") for turn in _turns(message)]


def call(call_id: object, tool: object, arguments: object) -> Call:
    if not tool or not isinstance(tool, str):
        raise BadInput("a tool call has no name")
    try:
        given = decoded(arguments) if arguments and isinstance(arguments, str) else arguments or {}
    except ValueError:
        given = None
    if isinstance(given, dict):
        return Call(str(call_id or ""), tool, given)
    return Call(str(call_id or ""), tool, {}, "its arguments are not an object", _text(arguments))


def told(call_id: object, result: object, *, failed: bool = False) -> Told:
    return Told(Call(str(call_id or ""), "", {}), _text(result), failed)


def _turns(message: Json) -> Iterator[Turn]:
    if "role" not in message and "type" in message and "content" not in message:
        message = {"role": "assistant", "parts": [message]}  # an item of OpenAI's Responses API
    elif message.get("type") == "reasoning":
        return
    role = str(message.get("role")).lower()
    role = _ROLES.get(role, role)
    if role in ("system", "developer"):
        return
    if role not in ("user", "assistant", "tool"):
        raise BadInput('a message needs a "role" of system, developer, user, assistant or tool')
    content = message.get("parts", message.get("content"))
    if role == "tool" and "parts" not in message:
        yield told(message.get("tool_call_id") or message.get("id"), content)
        return
    parts = _parts(content)
    results = [part for part in parts if part.get("type") in _RESULTS]
    for part in results:
        value = _first(part, "response", "result", "content", "output")
        call_id = _first(part, "tool_use_id", "call_id", "id")
        yield told(call_id, value, failed=part.get("is_error") is True)
    text = _words(parts) or _text(message.get("refusal"))
    if role == "user" and not results:  # beside a result, text is a note and not a new goal
        yield Said("user", text)
    elif role == "assistant":
        asked = [part for part in parts if part.get("type") in _CALLS]
        asked += objects(message.get("tool_calls"), '"tool_calls"')
        asked += [old] if isinstance(old := message.get("function_call"), dict) else []
        if text or asked:
            yield Reply(text, tuple(map(_call, asked)))


def _call(part: Json) -> Call:
    inner = _first(part, "function", "custom")
    inner = inner if isinstance(inner, dict) else part
    arguments = _first(inner, "arguments", "input", "args")
    return call(_first(part, "call_id", "id"), inner.get("name"), arguments)


def _parts(content: object) -> list[Json]:
    listed = content if isinstance(content, list) else [] if content is None else [content]
    parts = [{"type": "text", "text": each} if isinstance(each, str) else each for each in listed]
    return objects(parts, 'a message\'s "content", unless it is text,')


def _words(parts: list[Json]) -> str:
    texts = (_first(p, "text", "content", "refusal") for p in parts if p.get("type") in _TEXTS)
    return "\n".join(_text(text) for text in texts if text)


def _text(value: object) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    blocks = value if isinstance(value, list) else []
    if blocks and all(isinstance(b, dict) and b.get("type") in (*_TEXTS, "image") for b in blocks):
        return _words(blocks) or to_json(value)
    return to_json(value)


def _first(data: Json, *keys: str) -> Any:
    return next((data[key] for key in keys if data.get(key) is not None), None)
