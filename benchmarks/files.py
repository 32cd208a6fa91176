"""What the length and the number of files cost a replay."""

import tempfile
from functools import partial
from pathlib import Path

import soundfile

from benchmarks.support import RATE_HZ, in_turn, looped, sound, timed
from tests.support import SONGPOST


def main():
    ten_minutes = sound("day")[: 600 * RATE_HZ]
    with tempfile.TemporaryDirectory() as scratch:
        paths = [Path(scratch, name) for name in ("short.wav", "long.wav", "many")]
        for path, repeats in zip(paths, (1, 60), strict=False):
            with soundfile.SoundFile(path, "w", RATE_HZ, 1, "PCM_16", format="RF64") as file:
                for _ in range(repeats):
                    file.write(ten_minutes)
        looped(ten_minutes, paths[2], 5000, 5)
        short, long, many = in_turn(
            3, *(partial(timed, *SONGPOST, "replay", path, "--format", "csv") for path in paths)
        )
    whole_s = long.wall_s * 5000 * 5 / 36_000
    print(f"peak memory: 10 minutes {short.memory_mb:.0f} MB, 10 hours {long.memory_mb:.0f} MB")
    print(
        f"5,000 files of 5 s: {many.wall_s:.1f} s; the same audio in one file: {whole_s:.1f} s; lost {1 - whole_s / many.wall_s:.0%}"
    )


if __name__ == "__main__":
    main()
