"""What an earlier release was asked when its archive was made, and the present one is asked again."""

import hashlib
import io

import soundfile

STOP_STEP = 120
TRAIN = [
    "train",
    "recipe.yaml",
    "--data",
    "birds.csv",
    "--noise",
    "noise.csv",
    "--out",
    "run",
    "--device",
    "cpu",
]
SCORE = [
    "replay",
    "unheard",
    "--format",
    "jsonl",
    "--exhaustive",
    "--min-confidence",
    "0",
    "--device",
    "cpu",
]
STATION = [
    "run",
    "--source",
    "card",
    "--model",
    "bundle",
    "--data-dir",
    "station",
    "--station",
    "garden",
    "--timezone",
    "Europe/Paris",
    "--min-confidence",
    "0.5",
    "--device",
    "cpu",
]
RECORDS = (
    "--format jsonl",
    "--format csv",
    "--format raven",
    "--format csv --summary species",
    "--format csv --summary hour",
)
PAGES = (
    "/api/detections",
    "/api/day?day=2027-04-30",
    "/api/day?day=2027-05-01",
    "/api/season?year=2027",
    "/api/review",
    "/api/precision",
)


def clip_digest(content):
    """A clip's rate, its length in frames, and a hash of its samples."""
    samples, rate_hz = soundfile.read(io.BytesIO(content), dtype="int16")
    return [rate_hz, len(samples), hashlib.sha256(samples.tobytes()).hexdigest()]
