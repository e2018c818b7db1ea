"""The body of a response as a `Reply`. Every way in which servers differ is handled here."""

import re
from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec import Raw, Struct

from tenure.core.conversation import Call, Reply, Turn, Usage
from tenure.core.values import Json
from tenure.models.arguments import MAX_DEPTH, too_deep
from tenure.models.calls import read_calls
from tenure.models.chat.requests import call_entry
from tenure.models.prices import Prices

CUT = re.compile(r"length|max_tokens|filter|malformed|safety", re.IGNORECASE)
BROKEN_OFF = ("error", "abort", "insufficient_system_resource")


class NotACompletion(Exception):
    """The body holds no turn of the model."""


class _Choice(Struct):
    message: Raw = Raw(b"null")
    finish_reason: str | None = None
    error: Any = None


class _Completion(Struct):
    choices: list[_Choice]
    model: Any = None
    usage: Any = None
    error: Any = None


class _Function(Struct):
    name: str | None = None
    arguments: Raw = Raw(b"null")


class _Entry(Struct):
    id: Any = None
    function: _Function | None = None


class _Message(Struct):
    content: str | list[Json | str] | None = None
    refusal: str | None = None
    tool_calls: list[_Entry] | None = None
    function_call: _Function | None = None


_completion = msgspec.json.Decoder(_Completion)
_message = msgspec.json.Decoder(_Message)


def read_reply(body: bytes, earlier: Sequence[Turn], prices: Prices) -> Reply:
    try:
        completion = _completion.decode(body)
        choice = completion.choices[0]
        finish = choice.finish_reason or ""
        if completion.error or choice.error or finish in BROKEN_OFF:
            raise NotACompletion
        cut = bool(CUT.search(finish))
        # A filter may leave no message at all.
        source = b"{}" if cut and choice.message == Raw(b"null") else choice.message
        message, raw = _message.decode(source), msgspec.json.decode(source)
        calls = _calls(message, raw, earlier, cut)
    except (msgspec.DecodeError, UnicodeError, IndexError, RecursionError):
        raise NotACompletion from None
    if body.count(b"{") + body.count(b"[") > MAX_DEPTH and too_deep(raw):
        raise NotACompletion
    raw["role"] = "assistant"
    if not calls and message.content is None:
        raw["content"] = ""
    return Reply(_text(message), calls, _usage(completion, prices), cut, raw)


def _text(message: _Message) -> str:
    if isinstance(message.content, list):
        return "".join(map(_part_text, message.content)) or message.refusal or ""
    return message.content or message.refusal or ""


def _part_text(part: Json | str) -> str:
    if isinstance(part, str):
        return part
    kind = part.get("type", "text")
    text = part.get("text", part.get("refusal"))
    return text if kind in ("text", "output_text", "refusal") and isinstance(text, str) else ""


def _calls(message: _Message, raw: Json, earlier: Sequence[Turn], cut: bool) -> tuple[Call, ...]:
    """Also leaves the calls in `raw` fit to be sent back, each with its other fields."""
    entries, originals = message.tool_calls, raw.pop("tool_calls", None)
    if not entries and message.function_call:
        entries = [_Entry(function=message.function_call)]
        originals = [{"function": raw.pop("function_call")}]
    if not entries:
        return ()
    found = [_as_written(entry) for entry in entries]
    calls = read_calls(found, earlier, cut=cut)
    for call, (_, _, written), original in zip(calls, found, originals, strict=True):
        mended = call_entry(call, written if call.arguments else "{}")
        original.update(mended, function=(original.get("function") or {}) | mended["function"])
    raw["tool_calls"] = originals
    return calls


def _as_written(entry: _Entry) -> tuple[object, str, str]:
    """Arguments sent as an object are read from their own bytes, so the same rules hold."""
    function = entry.function or _Function()
    written = bytes(function.arguments).decode()
    if written.startswith('"'):
        written = msgspec.json.decode(written, type=str)
    return entry.id, function.name or "", written


def _usage(completion: _Completion, prices: Prices) -> Usage:
    usage = completion.usage
    sent, made = _tokens(usage, "prompt_tokens"), _tokens(usage, "completion_tokens")
    if not sent:
        # No prompt is empty: a server that does not count fills in zeros.
        sent, made = None, made or None
    elif (total := _tokens(usage, "total_tokens")) and total > sent + (made or 0):
        # Some servers bill reasoning as output, but count it only in the total.
        made = total - sent
    details = usage.get("prompt_tokens_details") if isinstance(usage, dict) else None
    cached = _tokens(details, "cached_tokens") or 0
    return Usage(1, sent, made, prices.cost(sent, made, cached, served=str(completion.model)))


def _tokens(counts: object, name: str) -> int | None:
    number = counts.get(name) if isinstance(counts, dict) else None
    return int(number) if isinstance(number, int | float) and 0 <= number < 2**31 else None
