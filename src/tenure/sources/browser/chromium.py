"""One Chromium for all of a source's runs, started when the first needs it."""

import asyncio
import os
import shutil
from contextlib import AsyncExitStack, suppress

from playwright.async_api import Browser, BrowserContext, Error, async_playwright

from tenure.core.errors import BadInput, Unreachable

_PROGRAMS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
_INHERITED = ("HOME", "LANG", "LD_LIBRARY_PATH", "PATH", "SYSTEMROOT", "TEMP", "TMPDIR", "TZ")
# Chromium heeds only the last --disable-features, so ours must repeat Playwright's.
_PLAYWRIGHT_DISABLES = (
    "AimEnabled,AvoidCorsURLLoaderRestartOnRedirect,AvoidUnnecessaryBeforeUnloadCheckSync,"
    "DestroyProfileOnBrowserClose,HttpsFirstBalancedModeAutoEnable,HttpsUpgrades,LensOverlay,"
    "MediaRouter,NetworkTimeServiceQuerying,OptimizationHints,PaintHolding,PreconnectToSearch,"
    "SuppressFullscreenFromUnfocusedView,TcpPortRandomizationWin,ThirdPartyStoragePartitioning,"
    "msEdgeUpdateLaunchServicesPreferredVersion,msForceBrowserSignIn"
)
# Each run's window would load the address bar's menus, which costs more than most pages do.
_UNUSED = "WebUIOmniboxPopup,WebUIOmniboxAimPopup,SpareRendererForSitePerProcess"
DISABLE_FEATURES = f"--disable-features={_PLAYWRIGHT_DISABLES},{_UNUSED}"
_FLAGS = (
    DISABLE_FEATURES,
    # Chromium can look up no name and send no UDP, so a run's proxy is its only way out.
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--disable-quic",
    # The only certificate that it ever sees is the proxy's. The proxy checks each site's.
    "--ignore-certificate-errors",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-gpu",
)


class Chromium:
    def __init__(self, source: str) -> None:
        self._source = source
        self._program = _find(source)
        self._browser: Browser | None = None
        self._starting = asyncio.Lock()
        self._stack = AsyncExitStack()

    async def context(self, proxy: str) -> BrowserContext:
        """An empty profile, all of whose traffic goes to `proxy`."""
        async with self._starting:
            if self._browser is None:
                self._browser = await self._launch()
        return await self._browser.new_context(
            proxy={"server": proxy, "bypass": "<-loopback>"},
            accept_downloads=False,
            service_workers="block",
            reduced_motion="reduce",
        )

    async def _launch(self) -> Browser:
        playwright = await async_playwright().start()
        self._stack.push_async_callback(playwright.stop)
        is_root = hasattr(os, "geteuid") and os.geteuid() == 0
        try:
            return await playwright.chromium.launch(
                executable_path=self._program,
                args=_FLAGS,
                env={name: os.environ[name] for name in _INHERITED if name in os.environ},
                chromium_sandbox=not is_root,  # Chromium has none for root
            )
        except Error as error:
            raise Unreachable(
                f'Source "{self._source}": {self._program} did not start. {cause(error)}',
                next="Check that it runs with its sandbox, or name another in TENURE_CHROMIUM.",
                lasting=True,
            ) from None

    async def close(self) -> None:
        if self._browser is not None:
            with suppress(Error):
                await self._browser.close()
        await self._stack.aclose()


def cause(error: Error) -> str:
    """Playwright's message without its method and its log, which quotes the page."""
    return error.message.partition("\n")[0].split(": ", 1)[-1].removeprefix("Error: ")


def _find(source: str) -> str:
    named = os.environ.get("TENURE_CHROMIUM")
    for program in [named] if named else _PROGRAMS:
        if found := shutil.which(program):
            return found
    why = f"TENURE_CHROMIUM names {named}, which cannot be run" if named else "none is on PATH"
    raise BadInput(
        f'Source "{source}" needs Chromium, and {why}.',
        next="Install Chromium (on Debian: apt install chromium), or set TENURE_CHROMIUM to it.",
    )
