"""What every request must pass, and what every response carries."""

import hmac
import secrets
from dataclasses import dataclass
from hashlib import sha256
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_LOOPBACK = ("127.0.0.1", "localhost")
_HEADERS = {
    # The browser source refuses any response with this, so that no agent can approve itself.
    "X-Tenure-Admin": "1",
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; script-src 'self'; connect-src 'self'; "
        "img-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


@dataclass(frozen=True, slots=True)
class Address:
    """Where people reach the site. `public` is the origin of a reverse proxy in front of it."""

    port: int
    public: str | None = None

    @property
    def url(self) -> str:
        return self.public or f"http://127.0.0.1:{self.port}"

    @property
    def cookie(self) -> str:
        """Ports share their cookies. The prefix keeps a sibling domain from setting this one."""
        return "__Host-tenure" if self.public else f"tenure-{self.port}"

    def link(self, secret: str) -> str:
        return f"{self.url}/sign-in?link={secret}"

    def knows(self, host: str) -> bool:
        """A tunnel may bring a loopback name on another port."""
        own = self.public is not None and host == urlsplit(self.public).netloc
        return own or host.rsplit(":", 1)[0] in _LOOPBACK


def form_token(secret: str) -> str:
    """Each page has its own, which is what tells a double click from a second decision."""
    return _signed(secret, secrets.token_hex(8))


def is_own_form(secret: str, token: str) -> bool:
    own = _signed(secret, token.partition("_")[0])
    return bool(secret) and hmac.compare_digest(own.encode(), token.encode())


def _signed(secret: str, page: str) -> str:
    return f"{page}_{hmac.new(secret.encode(), page.encode(), sha256).hexdigest()}"


class Perimeter:
    """It wraps the whole site, so that its headers are on errors too."""

    def __init__(self, inner: ASGIApp, address: Address) -> None:
        self._inner, self._address = inner, address

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def marked(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        await (self._refusal(scope) or self._inner)(scope, receive, marked)

    def _refusal(self, scope: Scope) -> PlainTextResponse | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "").lower()
        if not self._address.knows(host):
            why = "Tenure does not answer to this name. Start it with --public-url to add one."
            return PlainTextResponse(why, 400)
        is_own = headers.get("origin") in (None, f"http://{host}", self._address.url)
        is_own &= headers.get("sec-fetch-site") in (None, "same-origin", "none")
        if scope["method"] not in ("GET", "HEAD") and not is_own:
            return PlainTextResponse("This form came from another site. Nothing was changed.", 403)
        return None
