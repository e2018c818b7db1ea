"""How a browser source is declared."""

from tenure.core.values import Text, Value


class BrowserSpec(Value, frozen=True):
    hosts: tuple[Text, ...]
