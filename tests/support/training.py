"""A small synthetic data set, and a recipe that learns it in seconds."""

import csv
import json

import numpy as np
import torch

from monitor.audio.synthetic import RATE_HZ, verse
from tests.support.audio import SYNTHETIC_SPECIES, synthetic_song, write
from tests.support.commands import songpost

CPU = torch.device("cpu")
SPECIES = ("Cisticola juncidis", "Streptopelia decaocto", "Tringa nebularia")
TINY = {
    "folds": 3,
    "min_recordings": 2,
    "members": [
        {
            "name": "tiny",
            "front_end": {"bands": 32, "hop_size": 1024, "reference": "background"},
            "network": {"name": "test_resnet", "pretrained": False},
            "mixing": {"follow_events": True},
            "optimiser": {
                "steps": 60,
                "batch_size": 12,
                "learning_rate": 0.01,
                "validate_every": 20,
                "ranking_weight": 1,
            },
        }
    ],
}
SONGLESS_VERSE = 2


def recordings_of(folder, species, count):
    """Writes takes of a synthetic song, each by another recordist, and gives their rows."""
    return [
        {
            "path": write(
                folder / f"{species}/{take}.flac", synthetic_song(species, take, RATE_HZ), RATE_HZ
            ),
            "scientific_name": species,
            "common_name": SYNTHETIC_SPECIES[species].common_name,
            "recordist": f"recordist {take}",
            "latitude": 45 + take,
            "longitude": 5 + take,
            "date": f"2027-05-{take + 1:02}",
            "time": "05:30",
        }
        for take in range(count)
    ]


def noises(folder, count):
    """Writes clips of a breeze, and gives their rows. Every third has a buzz for a voice."""
    time_s = np.arange(5 * RATE_HZ) / RATE_HZ
    syllables = np.sin(2 * np.pi * 2 * time_s) ** 2
    rows = []
    for number in range(count):
        wave = np.roll(verse(SONGLESS_VERSE)[:, 0], 999 * number)
        label = "wind" if number % 3 else "speech"
        if label == "speech":
            wave = wave + 0.2 * syllables * ((110 + 5 * number) * time_s % 1 - 0.5)
        rows.append(
            {"path": write(folder / f"{label}/{number}.flac", wave, RATE_HZ), "label": label}
        )
    return rows


def write_table(path, rows, columns):
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["file", *columns])
        writer.writerows([row["path"], *(row[key] for key in columns)] for row in rows)
    return path


def write_data(folder):
    """Writes birds.csv, noise.csv and the recipe tiny.yaml."""
    birds = [row for species in SPECIES for row in recordings_of(folder, species, 8)]
    write_table(folder / "birds.csv", birds, [key for key in birds[0] if key != "path"])
    write_table(folder / "noise.csv", noises(folder, 18), ["label"])
    (folder / "tiny.yaml").write_text(json.dumps(TINY))
    return folder


def train(data, recipe, out, *more):
    tables = ("--data", data / "birds.csv", "--noise", data / "noise.csv")
    return songpost("train", recipe, *tables, "--out", out, *more)
