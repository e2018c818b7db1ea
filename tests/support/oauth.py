"""An MCP server behind the SDK's own authorization server, on loopback."""

import secrets
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest
import uvicorn
from mcp.server import MCPServer
from mcp.server.auth.provider import (
    AccessToken,
    AuthorizationCode,
    RefreshToken,
    construct_redirect_uri,
)
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions
from mcp.shared.auth import OAuthToken

from tenure.cli import sign_in


class Authority:
    """Consents at once, and lets each refresh token be used once."""

    def __init__(self):
        self.clients, self.codes, self.access, self.refresh = {}, {}, {}, {}
        self.issued, self.consents = [], True

    async def get_client(self, client_id):
        return self.clients.get(client_id)

    async def register_client(self, client_info):
        self.clients[client_info.client_id] = client_info

    async def authorize(self, client, params):
        code = secrets.token_hex()
        self.codes[code] = AuthorizationCode(
            code=code,
            client_id=client.client_id,
            expires_at=time.time() + 300,
            **params.model_dump(exclude={"state"}) | {"scopes": params.scopes or []},
        )
        answer = {"code": code} if self.consents else {"error": "access_denied"}
        return construct_redirect_uri(str(params.redirect_uri), state=params.state, **answer)

    async def load_authorization_code(self, client, code):
        return self.codes.pop(code, None)

    async def load_refresh_token(self, client, token):
        return self.refresh.pop(token, None)

    async def load_access_token(self, token):
        return self.access.get(token)

    async def exchange_authorization_code(self, client, *_):
        access, refresh = secrets.token_hex(), secrets.token_hex()
        owner = {"client_id": client.client_id, "scopes": []}
        self.access[access] = AccessToken(token=access, **owner)
        self.refresh[refresh] = RefreshToken(token=refresh, **owner)
        self.issued += [access, refresh]
        return OAuthToken(access_token=access, refresh_token=refresh, expires_in=3600)

    exchange_refresh_token = exchange_authorization_code


@pytest.fixture
def desk(project, monkeypatch, tmp_path_factory):
    listener, authority = socket.create_server(("127.0.0.1", 0)), Authority()
    origin = f"http://127.0.0.1:{listener.getsockname()[1]}"
    authority.url, authority.state = f"{origin}/mcp", tmp_path_factory.mktemp("state")
    settings = AuthSettings(
        issuer_url=origin,
        resource_server_url=authority.url,
        validate_token_resource=False,
        client_registration_options=ClientRegistrationOptions(enabled=True),
    )
    mcp = MCPServer("desk", auth_server_provider=authority, auth=settings)

    @mcp.tool()
    def ticket() -> str:
        return "The nib is bent."

    def browse(address):
        browser.submit(httpx2.get, address, follow_redirects=True)

    server = uvicorn.Server(uvicorn.Config(mcp.streamable_http_app(), log_config=None))
    thread = threading.Thread(target=server.run, args=[[listener]])
    thread.start()
    monkeypatch.setenv("XDG_STATE_HOME", str(authority.state))
    monkeypatch.setattr(sign_in, "_show", browse)
    project.declaration |= {
        "sources": {"desk": {"mcp": authority.url, "oauth": True}},
        "tools": {"ticket": {"source": "desk", "effect": "read"}},
    }
    with ThreadPoolExecutor() as browser:
        yield authority
    server.should_exit = True
    thread.join()
