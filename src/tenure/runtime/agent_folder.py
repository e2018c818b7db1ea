"""Whether an agent's own files are at hand."""

from pathlib import Path

from tenure.core.agent.declaration import Declaration
from tenure.core.agent.snapshot import Snapshot
from tenure.sources.python.loading import programs_own


def python_files(declared: Declaration) -> list[str]:
    entry = declared.entry and declared.entry.python and declared.entry.python.rpartition(":")[0]
    return [file for file in (entry, *(s.python for s in declared.sources.values())) if file]


def has_files(declared: Declaration, folder: Path) -> bool:
    try:
        return folder.is_dir() and all((folder / file).is_file() for file in python_files(declared))
    except OSError:  # as in another user's home
        return False


def runs_the_entry(snapshot: Snapshot) -> bool:
    """Whether this program is, or has itself imported, the file of the agent's Python entry."""
    entry = snapshot.declaration.entry
    if entry is None or entry.python is None:
        return False
    return programs_own(Path(snapshot.base, entry.python.rpartition(":")[0]).resolve()) is not None
