"""`songpost setup`"""

import logging
import shlex
import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from monitor.cli import options
from monitor.common.errors import UsageError
from monitor.common.language_codes import language_code
from monitor.common.place import Place
from monitor.settings import default_settings_file

log = logging.getLogger(__name__)


def _place(latitude: float | None, longitude: float | None) -> Place | None:
    if latitude is None and longitude is None:
        return None
    if latitude is None or longitude is None:
        raise UsageError("give both --latitude and --longitude, or neither")
    return Place(latitude, longitude)


def setup(
    latitude: options.Latitude = None,
    longitude: options.Longitude = None,
    language: Annotated[
        str | None,
        Option(metavar="CODE", help="Of the birds' names, such as de; by default the machine's."),
    ] = None,
    model: Annotated[
        str | None,
        Option(
            help="From `songpost models list`; by default birdnet-2.4. starter needs no download."
        ),
    ] = None,
    sources: options.Sources = None,
    mqtt: options.Mqtt = None,
    station: options.Station = None,
    timezone: options.Timezone = None,
    systemd: Annotated[
        bool,
        Option("--systemd", help="Also write a unit that starts the station with the machine."),
    ] = False,
    config: Annotated[
        Path | None, Option(help="Write this settings file, and not the default one.")
    ] = None,
    yes: Annotated[
        bool,
        Option(
            "--yes", "-y", help="Ask nothing: take the defaults, and accept the model's licence."
        ),
    ] = False,
) -> None:
    """Answer a few questions, get BirdNET, and write the settings that every command reads."""
    from monitor.setup import questions
    from monitor.setup.dialogue import Dialogue
    from monitor.setup.model import choose_model, describe_model, lasting_name, settle_language
    from monitor.setup.settings_file import SettingsFile
    from monitor.setup.unit import write_unit

    dialogue = Dialogue(is_interactive=not yes)
    file = SettingsFile(config or default_settings_file())
    earlier = file.earlier

    # Every flag is checked before the first question.
    place = _place(latitude, longitude)
    language = language_code(language) if language else None
    model = lasting_name(model) if model else None
    answers = {key: value for key, value in [("station", station), ("timezone", timezone)] if value}
    answers |= questions.place_answers(place) if place else {}
    answers |= questions.source_answers(dialogue, sources) if sources else {}
    answers |= questions.broker_answers(dialogue, mqtt) if mqtt else {}
    file.settings(answers)

    if not place:
        answers |= questions.ask_place(dialogue, earlier)
    usual_language = earlier.language or questions.machines_language()
    if not language:
        question = "Language of the birds' names, such as de or fr"
        language = dialogue.ask(question, usual_language, language_code)
    if not sources:
        answers |= questions.ask_source(dialogue, earlier)
    questions.try_microphones(dialogue, file.settings(answers))
    if not mqtt:
        answers |= questions.ask_broker(dialogue, earlier)
    answers |= choose_model(dialogue, model, earlier, language or usual_language)
    answers |= settle_language(dialogue, language or usual_language, is_chosen=bool(language))

    settings = file.save(answers)
    question = "Write a systemd unit, so that the station can start with the machine?"
    if systemd or (sys.platform == "linux" and dialogue.confirm(question, default=False)):
        write_unit(file.path)
    describe_model(settings)
    flag = f" --config {shlex.quote(str(config))}" if config else ""
    log.info("Next: `songpost replay FOLDER%s`, or `songpost run%s` to listen.", flag, flag)
