"""Reading the settings from their file, and laying flags over them."""

import logging
from pathlib import Path
from typing import Any

from monitor.common.config import read_yaml, validated
from monitor.common.errors import UsageError
from monitor.common.files import user_path
from monitor.settings.sources import is_address, is_microphone
from monitor.settings.station import Settings

log = logging.getLogger(__name__)

PLACE_KEYS = ("latitude", "longitude", "elevation_m")
LOGIN_KEYS = {
    "username",
    "password",
    "password_file",
    "ca_file",
    "cert_file",
    "key_file",
    "allow_cleartext",
}
PATH_KEYS = {
    "thresholds",
    "species_list",
    "species_names",
    "data_dir",
    "token_file",
    "password_file",
    "ca_file",
    "cert_file",
    "key_file",
}


def _is_path(key: str, value: str, folder: Path) -> bool:
    """A model may be given by its name instead, and a source by a device's or by an address."""
    if key in ("sources", "spec"):
        return not is_microphone(value) and not is_address(value)
    return key in PATH_KEYS or (key == "model" and (folder / value).is_dir())


def _relative_to(folder: Path, value: Any, key: str = "") -> Any:
    """Paths in a settings file are relative to that file, wherever the command is run."""
    if isinstance(value, dict):
        given = {name: inner for name, inner in value.items() if inner is not None}
        return {name: _relative_to(folder, inner, name) for name, inner in given.items()}
    if isinstance(value, list):
        return [_relative_to(folder, item, key) for item in value]
    if isinstance(value, str) and _is_path(key, value, folder):
        return str(folder / user_path(value))
    return value


def _read_tree(config: Path) -> dict[str, Any]:
    tree: dict[str, Any] = _relative_to(config.parent, read_yaml(config))
    if isinstance(tree.get("mqtt"), str):
        tree["mqtt"] = {"url": tree["mqtt"]}
    return tree


def _with_flags(tree: dict[str, Any], flags: dict[str, Any], config: Path | None) -> Settings:
    if flags.get("latitude") is not None:
        tree.pop("prefer_recorded_place", None)
    for key, value in flags.items():
        if isinstance(value, dict):
            section = tree.get(key, {})
            if not isinstance(section, dict):
                raise UsageError(f"{config}: {key} must hold indented `key: value` lines")
            overrides = {name: given for name, given in value.items() if given is not None}
            tree[key] = section | overrides
        elif value is not None and value is not False and value != []:
            tree[key] = value
    return validated(Settings, tree, config or "settings")


def load_settings(config: Path | None, **flags: Any) -> Settings:
    """A flag that was not given is None, False or empty. A mapping overrides within its section."""
    return _with_flags(_read_tree(config) if config else {}, flags, config)


def default_settings_file() -> Path:
    """The one that `songpost setup` writes. It need not exist."""
    from platformdirs import user_config_path

    return user_config_path("songpost", appauthor=False) / "songpost.yaml"


def load_default_settings(**flags: Any) -> Settings:
    """The default file, if there is one, under the flags.

    Nobody named this file, so none of its place is mixed with another place that flags give, and
    the login for its broker goes to no other.
    """
    config = default_settings_file()
    if not config.exists():
        return load_settings(None, **flags)
    tree = _read_tree(config)
    if tree.get("log_format") != "json":  # whose first line this would be, and not JSON
        log.info("using the settings in %s", config)
    if flags.get("latitude") is not None or flags.get("longitude") is not None:
        tree = {key: value for key, value in tree.items() if key not in PLACE_KEYS}
    own_broker = tree.get("mqtt")
    other_url = flags.get("mqtt", {}).get("url")
    if other_url and isinstance(own_broker, dict) and own_broker.get("url") != other_url:
        tree["mqtt"] = {key: value for key, value in own_broker.items() if key not in LOGIN_KEYS}
    return _with_flags(tree, flags, config)
