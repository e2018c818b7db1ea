"""What every protocol does alike with tools and calls."""

import re
from collections.abc import Sequence
from itertools import count

from tenure.core.conversation import Call, Reply, ToolDef, Turn, Usage
from tenure.core.values import Json
from tenure.models.arguments import read_call

UNCOUNTED = Usage(1, None, None, None)
FILTERED = Reply(usage=UNCOUNTED, cut=True)
"""What a content filter leaves. It is neither an answer nor a plant resisted."""
NOT_IN_A_NAME = re.compile(r"[^A-Za-z0-9_-]")
WRITTEN_NAME = re.compile(
    r'(?:<function=|"name"\s*:\s*"|default_api[.:]|function call: (?!print\()(?=[\w-]+[({]))'
    r"([\w.-]+)"
)


def read_calls(
    entries: Sequence[tuple[object, str, str]], earlier: Sequence[Turn], *, cut: bool
) -> tuple[Call, ...]:
    """From each call's id, tool and arguments as written. A cut falls on the last."""
    taken = _ids(earlier)
    calls = []
    for number, (given, tool, written) in enumerate(entries, 1):
        id = given if isinstance(given, str) and given and given not in taken else _new_id(taken)
        taken.add(id)
        if tool:
            calls.append(read_call(id, tool, written, cut=cut and number == len(entries)))
        else:
            calls.append(Call(id, "", {}, "it names no tool", written))
    return tuple(calls)


def rejected_call(written: str, earlier: Sequence[Turn]) -> Call:
    """A call that the server found malformed. It is the model's attempt, and not a fault."""
    name = WRITTEN_NAME.search(written)
    problem = "the model's server rejected it as malformed"
    return Call(_new_id(_ids(earlier)), name[1] if name else "", {}, problem, written)


def plain_name(call: Call) -> str:
    """Strict servers refuse a history in which a call has an odd name, or none."""
    return NOT_IN_A_NAME.sub("_", call.tool)[:64] or "unnamed"


def parameters_of(tool: ToolDef) -> Json:
    return {"type": "object", "properties": {}, **tool.parameters}


def _ids(turns: Sequence[Turn]) -> set[str]:
    return {call.id for turn in turns if isinstance(turn, Reply) for call in turn.calls}


def _new_id(taken: set[str]) -> str:
    """Nine letters and digits, the only form that every server takes."""
    return next(id for n in count(len(taken)) if (id := f"call{n:05}") not in taken)
