"""Who may use the dashboard."""

import base64

from tests.support import (
    request,
    songpost,
)


def test_other_sites_can_neither_read_nor_post(served):
    port = served()
    assert request(port, "/api/stations", Origin=f"http://127.0.0.1:{port}")[0] == 200
    for headers in (
        {"Origin": "https://other.example"},
        {"Origin": "null"},
        {"Host": "rebound.example"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Origin": "http://127.0.0.1:1"},
    ):
        assert (
            request(port, "/api/stations", **headers)[0]
            == request(port, "/api/review", {"a": 1}, **headers)[0]
            == 403
        )
    assert request(port, "/api/review", {"a": 1}, **{"Content-Type": "text/plain"})[0] == 415


def test_any_address_but_loopback_needs_a_password(served, tmp_path):
    assert (
        "needs a password"
        in songpost(
            "dashboard", "--host", "0.0.0.0", "--data-dir", tmp_path / "other", status=2
        ).stderr
    )
    port = served(password="sésame")
    logins = (
        {},
        *(
            {
                "Authorization": f"Basic {base64.b64encode(f'any:{word}'.encode()).decode()}",
                "Host": "station.lan",
            }
            for word in ("sesame", "sésame")
        ),
    )
    assert [request(port, "/", **headers)[0] for headers in logins] == [401, 401, 200]
