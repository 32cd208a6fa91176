"""Reading what a station published and stored."""

import json

from tests.support import (
    songpost,
)


def species(listener, source=""):
    return [
        each["scientific_name"]
        for report in listener.on(f"{source}/detections")
        for each in report["detections"]
    ]


def stored(folder):
    return [
        json.loads(line)
        for line in songpost("records", "--data-dir", folder, "--as-published").stdout.splitlines()
    ]


def configured(tmp_path, **settings):
    (tmp_path / "settings.yaml").write_text(json.dumps(settings))
    return "--config", tmp_path / "settings.yaml"
