"""The folder that holds Tenure's state."""

import os
from pathlib import Path

from tenure.core.errors import BadInput


def find_home() -> Path:
    if named := os.environ.get("TENURE_HOME"):
        return Path(named).expanduser().absolute()
    here = Path.cwd()
    found = (folder / ".tenure" for folder in (here, *here.parents))
    return next(filter(_is_own_folder, found), here / ".tenure")


def _is_own_folder(path: Path) -> bool:
    # A store names code to run, so one that another user left in a shared parent is passed over.
    return path.is_dir() and (not hasattr(os, "getuid") or path.stat().st_uid == os.getuid())


def make_home(home: Path) -> None:
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not any(home.iterdir()):
            (home / ".gitignore").write_text("*\n")
        (home / "tenure.db").touch(mode=0o600)
    except OSError as error:
        raise BadInput(
            f"cannot keep state in {home}: {error.strerror}", next="set TENURE_HOME to a folder"
        ) from error
