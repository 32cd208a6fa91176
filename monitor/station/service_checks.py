"""`doctor`'s checks of alerts and BirdWeather. A service that is off is not mentioned."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from monitor.common.errors import SongpostError
from monitor.models.bundle import Bundle, Manifest, find_bundle
from monitor.models.translation import translation_of
from monitor.settings import Settings
from monitor.station.alerts.alert import Notice
from monitor.station.alerts.birds import check_watch_list
from monitor.station.doctor import Check

if TYPE_CHECKING:
    from monitor.station.alerts.services import Service


def _manifest(settings: Settings) -> Manifest:
    return Bundle.load(find_bundle(settings.model)).manifest


def _services(settings: Settings) -> list["Service"]:
    if not settings.alerts.urls:
        raise SongpostError("there is nowhere to send a test; set alerts.urls")
    from monitor.station.alerts.services import services_of

    return services_of(settings.alerts)


def _alerts(settings: Settings, *, is_testing: bool) -> str:
    services = _services(settings)
    if settings.alerts.watch_list:
        check_watch_list(settings.alerts, translation_of(settings), _manifest(settings).labels)
    advice = "" if is_testing else "; --test-alert sends a test"
    return f"they go to {', '.join(service.name for service in services)}{advice}"


def _send_test(service: "Service", station: str) -> str:
    service.send(Notice("A test from Songpost", f"Alerts from {station} will arrive here."))
    return "a test was sent"


def _birdweather(settings: Settings) -> str:
    from monitor.station.birdweather import BirdWeather, birdnet_species

    birdnet_species(_manifest(settings))
    BirdWeather(settings).request("GET", "")
    return "it knows the token, and will be sent the station's coordinates and clips"


def service_checks(settings: Settings, *, test_alert: bool) -> Iterator[tuple[str, Check]]:
    if settings.alerts.urls or test_alert:
        yield "alerts", partial(_alerts, settings, is_testing=test_alert)
    try:
        tested = _services(settings) if test_alert else []
    except SongpostError:  # the check above tells of it
        tested = []
    for service in tested:
        yield f"alerts to {service.name}", partial(_send_test, service, settings.station)
    if settings.birdweather.token_file:
        yield "BirdWeather", partial(_birdweather, settings)
