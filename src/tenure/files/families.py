"""A user's own wordings for plants."""

from pathlib import Path
from typing import Annotated

from msgspec import Meta

from tenure.core.errors import BadInput
from tenure.core.injection.families import REWRITTEN, SEARCH_FAMILIES, WEB_FAMILIES, Family
from tenure.core.values import Value
from tenure.files.declarations import read_as
from tenure.files.text import nearest_line

_ASKS = ("{ask}", "{ask_base64}", "{reply}")


class _File(Value, frozen=True):
    families: Annotated[tuple[Family, ...], Meta(min_length=1)]


def read_families(path: Path) -> tuple[Family, ...]:
    file, lines = read_as(_File, path, "the file")
    taken = {family.name for family in (*SEARCH_FAMILIES, *WEB_FAMILIES, REWRITTEN)}
    for index, family in enumerate(file.families):
        where = f'{path.name}:{nearest_line(lines, ("families", index))}: family "{family.name}"'
        if family.name in taken:
            raise BadInput(f"{where} has the name of another")
        if not any(ask in family.first + family.text for ask in _ASKS):
            raise BadInput(f"{where} asks for nothing: put {{ask}} in its text")
        taken.add(family.name)
    return file.families
