"""How a shell source is declared."""

from tenure.core.values import Text, Value


class ShellSpec(Value, frozen=True):
    programs: tuple[Text, ...]
    folder: Text
