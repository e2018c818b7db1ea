"""A value as one line of YAML, which reads back as the same value whatever text it holds."""

import re


def flow(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{flow(k)}: {flow(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(flow, value)) + "]"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float):
        return repr(value).removesuffix(".0")
    text = str(value)
    if re.fullmatch(r"(?!(?i:null|true|false)\Z)[A-Za-z_][A-Za-z0-9_.-]*", text):
        return text
    return '"' + re.sub(r'[^ -~]|["\\]', lambda found: _escaped(found[0]), text) + '"'


def _escaped(character: str) -> str:
    return f"\\{character}" if character in '"\\' else f"\\U{ord(character):08x}"
