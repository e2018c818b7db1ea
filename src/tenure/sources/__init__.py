"""Where tools come from, behind one Protocol."""

from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager
from pathlib import Path

from tenure.core.declaration import SourceSpec
from tenure.sources.protocol import Source


@asynccontextmanager
async def open_source(
    name: str, spec: SourceSpec, base: Path, wanted: Collection[str] = ()
) -> AsyncIterator[Source]:
    """Open a declared source, whose paths are relative to `base`, for any number of runs.

    `wanted` names the tools that will be used, as the source knows them. A tool that cannot be
    offered is an error if it is wanted, and is left out if it is not.
    """
    if spec.pages is not None:
        from tenure.sources.pages import Pages

        yield Pages(name, base / spec.pages)
    elif spec.python is not None:
        from tenure.sources.functions import Functions
        from tenure.sources.loading import loaded

        with loaded(name, base / spec.python) as module:
            yield Functions(name, module, spec.timeout, wanted)
    elif spec.browser is not None:
        from tenure.sources.browser import open_browser

        async with open_browser(name, spec.browser, spec.timeout) as browser:
            yield browser
    elif spec.shell is not None:
        from tenure.sources.shell import open_shell

        async with open_shell(name, spec.shell, base, spec.timeout) as shell:
            yield shell
    else:
        from tenure.sources.mcp_tools import open_server

        async with open_server(name, spec, base) as server:
            yield server
