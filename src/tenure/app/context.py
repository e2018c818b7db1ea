"""Where a use case works, and for whom."""

import getpass
from dataclasses import dataclass
from pathlib import Path

from tenure.store.database import Store
from tenure.store.home import find_home


@dataclass(frozen=True, slots=True)
class Context:
    """`actor` is the name that the audit log gives to whoever asks."""

    store: Store
    actor: str


def local(home: Path | None = None) -> Context:
    try:
        user = getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        user = "unnamed user"
    return Context(Store(home or find_home()), user)
