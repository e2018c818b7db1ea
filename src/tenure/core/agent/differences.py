"""How one version of an agent differs from another."""

from difflib import unified_diff

from msgspec import Struct
from msgspec.json import format as laid_out

from tenure.core.agent.snapshot import Snapshot, changed_parts
from tenure.core.values import to_json

# The others can hold a credential, in a header, an address or a command.
_SHOWN_AS_JSON = ("autonomy", "budget", "goal", "ours", "defences", "delegates")


class Difference(Struct, frozen=True):
    """A part that changed. `diff` is a unified diff, or empty if the part is only named."""

    part: str
    diff: str


def differences(before: Snapshot, after: Snapshot) -> list[Difference]:
    """The instructions come first."""
    parts = changed_parts(before.parts, after.parts)
    old, new = _texts(before), _texts(after)
    return [
        Difference(part, _diff(old.get(part, ""), new.get(part, "")))
        for part in sorted(parts, key=lambda part: part != "its instructions")
    ]


def _diff(old: str, new: str) -> str:
    lines = (text.split("\n") if text else [] for text in (old, new))
    return "\n".join(unified_diff(next(lines), next(lines), "before", "after", n=2, lineterm=""))


def _texts(snapshot: Snapshot) -> dict[str, str]:
    declared = snapshot.declaration
    texts = {f"its {name}": _json(getattr(declared, name)) for name in _SHOWN_AS_JSON}
    rules = (f"{name}: {_json(rule, indent=0)}" for name, rule in declared.tools.items())
    texts |= {
        "its instructions": declared.instructions,
        "its model": declared.model_name,
        "its lessons": "\n".join(lesson.text for lesson in snapshot.lessons),
        "its tools": "\n".join(rules),
    }
    return texts | {
        f"the definition of {tool.name}": f"{tool.description}\n{_json(tool.parameters)}"
        for tool in snapshot.tools
    }


def _json(value: object, indent: int = 2) -> str:
    return laid_out(to_json(value), indent=indent) if value else ""
