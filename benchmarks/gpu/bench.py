"""What the steps share: their folder, their device, and the rows that they give."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from monitor.mqtt.embedded import HOST, embedded_broker
from monitor.settings import MqttSettings
from tests.support import Listener, free_port


class Row(NamedTuple):
    check: str
    result: str
    passed: bool = True  # a timing passes if its work was all done, however slowly


@dataclass(frozen=True)
class Bench:
    folder: Path
    device: str
    small: bool

    @property
    def on_gpu(self):
        return self.device == "cuda"

    @property
    def data(self):
        """Synthetic songs to train on."""
        return self.folder / "data"

    def sized(self, *, gpu, cpu, small):
        if self.small:
            return small
        return gpu if self.on_gpu else cpu

    def broker(self, name):
        """Starts the embedded broker. Gives a settings file that names it, and a subscriber."""
        port = free_port()
        settings = {
            "mqtt": {"url": f"mqtt://{HOST}:{port}", "protocol": "3.1.1"},
            "dashboard": {"enabled": False},
            "device": self.device,
        }
        embedded_broker(MqttSettings.model_validate(settings["mqtt"]))
        path = self.folder / f"{name}.yaml"
        path.write_text(json.dumps(settings))
        return path, Listener(port)
