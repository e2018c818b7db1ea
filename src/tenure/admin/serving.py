"""The server, on a loopback port."""

import socket

import uvicorn

from tenure.admin import rendering
from tenure.admin.access import Address
from tenure.admin.site import Site
from tenure.core.errors import BadInput
from tenure.store.database import Store


def listen(port: int) -> socket.socket:
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise BadInput(
            f"cannot listen on port {port}: {error.strerror}",
            next="tenure admin --port 0, which takes any free one",
        ) from error
    # Connections inherit this. Without it, a page's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def server(store: Store, address: Address) -> uvicorn.Server:
    """It keeps no access log, which would hold the one-time links."""
    rendering.compile_all()
    config = uvicorn.Config(
        Site(store, address).app(),
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        timeout_graceful_shutdown=3,
    )
    return uvicorn.Server(config)
