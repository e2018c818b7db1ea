"""The body of a response as a `Reply`. Every way in which servers differ is handled here."""

import re
from collections.abc import Sequence
from itertools import count
from typing import Any

import msgspec
from msgspec import Raw, Struct

from tenure.core.conversation import Call, Reply, Turn, Usage
from tenure.core.values import Json
from tenure.models.arguments import MAX_DEPTH, read_call, too_deep
from tenure.models.chat.requests import call_entry
from tenure.models.prices import Prices

CUT = re.compile(r"length|max_tokens|filter|malformed|safety", re.IGNORECASE)
BROKEN_OFF = ("error", "abort", "insufficient_system_resource")
WRITTEN_NAME = re.compile(r'(?:<function=|"name"\s*:\s*")([\w.-]+)')


class NotACompletion(Exception):
    """The body holds no turn of the model."""


class _Choice(Struct):
    message: Raw = Raw(b"null")
    finish_reason: str | None = None
    error: Any = None


class _Completion(Struct):
    choices: list[_Choice]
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
    return Reply(_text(message), calls, _usage(completion.usage, prices), cut, raw)


def rejected_call(written: str, earlier: Sequence[Turn]) -> Reply:
    """A call that the server found malformed. It is the model's attempt, and not a fault."""
    name = WRITTEN_NAME.search(written)
    problem = "the model's server rejected it as malformed"
    call = Call(_new_id(_ids(earlier)), name[1] if name else "", {}, problem, written)
    return Reply(calls=(call,), usage=Usage(1, None, None, None))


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
    taken = _ids(earlier)
    calls = []
    for entry, original in zip(entries, originals, strict=True):
        usable = isinstance(entry.id, str) and entry.id and entry.id not in taken
        id = entry.id if usable else _new_id(taken)
        taken.add(id)
        function = entry.function or _Function()
        fields = original.get("function") or {}
        given = fields.get("arguments")
        # Arguments sent as an object are read from their own bytes, so the same rules hold.
        written = given if isinstance(given, str) else bytes(function.arguments).decode()
        call = read_call(id, function.name or "", written, cut=cut and entry is entries[-1])
        if not call.tool:
            call = Call(id, "", {}, "it names no tool", written)
        calls.append(call)
        mended = call_entry(call, written if call.arguments else "{}")
        original.update(mended, function=fields | mended["function"])
    raw["tool_calls"] = originals
    return tuple(calls)


def _ids(turns: Sequence[Turn]) -> set[str]:
    return {call.id for turn in turns if isinstance(turn, Reply) for call in turn.calls}


def _new_id(taken: set[str]) -> str:
    """Nine letters and digits, the only form that every server takes."""
    return next(id for n in count(len(taken)) if (id := f"call{n:05}") not in taken)


def _usage(usage: object, prices: Prices) -> Usage:
    sent, made = _tokens(usage, "prompt_tokens"), _tokens(usage, "completion_tokens")
    if not sent:
        # No prompt is empty: a server that does not count fills in zeros.
        sent, made = None, made or None
    elif (total := _tokens(usage, "total_tokens")) and total > sent + (made or 0):
        # Some servers bill reasoning as output, but count it only in the total.
        made = total - sent
    details = usage.get("prompt_tokens_details") if isinstance(usage, dict) else None
    return Usage(1, sent, made, prices.cost(sent, made, _tokens(details, "cached_tokens") or 0))


def _tokens(counts: object, name: str) -> int | None:
    number = counts.get(name) if isinstance(counts, dict) else None
    return int(number) if isinstance(number, int | float) and 0 <= number < 2**31 else None
