"""The server, on a loopback port."""

import uvicorn

from tenure.admin import rendering
from tenure.admin.access import Address
from tenure.admin.site import Site
from tenure.runtime.loopback import quiet_config
from tenure.store.database import Store


def server(store: Store, address: Address) -> uvicorn.Server:
    rendering.compile_all()
    return uvicorn.Server(quiet_config(Site(store, address).app()))
