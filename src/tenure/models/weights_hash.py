"""The hash of an agent's own model files, which is part of its version."""

import asyncio
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from hashlib import file_digest
from pathlib import Path

from tenure.core.agent.model_spec import ModelSpec
from tenure.core.errors import BadInput, Unreachable
from tenure.core.run.messages import AssistantMessage, Prompt
from tenure.core.values import digest
from tenure.models.naming import is_embedded
from tenure.models.protocol import Model

_LENGTH = 16


async def weights_hashes(specs: Iterable[ModelSpec], base: Path) -> dict[str, str]:
    """By the model's name. A file that cannot be read is reported when its model is opened."""
    hashes = {}
    for name, file in weights_files(specs, base).items():
        with suppress(OSError):
            now = file.stat()
            state = now.st_ino, now.st_size, now.st_mtime_ns, now.st_ctime_ns
            hashes[name] = await asyncio.to_thread(_hash, file, state)
    return hashes


def weights_files(specs: Iterable[ModelSpec], base: Path) -> dict[str, Path]:
    files = {}
    for name in {spec.name for spec in specs if is_embedded(spec)} - {"embedded"}:
        from tenure.models.embedded.naming import weights_named

        with suppress(BadInput, OSError):
            if isinstance(file := weights_named(name, base), Path):
                files[name] = file
    return files


@cache
def _hash(file: Path, state: tuple[int, ...]) -> str:
    """Gigabytes are read once, and again only when the file has been touched."""
    from platformdirs import user_cache_path

    note = user_cache_path("tenure") / "weights" / digest([str(file), state])
    with suppress(OSError):
        if len(known := note.read_text()) == _LENGTH:
            return known
    with file.open("rb") as weights:
        found = file_digest(weights, "sha256").hexdigest()[:_LENGTH]
    with suppress(OSError):
        note.parent.mkdir(parents=True, exist_ok=True)
        note.write_text(found)
    return found


class Pinned:
    """A model that answers only while its file is the one that the agent's version has."""

    def __init__(self, model: Model, spec: ModelSpec, base: Path, known: str | None) -> None:
        self._model, self._spec, self._base, self._known = model, spec, base, known
        self.concurrency = model.concurrency

    async def reply(self, prompt: Prompt) -> AssistantMessage:
        reply = await self._model.reply(prompt)  # first, since that is when the file is loaded
        name = self._spec.name
        if (await weights_hashes([self._spec], self._base)).get(name) != self._known:
            message = f"the file of {name} changed while the agent was in use"
            raise Unreachable(message, next="start again, with the new version", lasting=True)
        return reply
