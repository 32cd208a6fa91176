"""Starting a browser that calls out to nothing.

Its own background requests are turned off, and any that cannot be end at a proxy on loopback.
"""

import os
import socketserver
import threading

from selenium import webdriver

from tests.support import program

ZONE = "Pacific/Auckland"  # of the browser; no station in a test has it
QUIET_CHROMIUM = (
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-domain-reliability",
    "--disable-features=NetworkTimeServiceQuerying,AutofillServerCommunication,OptimizationHints,SpareRendererForSitePerProcess,WebUIOmniboxPopup,WebUIOmniboxAimPopup",
    "--disable-sync",
    "--no-pings",
)
QUIET_FIREFOX = {
    "app.normandy.enabled": False,
    "browser.newtabpage.enabled": False,
    "browser.newtab.preload": False,
    "browser.region.network.url": "",
    "browser.safebrowsing.downloads.remote.enabled": False,
    "browser.topsites.contile.enabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "datareporting.usage.uploadEnabled": False,
    "dom.push.connection.enabled": False,
    "extensions.getAddons.cache.enabled": False,
    "extensions.systemAddon.update.enabled": False,
    "media.gmp-manager.updateEnabled": False,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.dns.disabled": True,
    "network.proxy.allow_bypass": False,
    "network.proxy.failover_direct": False,
    "network.trr.mode": 5,
    "security.OCSP.enabled": 0,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
}
LEAN_CHROMIUM = (
    "--disable-renderer-accessibility",
    "--disable-site-isolation-trials",
    "--disable-smooth-scrolling",
    "--in-process-gpu",
)
LEAN_FIREFOX = {
    "dom.ipc.processCount": 1,
    "dom.ipc.processPrelaunch.enabled": False,
    "fission.autostart": False,
    "layout.frame_rate": 20,
    "ui.caretBlinkTime": 0,
    "ui.prefersReducedMotion": 1,
}


class DeadEnd(socketserver.TCPServer):
    """The browser's proxy for all but loopback. It hangs up on every request."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), socketserver.BaseRequestHandler)
        self.address = f"127.0.0.1:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()


def _prepare(options, binary, proxy):
    options.binary_location = program(binary)
    options.accept_insecure_certs = True
    options.enable_bidi = True
    options.unhandled_prompt_behavior = "ignore"
    options.proxy = webdriver.Proxy({"httpProxy": proxy.address, "sslProxy": proxy.address})


def _environment(home):
    return os.environ | {"TZ": ZONE, "HOME": str(home), "MOZ_REMOTE_SETTINGS_DEVTOOLS": "1"}


def chromium(home, proxy):
    options = webdriver.ChromeOptions()
    _prepare(options, "chromium", proxy)
    for flag in (
        "--headless",
        "--no-sandbox",
        "--disable-gpu",
        "--lang=en-US",
        *QUIET_CHROMIUM,
        *LEAN_CHROMIUM,
    ):
        options.add_argument(flag)
    options.add_experimental_option("prefs", {"download.default_directory": str(home / "saved")})
    service = webdriver.ChromeService(program("chromedriver"), env=_environment(home))
    return webdriver.Chrome(options, service)


def firefox(home, proxy):
    options = webdriver.FirefoxOptions()
    _prepare(options, "firefox-esr", proxy)
    options.add_argument("--headless")
    own = {
        "browser.download.dir": str(home / "saved"),
        "browser.download.folderList": 2,
        "browser.download.alwaysOpenPanel": False,
        "dom.w3c_touch_events.enabled": 1,
        "general.smoothScroll": False,
        "media.cubeb.force_mock_context": True,  # a machine without a sound card can play
    }
    for name, value in (QUIET_FIREFOX | LEAN_FIREFOX | own).items():
        options.set_preference(name, value)
    service = webdriver.FirefoxService(
        program("geckodriver"), service_args=["--allow-system-access"], env=_environment(home)
    )
    return webdriver.Firefox(options, service)
