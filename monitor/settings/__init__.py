"""A station's settings: one YAML file in which every key has a default, and flags that override it.

The text under each field is its entry in the manual's reference.
"""

from monitor.settings.loading import default_settings_file, load_default_settings, load_settings
from monitor.settings.network import MQTT_PORTS, DashboardSettings, MqttSettings
from monitor.settings.services import AlertSettings
from monitor.settings.sources import SourceSettings
from monitor.settings.station import ClipSettings, Settings
from monitor.settings.values import slug

__all__ = [
    "MQTT_PORTS",
    "AlertSettings",
    "ClipSettings",
    "DashboardSettings",
    "MqttSettings",
    "Settings",
    "SourceSettings",
    "default_settings_file",
    "load_default_settings",
    "load_settings",
    "slug",
]
