"""What the length and the number of files cost a replay."""

import tempfile
from pathlib import Path

import soundfile

from benchmarks.support import RATE_HZ, looped, sound, timed
from tests.support import SONGPOST


def replay(path):
    return timed(*SONGPOST, "replay", path, "--format", "csv")


def main():
    day = sound("day")
    with tempfile.TemporaryDirectory() as scratch:
        folder, ten_minutes, costs = Path(scratch), day[: 600 * RATE_HZ], {}
        for name, repeats in (("short", 1), ("long", 60)):
            with soundfile.SoundFile(
                folder / f"{name}.wav", "w", RATE_HZ, 1, "PCM_16", format="RF64"
            ) as file:
                for _ in range(repeats):
                    file.write(ten_minutes)
            costs[name] = replay(folder / f"{name}.wav")
        print(
            f"peak memory: 10 minutes {costs['short'].memory_mb:.0f} MB, 10 hours {costs['long'].memory_mb:.0f} MB",
            flush=True,
        )
        looped(ten_minutes, folder / "many", 5000, 5)
        many = replay(folder / "many").wall_s
        whole = costs["long"].wall_s * 5000 * 5 / 36_000
        print(
            f"5,000 files of 5 s: {many:.1f} s; the same audio in one file: {whole:.1f} s; lost {1 - whole / many:.0%}"
        )


if __name__ == "__main__":
    main()
