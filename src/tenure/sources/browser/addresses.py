"""Web addresses, read in one way by every check."""

from yarl import URL

NOWHERE = URL("about:blank")


def parsed(text: str, base: URL | None = None) -> URL:
    """What cannot be read is `NOWHERE`, which no declaration allows."""
    try:
        url = base.join(URL(text)) if base else URL(text)
        host_of(url)
    except ValueError:
        return NOWHERE
    return url


def parts(url: URL) -> tuple[str, str, int]:
    return url.scheme, (url.raw_host or "").lower(), url.port or 0


def host_of(url: URL) -> str:
    """The host as a declaration writes it: with its port, unless that is the default."""
    return (url.host_port_subcomponent or "").lower()


def endpoint(url: URL) -> str:
    """The address without the parts that vary from one request to the next."""
    return f"{url.scheme}://{host_of(url)}{url.raw_path}"


def may_stand_for(url: URL, link: URL) -> bool:
    """Sites overlook more parameters, their order, letter case and spare slashes."""

    def route(address: URL) -> list[str]:
        return [host_of(address), *filter(None, address.path.lower().split("/"))]

    return route(url) == route(link) and set(link.query.items()) <= set(url.query.items())
