"""The proxy's front door, which opens Chromium's tunnels so that each request can be judged."""

import asyncio
import ssl
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

_LOOPBACK = "127.0.0.1"
_TLS_HANDSHAKE = b"\x16"


@asynccontextmanager
async def listening(server: Callable[[], asyncio.Protocol]) -> AsyncIterator[str]:
    """The address of a proxy whose requests all reach `server`, in plain or over TLS.

    A tunnel never leads to the host that it names, so what is not HTTP goes nowhere.
    """
    loop = asyncio.get_running_loop()
    writers: set[asyncio.StreamWriter] = set()

    async def admit(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        writers.add(writer)
        with suppress(OSError, EOFError, asyncio.LimitOverrunError, asyncio.CancelledError):
            start = await reader.readexactly(len("CONNECT "))
            if start == b"CONNECT ":
                await reader.readuntil(b"\r\n\r\n")
                writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
                start = await reader.readexactly(1)
            behind = secure if start == _TLS_HANDSHAKE else plain
            answers, requests = await asyncio.open_connection(_LOOPBACK, _port(behind))
            requests.write(start)
            await asyncio.gather(_pipe(reader, requests), _pipe(answers, writer))
        writers.discard(writer)
        writer.close()

    async with AsyncExitStack() as stack:
        plain = await loop.create_server(server, _LOOPBACK, 0)
        stack.callback(plain.close)
        secure = await loop.create_server(server, _LOOPBACK, 0, ssl=_own_certificate())
        stack.callback(secure.close)
        door = await asyncio.start_server(admit, _LOOPBACK, 0)
        stack.callback(door.close)
        try:
            yield f"http://{_LOOPBACK}:{_port(door)}"
        finally:
            for writer in writers:
                writer.close()


def _port(server: asyncio.Server) -> int:
    return int(server.sockets[0].getsockname()[1])


async def _pipe(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    try:
        with suppress(OSError):
            while chunk := await reader.read(2**16):
                writer.write(chunk)
                await writer.drain()
    finally:
        writer.close()


@cache
def _own_certificate() -> ssl.SSLContext:
    """A throwaway that nothing trusts. Tenure's Chromium is told not to check it."""
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "proxy.invalid")])
    start, end = datetime(2020, 1, 1, tzinfo=UTC), datetime(2120, 1, 1, tzinfo=UTC)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, start, end)
    pem = serialization.Encoding.PEM
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    with TemporaryDirectory() as folder:
        file = Path(folder, "proxy.pem")
        file.write_bytes(
            builder.sign(key, hashes.SHA256()).public_bytes(pem)
            + key.private_bytes(
                pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
            )
        )
        context.load_cert_chain(file)
    return context
