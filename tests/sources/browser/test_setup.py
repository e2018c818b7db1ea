"""Declaring a browser, and what it needs from the machine."""

import asyncio
import os
import ssl
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from playwright.sync_api import sync_playwright
from support.admin import CHROMIUM
from support.site import Site
from yarl import URL

from tenure.core.agent.browser_spec import BrowserSpec, Login
from tenure.core.errors import BadInput, Unreachable
from tenure.sources import browser
from tenure.sources.browser.chromium import DISABLE_FEATURES
from tenure.sources.browser.credentials import Credentials, is_private_line
from tenure.sources.pages.drafts import MemoryDrafts
from tenure.sources.protocol import Scope

SPEC = BrowserSpec(("Shop.example", "*.cdn.example", "desk.example:8443", "[::1]:81"))


@pytest.mark.parametrize(
    ("scheme", "name", "port", "allowed"),
    [
        ("https", "shop.example", 443, True),
        ("http", "shop.example", 80, True),
        ("http", "shop.example", 8000, False),
        ("ftp", "shop.example", 443, False),
        ("https", "www.shop.example", 443, False),
        ("https", "shop.example.other.example", 443, False),
        ("https", "a.b.cdn.example", 443, True),
        ("https", "cdn.example", 443, False),
        ("https", "mycdn.example", 443, False),
        ("https", "desk.example", 8443, True),
        ("https", "desk.example", 443, False),
        ("http", "::1", 81, True),
    ],
)
def test_a_host_allows_only_what_it_says(scheme, name, port, allowed):
    assert SPEC.allows(scheme, name, port) is allowed


@pytest.mark.parametrize(
    "host",
    ["*", "*.com", "*.0.0.1", "https://a.example", "a.example/x", "a.example:0", "a*.example"],
)
def test_a_host_that_is_unclear_or_too_wide_is_refused(host):
    with pytest.raises(ValueError, match="is like"):
        BrowserSpec((host,))


def test_credentials_name_variables_for_one_declared_host():
    with pytest.raises(ValueError, match="name of a variable") as error:
        Login("hunter 22!")
    assert "hunter" not in str(error.value)
    for host, why in (("*.cdn.example", "one host"), ("other.example", "not among the hosts")):
        with pytest.raises(ValueError, match=why):
            BrowserSpec(SPEC.hosts, {host: Login("KEY")})


def test_credentials_never_cross_a_network_in_the_clear():
    assert is_private_line(URL("https://shop.example"))
    assert not is_private_line(URL("http://shop.example"))


def test_hiding_covers_common_spellings_and_can_be_repeated(monkeypatch):
    monkeypatch.setenv("SHOP_USER", "shop")
    monkeypatch.setenv("KEY", 'shop"é/1')
    spec = BrowserSpec(SPEC.hosts, {"shop.example": Login("KEY", "SHOP_USER")})
    hide = Credentials("web", spec).hide
    hidden = hide(r"shop%22%C3%A9%2F1 shop\"\u00e9\/1 shop&quot;é/1 Shop")
    assert hidden == hide(hidden) == "${KEY} ${KEY} ${KEY} ${SHOP_USER}"


def use(spec=SPEC, url=None, timeout=60):
    async def go():
        scope = Scope(MemoryDrafts(), simulated=False)
        async with browser.open_browser("web", spec, timeout) as source, scope.cleanup:
            if url:
                await (await source.prepare("open_url", {"url": url}, scope)).run()
            return list(source.tools)

    return asyncio.run(go())


def test_what_is_missing_is_named(monkeypatch, tmp_path):
    monkeypatch.delenv("SHOP_KEY", raising=False)
    with pytest.raises(BadInput, match="SHOP_KEY, which is not set"):
        use(BrowserSpec(SPEC.hosts, {"shop.example": Login("SHOP_KEY")}))
    monkeypatch.setenv("TENURE_CHROMIUM", str(tmp_path / "none"))
    with pytest.raises(BadInput, match="TENURE_CHROMIUM names"):
        use()
    monkeypatch.setattr(browser, "find_spec", lambda name: None)
    with pytest.raises(BadInput, match="browser extra"):
        use()


def test_the_browser_starts_only_for_a_page(monkeypatch, tmp_path):
    program, started = tmp_path / "chromium", tmp_path / "started"
    program.write_text(f"#!/bin/sh\nenv > {started}\nexit 1\n")
    program.chmod(0o700)
    monkeypatch.setenv("TENURE_CHROMIUM", str(program))
    monkeypatch.setenv("MODEL_KEY", "k")
    assert "open_url" in use() and not started.exists()
    with Site() as shop, pytest.raises(Unreachable, match="did not start"):
        use(BrowserSpec((shop.host,)), shop.url())
    assert "MODEL_KEY" not in started.read_text()


def test_a_page_that_hangs_is_a_fault():
    with Site() as shop, pytest.raises(Unreachable, match="gave no answer in 3 s"):
        shop.pages["/"] = "<script>while (true);</script>"
        use(BrowserSpec((shop.host,)), shop.url(), timeout=3)


VISITOR = """
import asyncio, sys
from tenure.core.agent.browser_spec import BrowserSpec
from tenure.sources.browser import open_browser
from tenure.sources.protocol import Scope

async def main(host):
    scope = Scope(None, simulated=False)
    async with open_browser("web", BrowserSpec((host,)), 60) as source, scope.cleanup:
        star = ("press", {"element": "Star"})
        for call in (("open_url", {"url": f"https://{host}/orders"}), star, star):
            prepared = await source.prepare(*call, scope)
            print((await (prepared.run_unasked or prepared.run)()).text)

asyncio.run(main(sys.argv[1]))
"""


def test_https_is_guarded_as_http_is(tmp_path):
    key, now, day = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC), timedelta(1)
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "shop")])
    address = x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))])
    unsigned = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    pem, file = serialization.Encoding.PEM, tmp_path / "shop.pem"
    file.write_bytes(
        unsigned.add_extension(address, False).sign(key, hashes.SHA256()).public_bytes(pem)
        + key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(file)
    with Site(tls) as shop:
        command = [sys.executable, "-c", VISITOR, shop.host]
        trusting = os.environ | {"SSL_CERT_FILE": str(file)}
        done = subprocess.run(command, env=trusting, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert f"not sent: POST {shop.url('/orders/7/star')}" in done.stdout
    assert "Starred" in done.stdout and len(shop.writes) == 1


def test_every_feature_that_playwright_disables_stays_disabled():
    with sync_playwright() as playwright:
        plain = playwright.chromium.launch(executable_path=CHROMIUM, args=["--enable-automation"])
        given = plain.new_browser_cdp_session().send("Browser.getBrowserCommandLine")["arguments"]
    switch, _, ours = DISABLE_FEATURES.partition("=")
    [theirs] = [each.partition("=")[2] for each in given if each.startswith(switch)]
    assert set(theirs.split(",")) < set(ours.split(","))
