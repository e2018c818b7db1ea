"""Where Bedrock's credentials come from. The metadata service here is a mock on loopback."""

import json
import os
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from support.providers import Bedrock, ask
from support.server import say

from tenure.core.errors import BadInput, Unreachable


class Metadata(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        role = {"AccessKeyId": "ROLE", "SecretAccessKey": "s", "Token": "t"}
        role["Expiration"] = "2999-01-01T00:00:00Z"
        self.send_response_only(200)
        self.end_headers()
        self.wfile.write(json.dumps(role).encode() if self.path.endswith("/mine") else b"mine")

    do_PUT = do_GET


@pytest.fixture
def metadata(monkeypatch):
    with HTTPServer(("127.0.0.1", 0), Metadata) as mock:
        mock.asked, mock.url = [], f"http://127.0.0.1:{mock.server_port}"
        threading.Thread(target=mock.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", mock.url)
        monkeypatch.delenv("AWS_EC2_METADATA_DISABLED")
        yield mock
        mock.shutdown()


@pytest.fixture
def server(start, monkeypatch):
    """It takes any signature, and there are no credentials yet."""
    server = start(Bedrock, lambda chat: say("Yes."))
    server.check_key = lambda headers: None
    monkeypatch.delenv("AWS_BEARER_TOKEN_BEDROCK")
    return server


def test_without_credentials_it_fails_at_once_and_asks_no_metadata(server, metadata, monkeypatch):
    monkeypatch.setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", metadata.url + "/mine")
    with pytest.raises(BadInput, match="needs AWS credentials") as caught:
        ask(server)
    assert "AWS_ACCESS_KEY_ID" in caught.value.next
    monkeypatch.setenv("AWS_BEARER_TOKEN_BEDROCK", "token")
    monkeypatch.setenv("AWS_DEFAULTS_MODE", "auto")
    assert ask(server).text == "Yes." and not metadata.asked


def test_the_machines_role_is_used_when_asked_for(server, metadata, monkeypatch):
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "false")
    ask(server)
    assert "Credential=ROLE/" in server.chats[0].headers["Authorization"]


def test_a_profile_gives_the_credentials_and_the_region(server, monkeypatch):
    monkeypatch.delenv("AWS_REGION")
    monkeypatch.setenv("AWS_PROFILE", "shop")
    with pytest.raises(BadInput, match="shop"):
        ask(server)
    config = Path(os.environ["AWS_CONFIG_FILE"])
    config.write_text("[profile shop]\naws_access_key_id = SHOP\naws_secret_access_key = s\n")
    with pytest.raises(BadInput, match="region"):
        ask(server)
    config.write_text(config.read_text() + "region = eu-west-1\n")
    ask(server)
    signed = server.chats[0].headers["Authorization"]
    assert signed.startswith("AWS4-HMAC-SHA256 Credential=SHOP/")
    assert "/eu-west-1/bedrock/aws4_request" in signed


def test_a_refused_signature_does_not_show_the_sessions_token(server, monkeypatch):
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"):
        monkeypatch.setenv(name, f"hunter2/{name}")
    server.play = lambda chat: Bedrock.error(403, "x-amz-security-token:hunter2/AWS_SESSION_TOKEN")
    with pytest.raises(Unreachable, match=r"refused the key .*token:\[key\]$"):
        ask(server)
