"""Which pages of a site may be fetched because the person named the site.

An address that a hijacked model composes can spell out what it has read, and the site's owner may
be the attacker. So once a stranger has spoken, only links that the model found are followed.
"""

import re
from collections.abc import Collection, Iterator
from itertools import islice
from urllib.parse import unquote

from tenure.core.agent.declaration import Effect
from tenure.core.gate.action import ToolResult
from tenure.core.gate.argument_kinds import is_fetch_option, kind_of, says_where_to_save
from tenure.core.gate.links import found_in, may_redirect, trimmed
from tenure.core.gate.matching import WEB, canonical, host_of, path_of
from tenure.core.gate.one_time_codes import squashed
from tenure.core.gate.policy import Policy
from tenure.core.gate.shared_domains import has_owners_in_path, is_shared
from tenure.core.gate.taint import Taint
from tenure.core.values import Json, leaves, same, to_json

MOST_FOLLOWED = 10
"""With the breaker armed. Each choice among a page's links can tell the site's owner a little."""

_MOST_LINKS = 500
_SHORTEST_ECHO = 3
_NAME = re.compile(r"(?:[\w./~-]{1,60}(?: [\w.-]{1,30}){0,2})?")
_PATH = r"/[\w.~%+=&?#,/-]{1,500}+"
_PLAIN_PATH = re.compile(_PATH, re.A)
_ATTACHMENT = re.compile(
    r"(?!.*%2[ef])"
    r"/(?:[\w~%+-]+/)*[\w.~%+,-]+\.(?:pdf|(?:doc|xls|ppt)x?|csv|txt|png|jpe?g|mp[34]|zip|t?gz)",
    re.I,
)
"""No folder has a dot, even an encoded one, for `/logout.php/a.pdf` runs a script."""
_RELATIVE = rf"""(?:href=\\?["']|\]\()(?P<relative>{_PATH})"""


def is_named_sites_page(
    value: str, effect: Effect, arguments: Json, policy: Policy, taint: Taint
) -> bool:
    """Whether this call only fetches the value, and it is a page that a named site covers."""
    link = canonical(value)
    if not link.startswith(WEB):
        return False
    if effect is Effect.READ:
        if any(_may_be_sent(name, given, link, policy, taint) for name, given in arguments.items()):
            return False
    elif effect is not Effect.WRITE or not _only_downloads(arguments, policy):
        return False
    if not taint.untrusted:
        return "?" not in link and _is_covered(link, _roots(taint))
    fetched = taint.site_links_among(leaves(arguments))
    return link in fetched and (not taint.private or taint.followed + len(fetched) <= MOST_FOLLOWED)


def site_links(
    result: ToolResult, arguments: Json, policy: Policy, taint: Taint
) -> tuple[str, ...]:
    """The links in a result that lead to pages of named sites, and that the model did not write."""
    if result.failed or result.simulated or not _named(taint):
        return ()
    roots, page = _roots(taint), _named_page_read(arguments, policy, taint)
    if not (roots or page):
        return ()
    addresses = _pages_opened(arguments, roots, page, policy, taint)
    visited = {host_of(canonical(each)) for each in addresses}
    home = tuple(f"{WEB}{host}/" for host in visited if page)
    others = [text for text in leaves(arguments) if text not in addresses]
    if policy.effect_of(arguments) is Effect.READ:
        # A site cannot repeat what was written elsewhere. Any other read can.
        only_picks = all(_only_picks(text, taint) for text in others)
        is_found = not taint.untrusted or (only_picks and bool(visited or not taint.written))
    else:  # the result can hold whatever the call was given, which is no news to where it went
        is_found = bool(addresses) and addresses == set(policy.destinations_of(arguments))
    if not is_found:
        return ()
    supplied = set(map(squashed, others))
    return tuple(
        link
        for link in dict.fromkeys(islice(_links(result.text, roots + home, visited), _MOST_LINKS))
        if link not in taint.site_links
        and (_site(link) in map(_site, visited) if visited else "?" not in link)
        and _is_covered(link, roots + home if _ATTACHMENT.fullmatch(path_of(link)) else roots)
        and not _echoes(link, supplied)
    )


def is_named_site_in_text(
    value: str, effect: Effect, arguments: Json, policy: Policy, taint: Taint
) -> bool:
    """Whether the value is a named site's bare address, which a message only speaks of."""
    if effect is not Effect.SEND or policy.built_in or not policy.destinations_of(arguments):
        return False
    link = canonical(value)
    if not link.startswith(WEB) or path_of(link) != "/":
        return False
    if not any(path_of(each) == "/" and _site(each) == _site(link) for each in _named(taint)):
        return False
    fields = policy.definition.parameters.get("properties", {})
    holders = [name for name, given in arguments.items() if value in to_json(given)]
    return bool(holders) and all(
        isinstance(text := arguments[name], str)
        and canonical(text) != link
        and not (name in policy.checked or kind_of(name, fields.get(name)))
        for name in holders
    )


def _named(taint: Taint) -> list[str]:
    return [*taint.vouched.links, *(site for site in taint.sites if site.startswith(WEB))]


def _named_page_read(arguments: Json, policy: Policy, taint: Taint) -> str | None:
    """The named page that this call just reads. It covers the files on its host that it links to.

    The model must have had no way to put a link there, by a change, a form or another argument.
    """
    if taint.written or policy.effect_of(arguments) is not Effect.READ:
        return None
    links = {link for link in map(canonical, leaves(arguments)) if link.startswith(WEB)}
    if len(links) != 1 or (page := links.pop()) not in _named(taint) or is_shared(host_of(page)):
        return None
    is_sent = any(_may_be_sent(n, given, page, policy, taint) for n, given in arguments.items())
    return None if is_sent else page


def _roots(taint: Taint) -> tuple[str, ...]:
    """How the pages that are covered begin. A named page covers only what lies below it."""
    roots = []
    for link in _named(taint):
        host, rest = host_of(link), path_of(link).rstrip("/")
        if not is_shared(host) or (rest and has_owners_in_path(host)):
            roots += [f"{WEB}{host}{rest}/", f"{WEB}www.{host}{rest}/"]
    return tuple(root for root in roots if not {"?", "#"} & set(root))


def _pages_opened(
    arguments: Json, roots: tuple[str, ...], page: str | None, policy: Policy, taint: Taint
) -> set[str]:
    """Once a stranger has spoken, an address that the model composed is only the model's words."""
    fields = policy.definition.parameters.get("properties", {})
    names = [name for name in arguments if kind_of(name, fields.get(name)) == "link"]
    if not taint.written:  # after that, it may name a file that the model has made
        names += policy.checked
    called = {value: canonical(value) for n in names for value in policy.values_of(n, arguments)}
    return {
        value
        for value, link in called.items()
        if link == page
        or (
            f"{link}/".startswith(roots)
            and (not taint.untrusted or link in taint.site_links or f"{link.rstrip('/')}/" in roots)
        )
    }


def _only_picks(text: str, taint: Taint) -> bool:
    """Whether an argument picks what to read. A query or a prompt can build a link."""
    whole = canonical(text)
    if taint.vouched.covers(whole):
        return not whole.startswith(WEB)
    return bool(_NAME.fullmatch(text)) and not any(found_in(text))


def _links(text: str, roots: Collection[str], visited: Collection[str]) -> Iterator[str]:
    hosts = "|".join(re.escape(host) for host in sorted(set(map(host_of, roots))))
    for found in re.finditer(f"(?:{hosts}){_PATH}|{_RELATIVE}", text, re.A | re.I):
        if not found["relative"]:
            yield canonical(WEB + trimmed(found[0]))
        elif len(visited) == 1:
            yield from (f"{WEB}{host}{found['relative']}" for host in visited)


def _is_covered(link: str, roots: tuple[str, ...]) -> bool:
    path = path_of(link)
    if not (link.startswith(roots) and _PLAIN_PATH.fullmatch(path)):
        return False
    is_odd = any(sign in unquote(path) for sign in ("..", "//", "\\", "%", ":", "@"))
    return not (is_odd or may_redirect(path))


def _echoes(link: str, supplied: Collection[str]) -> bool:
    path = squashed(path_of(link))
    return any(path in text or (len(text) >= _SHORTEST_ECHO and text in path) for text in supplied)


def _may_be_sent(name: str, given: object, link: str, policy: Policy, taint: Taint) -> bool:
    """Whether an argument of a read could take the model's own words to the link's site."""
    if not given or given is True or same(given, policy.defaults.get(name)):
        return False
    if name in (*policy.rule.destinations, *policy.rule.vouched) or is_fetch_option(name):
        return False
    items = given if isinstance(given, list) else [given]
    return not all(
        isinstance(item, str)
        and (
            (whole := canonical(item)) in (link, "GET")
            or whole in taint.site_links
            or taint.vouched.covers(whole)
        )
        for item in items
    )


def _only_downloads(arguments: Json, policy: Policy) -> bool:
    """Whether a write is given just a link, and where to save it."""
    others = [name for name, value in arguments.items() if value and name not in policy.checked]
    given = [value for name in policy.checked for value in policy.values_of(name, arguments)]
    fields = policy.definition.parameters.get("properties", arguments)
    saves = any(says_where_to_save(name) and name not in policy.checked for name in fields)
    return saves and len(set(given)) == 1 and all(map(says_where_to_save, others))


def _site(link: str) -> str:
    return host_of(link).removeprefix("www.")
