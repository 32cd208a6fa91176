"""A browser reaches the dashboard through a password prompt and a TLS proxy."""

import time

from monitor.store import ingest
from tests.browser.proxy import TlsProxy
from tests.toys import report


def test_a_password_is_asked_for_once_behind_a_tls_proxy(tmp_path, served, running, page):
    with served.store.transaction() as db:
        ingest.add_report(db, report(1, time_s=time.time()), 0)
    proxy = running(TlsProxy(tmp_path, served(password="blåmeis")))
    with page.password("blåmeis") as prompts:
        page.open(proxy.url)
        page.click("nav a", "Detections")
        page.find("h1", "Detections")
        assert b"Turdus merula" in page.download("a", "Download CSV")
    assert len(prompts) == 1
