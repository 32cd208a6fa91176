"""Measurements. None reads the settings file that `songpost setup` wrote for the developer."""

import os
from pathlib import Path

os.environ["XDG_CONFIG_HOME"] = str(Path(__file__).parents[1] / ".tools/benchmark-config")
