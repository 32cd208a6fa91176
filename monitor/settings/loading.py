"""Reading the settings from their file, and laying flags over them."""

from pathlib import Path
from typing import Any

from monitor.common.config import read_yaml, validated
from monitor.common.errors import UsageError
from monitor.common.files import user_path
from monitor.settings.sources import is_address, is_microphone
from monitor.settings.station import Settings

PATH_KEYS = {
    "thresholds",
    "species_list",
    "data_dir",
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


def load_settings(config: Path | None, **flags: Any) -> Settings:
    """A flag that was not given is None, False or empty. A mapping overrides within its section."""
    tree = _relative_to(config.parent, read_yaml(config)) if config else {}
    if isinstance(tree.get("mqtt"), str):
        tree["mqtt"] = {"url": tree["mqtt"]}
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
