"""Putting the answers into the settings file."""

import logging
from pathlib import Path
from typing import Any

import yaml

from monitor.common.config import read_yaml, validated
from monitor.settings import Settings, load_settings
from monitor.setup.own_files import write_unless_edited

log = logging.getLogger(__name__)

Answers = dict[str, Any]  # by the settings' keys; None removes a key


def _yaml(tree: Answers) -> str:
    return yaml.safe_dump(tree, allow_unicode=True, sort_keys=False) if tree else ""


def _without_password(value: Any) -> Any:
    is_login = isinstance(value, dict) and "password" in value
    return value | {"password": "..."} if is_login else value


class SettingsFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.earlier = load_settings(path if path.exists() else None)

    def settings(self, answers: Answers) -> Settings:
        """What the answers make of the earlier settings."""
        given = {key: value for key, value in answers.items() if value is not None}
        kept = {key: value for key, value in self.earlier if key not in answers}
        return validated(Settings, kept | given, "setup")

    def save(self, answers: Answers) -> Settings:
        """The settings that are in force afterwards. An edited file stays as it is."""
        wanted = self.settings(answers)
        merged = (read_yaml(self.path) if self.path.exists() else {}) | answers
        values = wanted.model_dump(mode="json", include={"latitude", "longitude"})
        if wanted.place:  # the file's own were read as text
            merged |= values | {"prefer_recorded_place": wanted.prefer_recorded_place}
        tree = {key: value for key, value in merged.items() if value is not None}
        if write_unless_edited(self.path, _yaml(tree)):
            log.info("wrote %s", self.path)
            return wanted
        changed = [key for key in answers if getattr(wanted, key) != getattr(self.earlier, key)]
        if not changed:
            log.info("%s already has these settings", self.path)
            return self.earlier
        log.warning("you have edited %s, so it stays as it is. Set these in it:", self.path)
        for line in _yaml({key: _without_password(answers[key]) for key in changed}).splitlines():
            log.info("  %s", line)
        return self.earlier
