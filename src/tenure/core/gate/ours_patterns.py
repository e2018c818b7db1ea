"""What an entry of `ours` covers, and which entries would cover strangers too."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from tenure.core.errors import BadInput
from tenure.core.gate.links import is_host, may_redirect
from tenure.core.gate.matching import WEB, canonical, canonical_pattern, compiled, matches, path_of
from tenure.core.gate.shared_domains import has_owners_in_path, is_shared

_ADDRESS = re.compile(r"[\w.+'*-]+@([\w.*-]+)", re.A)
_BETWEEN_ADDRESSES = re.compile(r"[,;<]|@\S+\s")
_OWNED = re.compile(r"([\w.-]+)/[^\s@]+", re.A)


def is_place(entry: str) -> bool:
    """A site, or a name under its owner's, as in `emma/*`. The rest are people and accounts."""
    return _site(entry) is not None or is_owned(entry)


def is_owned(value: str) -> bool:
    """A name under its owner's, as in `emma/site`."""
    return bool(_OWNED.fullmatch(value))


def covering(entries: tuple[str, ...], value: str) -> Iterator[str]:
    """`value` is canonical. An entry reads as in `allow`, but a bare domain has its pages too."""
    literals, patterns = _index(entries)
    if value in literals:
        yield literals[value]
    covered = [entry for entry, pattern in patterns if matches(pattern, value)]
    if covered and not (value.startswith(WEB) and may_redirect(path_of(value))):
        yield from covered


def checked_ours(entries: Iterable[str]) -> tuple[str, ...]:
    """What is given as ours for one run."""
    given = tuple(dict.fromkeys(entries))
    if flaw := next(ours_flaws(given), None):
        raise BadInput(f'in "ours", {flaw}')
    return given


def ours_flaws(entries: Iterable[str]) -> Iterator[str]:
    for entry in entries:
        try:
            if "*" in entry:
                compiled(entry)
        except ValueError as error:
            yield str(error)
        else:
            if why := _why_not_only_ours(entry):
                yield f'"{entry}" {why}'


def entry_for(value: str) -> str | None:
    """The most general entry that would cover this value, if it is an address or a place."""
    whole, general = canonical(value), []
    if site := _site(whole):
        host, path = site
        general = [host, f"{host}/{path.partition('/')[0]}/*"]
    elif address := _ADDRESS.fullmatch(whole):
        general = [f"*@{address[1]}", whole]
    elif owned := _OWNED.fullmatch(whole):
        general = [f"{owned[1]}/*"]
    sound = tuple(entry for entry in general if "*" not in value and not any(ours_flaws([entry])))
    return next((entry for entry in sound if any(covering((entry,), whole))), None)


@lru_cache(maxsize=256)
def _index(entries: tuple[str, ...]) -> tuple[dict[str, str], list[tuple[str, str]]]:
    """So that an address book of thousands costs one look-up."""
    pairs = [(entry, pattern) for entry in entries for pattern in _as_patterns(entry)]
    literals = {canonical(pattern): entry for entry, pattern in pairs if "*" not in pattern}
    return literals, [(entry, pattern) for entry, pattern in pairs if "*" in pattern]


def _as_patterns(entry: str) -> list[str]:
    """A site is also at `www.`, as one that the person names is."""
    if not (site := _site(entry)):
        return [entry]
    host, path = site
    hosts = [host] if host.startswith(("*", "www.")) else [host, f"www.{host}"]
    return [f"{WEB}{each}/{path or '*'}" for each in hosts]


def _site(entry: str) -> tuple[str, str] | None:
    """Its host and its path."""
    whole = canonical_pattern(entry)
    host, _, path = whole.removeprefix(WEB).partition("/")
    return (host, path) if whole.startswith(WEB) else None


def _why_not_only_ours(entry: str) -> str | None:
    if entry != entry.strip() or not entry:
        return "is empty, or has a space at one end"
    if "@" in entry and _BETWEEN_ADDRESSES.search(entry):
        return "is not one plain address. Give each as an entry of its own, with no name"
    if entry.startswith("@") and is_host(entry[1:].lower()):
        return f'covers no address. For all at that domain, write "*{entry}"'
    if site := _site(entry):
        host, path = site
        owner, slash, _ = path.partition("/")
        is_one_page = path and "*" not in entry
        is_an_owners = has_owners_in_path(host) and slash and owner and "*" not in owner
        if is_shared(host) and not (is_one_page or is_an_owners):
            own = f"{host}/NAME/*" if has_owners_in_path(host) else "the full address"
            return f"covers a domain where anybody can have pages. Name your own part, as {own}"
    elif "*" not in entry:
        return None
    elif address := _ADDRESS.fullmatch(entry):
        if is_shared(address[1].lower()):
            return "covers a domain where anybody can have an address. List each address in full"
    elif not _OWNED.fullmatch(entry):
        return (
            'covers names that anybody can take. A "*" needs a domain or an owner of yours, '
            'as in "*@shop.example" or "emma/*"'
        )
    return None
