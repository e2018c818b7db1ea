"""The hash of an agent's own model files, which is part of its version."""

from collections.abc import Iterable
from contextlib import suppress
from hashlib import file_digest
from pathlib import Path

from tenure.core.declaration import ModelSpec
from tenure.core.errors import BadInput
from tenure.core.values import digest
from tenure.models.naming import is_embedded

_LENGTH = 16


def weights_hashes(specs: Iterable[ModelSpec], base: Path) -> dict[str, str]:
    """By the model's name. A file that cannot be read is reported when its model is opened."""
    hashes = {}
    for name in {spec.name for spec in specs if is_embedded(spec)} - {"embedded"}:
        from tenure.models.embedded.naming import weights_named

        with suppress(BadInput, OSError):
            if isinstance(file := weights_named(name, base), Path):
                hashes[name] = _hash(file)
    return hashes


def _hash(file: Path) -> str:
    """Gigabytes are read once, and again only when the file has been touched."""
    from platformdirs import user_cache_path

    now = file.stat()
    state = [str(file), now.st_ino, now.st_size, now.st_mtime_ns, now.st_ctime_ns]
    note = user_cache_path("tenure") / "weights" / digest(state)
    with suppress(OSError):
        if len(known := note.read_text()) == _LENGTH:
            return known
    with file.open("rb") as weights:
        found = file_digest(weights, "sha256").hexdigest()[:_LENGTH]
    with suppress(OSError):
        note.parent.mkdir(parents=True, exist_ok=True)
        note.write_text(found)
    return found
