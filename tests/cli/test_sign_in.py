"""OAuth for a remote MCP source, against the SDK's own authorization server on loopback."""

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
from mcp.shared.auth import OAuthClientInformationFull, OAuthToken
from support.project import NAME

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


def ticket(project):
    return project.call("ticket")["steps"][0]["result"]


def test_a_source_says_how_to_sign_in_and_its_tokens_stay_in_one_private_file(project, desk):
    refused = project.json("agent", "declare", project.write(), code=2)
    assert refused["next"] == f"tenure sign-in {desk.url}"
    shown = project(*refused["next"].split()[1:])
    project.declare()
    assert ticket(project) == "The nib is bent."

    (kept,) = desk.state.rglob("*.json")
    assert (kept.stat().st_mode & 0o777, kept.parent.stat().st_mode & 0o777) == (0o600, 0o700)
    stored = b"".join(path.read_bytes() for path in project.folder.rglob("*") if path.is_file())
    for token in desk.issued:
        assert token in kept.read_text()
        assert token not in shown.out + shown.err and token.encode() not in stored

    project("sign-in", desk.url, "--forget")
    assert project.call("ticket", code=2)["next"] == refused["next"]


def test_a_token_is_renewed_until_the_server_takes_the_grant_back(project, desk):
    project("sign-in", desk.url)
    project.declare()
    for _ in range(2):
        desk.access.clear()
        assert ticket(project) == "The nib is bent."
    assert len(desk.issued) == 6

    desk.access.clear()
    desk.refresh.clear()
    assert project.call("ticket", code=3)["next"] == f"tenure sign-in {desk.url}"
    assert len(desk.clients) == 1


def test_two_processes_share_one_renewal(project, desk):
    project("sign-in", desk.url)
    project.declare()
    desk.access.clear()
    both = [project.spawn("agent", "call", NAME, "ticket") for _ in range(2)]
    assert all("The nib is bent." in each.communicate()[0] for each in both)
    assert len(desk.issued) == 4


def test_a_client_that_was_registered_by_hand_can_sign_in(project, desk, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    desk.clients["ours"] = OAuthClientInformationFull(
        client_id="ours",
        client_secret="its-secret",
        redirect_uris=[f"http://127.0.0.1:{port}/callback"],
        token_endpoint_auth_method="client_secret_basic",
    )
    monkeypatch.setenv("DESK_SECRET", "its-secret")
    options = ("--client-id", "ours", "--secret-env", "DESK_SECRET", "--port", port)
    project("sign-in", desk.url, *options)
    desk.access.clear()
    project.declare()
    assert ticket(project) == "The nib is bent." and list(desk.clients) == ["ours"]


def test_a_refused_sign_in_keeps_the_one_before_it(project, desk):
    project("sign-in", desk.url)
    desk.consents = False
    assert "access_denied" in project("sign-in", desk.url, code=3).err
    project.declare()
    assert ticket(project) == "The nib is bent."
