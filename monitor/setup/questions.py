"""The questions about a station. A flag answers one, and each gives the keys that it changes."""

import os
import shlex
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from monitor.common.config import validated
from monitor.common.errors import UsageError
from monitor.common.language_codes import language_code
from monitor.common.place import Place
from monitor.mqtt.broker import Broker
from monitor.settings import MqttSettings, Settings, SourceSettings
from monitor.settings.sources import is_microphone
from monitor.setup.coordinates import read_place
from monitor.setup.dialogue import Dialogue
from monitor.setup.microphone import show_level, show_microphones
from monitor.setup.settings_file import Answers
from monitor.station.source_specs import feed_of, kind_of, path_of

NONE = "none"
LOCAL_BROKER = "local"
LOCALE_VARIABLES = ("LC_ALL", "LC_MESSAGES", "LANG")


def place_answers(place: Place | None) -> Answers:
    return {
        "latitude": place and place.latitude,
        "longitude": place and place.longitude,
        "prefer_recorded_place": True if place else None,
    }


def ask_place(dialogue: Dialogue, earlier: Settings) -> Answers:
    def read(typed: str) -> Answers:
        return place_answers(None if typed.casefold() == NONE else read_place(typed))

    default = f"{earlier.latitude}, {earlier.longitude}" if earlier.place else NONE
    return dialogue.ask("Latitude and longitude, such as 46.7, 5.9", default, read) or {}


def machines_language() -> str:
    locale = next(filter(None, map(os.environ.get, LOCALE_VARIABLES)), "")
    with suppress(UsageError):  # such as `C`
        return language_code(locale)
    return "en"


def _with_consent(
    dialogue: Dialogue, section: Answers, check: Callable[[Answers], object]
) -> Answers:
    """`check` refuses a password that would cross the network in clear, unless the user agrees."""
    try:
        check(section)
    except UsageError:
        allowed = section | {"allow_cleartext": True}
        check(allowed)
        question = "Anyone on the network could read this password. Send it all the same?"
        if dialogue.confirm(question, default=False):
            return allowed
        raise
    return section


def _unquoted(typed: str) -> str:
    """A terminal puts quotes or backslashes into the path of a folder that is dropped on it."""
    with suppress(ValueError):
        words = shlex.split(typed)
        if len(words) == 1 and (typed.startswith(("'", '"')) or Path(words[0]).exists()):
            return words[0]
    return typed


def source_answers(dialogue: Dialogue, specs: Sequence[str]) -> Answers:
    sources: list[str | Answers] = []
    for spec in specs:
        source = validated(SourceSettings, spec, "source")
        is_path = kind_of(source) in ("file", "folder")
        section = _with_consent(
            dialogue,
            {"spec": str(path_of(source).absolute()) if is_path else spec},
            lambda given: feed_of(SourceSettings(**given)),
        )
        sources.append(section if "allow_cleartext" in section else section["spec"])
    return {"sources": sources}


def ask_source(dialogue: Dialogue, earlier: Settings) -> Answers:
    def read(typed: str) -> Answers:
        return source_answers(dialogue, [_unquoted(typed)])

    if dialogue.is_interactive:
        show_microphones()
    default = ", ".join(source.spec.get_secret_value() for source in earlier.sources) or "mic"
    return dialogue.ask("Listen to mic, mic:NAME, a stream's URL or a folder", default, read) or {}


def try_microphones(dialogue: Dialogue, settings: Settings) -> None:
    for source in settings.sources or [SourceSettings.model_validate("mic")]:
        if is_microphone(source.spec.get_secret_value()):
            show_level(source, 3 if dialogue.is_interactive else 1)


def broker_answers(dialogue: Dialogue, typed: str) -> Answers:
    """The broker is not called: `doctor` does that."""
    if typed.casefold() in (LOCAL_BROKER, NONE):
        return {"mqtt": None}
    url = validated(MqttSettings, {"url": typed}, "the broker").url
    assert url
    section: Answers = {"url": url.get_secret_value()}
    parts = urlsplit(section["url"])
    if parts.username and not parts.password and (password := dialogue.ask_password("Password")):
        section["password"] = password
    return {
        "mqtt": _with_consent(dialogue, section, lambda given: Broker.of(MqttSettings(**given)))
    }


def ask_broker(dialogue: Dialogue, earlier: Settings) -> Answers:
    default = earlier.mqtt.url.get_secret_value() if earlier.mqtt.url else LOCAL_BROKER
    question = "MQTT broker, such as mqtt://host:1883, with USER@ before the host to log in"
    return dialogue.ask(question, default, lambda typed: broker_answers(dialogue, typed)) or {}
