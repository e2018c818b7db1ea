"""The version that a run would be now, as far as that is known without running anybody's code."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace
from sqlalchemy import Connection

from tenure.core.agent.declaration import Level
from tenure.core.agent.snapshot import Snapshot
from tenure.core.autonomy.debts import Owed, owed, summed_up, version_of
from tenure.core.cases.case import Case
from tenure.core.errors import BadInput
from tenure.core.values import digest
from tenure.core.wording import counted
from tenure.models.servers import USUAL, is_set, servers_in
from tenure.runtime.code_hash import SYNTAX, code_hash
from tenure.runtime.file_stamps import can_change, edited_since
from tenure.runtime.live.authority import EffectiveLevel, effective_level
from tenure.store import agents, evidence, source_checks

_MOST_NAMED = 3
_CODE_EDITED = "its code was edited, so its next run starts a new version"
_code_hashes: dict[str, tuple[str, str]] = {}
"""For each agent, the edits that were last seen and the hash of its code with them."""


class ToolsChecked(Struct, frozen=True):
    """When its sources were last opened, if that is known, and the files `edited` since.

    With a `doubt`, its next run may be at another level than `level`, the last that is known.
    """

    at: float | None
    edited: list[str]
    doubt: str | None
    level: Level


@dataclass(frozen=True, slots=True)
class PresentVersion:
    """Only an agent that can change with no new declaration has `checked`."""

    declared: Snapshot
    snapshot: Snapshot
    where: EffectiveLevel
    checked: ToolsChecked | None
    warnings: list[str]

    @property
    def unchecked_edit(self) -> str | None:
        """Why its next run is, or may be, of another version than the declared one."""
        if self.snapshot.code != self.declared.code:
            return _CODE_EDITED
        if self.checked and self.checked.edited:
            return self.checked.doubt or _doubt(self.checked.edited, Level.PROPOSE)
        return None


def present_version(db: Connection, name: str) -> PresentVersion:
    """With this process's model servers, and its entry's code as it is. Looking stores nothing."""
    declared = agents.get(db, name)
    here = servers_in(filter(is_set, declared.servers))
    check = source_checks.of(db, name) if can_change(declared) else None
    edited = edited_since(check, Path(declared.base)) if check else {}
    code = _code(declared, digest([declared.id, edited])) if edited else declared.code
    snapshot = replace(declared, servers=declared.servers | here, code=code)
    where, warnings = effective_level(db, snapshot), [*_other_servers(declared, here)]
    if code != declared.code:
        warnings.append(_CODE_EDITED)
    is_settled = (
        not where.enforced
        or where.declared is Level.PROPOSE
        or (code != declared.code and where.level is Level.PROPOSE)
    )
    doubt = _doubt(sorted(edited), where.level) if edited and not is_settled else None
    checked = ToolsChecked(check.at if check else None, sorted(edited), doubt, where.level)
    return PresentVersion(
        declared, snapshot, where, checked if can_change(declared) else None, warnings
    )


def owed_by(db: Connection, snapshot: Snapshot, own_cases: Iterable[Case]) -> Owed | None:
    version, counted = version_of(snapshot), {case.id for case in own_cases if not case.tracking}
    failures = evidence.failures(db, snapshot.declaration.name)
    return summed_up(owed(failures, version, counted), version)


def _code(declared: Snapshot, edits: str) -> str:
    """Parsing a large program takes too long to do for every page."""
    spec, code = declared.declaration, declared.code
    if spec.entry is None or not code.startswith(SYNTAX):
        return code
    if (known := _code_hashes.get(spec.name)) and known[0] == edits:
        return known[1]
    with suppress(BadInput):  # checking its tools says what is wrong
        code = code_hash(spec.entry, Path(declared.base), on_the_wire=spec.is_on_the_wire)
    _code_hashes[spec.name] = edits, code
    return code


def _doubt(edited: list[str], level: Level) -> str:
    more = len(edited) - _MOST_NAMED
    files = ", ".join(edited[:_MOST_NAMED]) + (f" and {counted(more, 'more file')}" * (more > 0))
    may = "may be another version" if level is Level.PROPOSE else "may have dropped to propose"
    return f"it {may}, because {files} changed after its tools were last checked"


def _other_servers(snapshot: Snapshot, here: dict[str, str]) -> Iterator[str]:
    for variable, server in snapshot.servers.items():
        if variable not in here and server != USUAL:
            yield f"{variable} is not set here. This is the version that last ran, with it set"
        elif here.get(variable, server) != server:
            yield f"{variable} names another server here, so a run would start a new version"
