"""Where a replay's time goes, on one core, beside the floor: the bare library call of each stage."""

import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from pkgutil import resolve_name
from unittest.mock import patch

import typer

from benchmarks.support import looped, sound
from monitor.pipeline.analyser import Analyser
from monitor.replay.job import Replay
from monitor.settings import Settings

STAGES = {  # each with the calls that it cannot do without
    "decoding and cutting": (None, ["monitor.audio.decode._samples"]),
    "checking the signal": ("monitor.pipeline.cascade.signal_fault", []),
    "resampling": ("monitor.pipeline.features.Features._wave", ["soxr.resample"]),
    "STFT": ("monitor.pipeline.features.power_spectrum", ["numpy.fft.rfft"]),
    "spectrograms": ("monitor.pipeline.features.spectrogram", ["numpy.log", "numpy.sort"]),
    "networks": ("monitor.models.model.Model.scores", ["onnxruntime.InferenceSession.run"]),
}


def main(
    minutes: float = 30, model: str = "starter", work: list[str] = ("dawn", "day", "no-birds")
):
    spent_s = Counter()

    def clocked(name):
        inner = resolve_name(name)

        def outer(*arguments, **options):
            began_s = time.perf_counter()
            result = inner(*arguments, **options)
            spent_s[name] += time.perf_counter() - began_s
            return result

        return patch(name, outer)

    analyser = Analyser(Settings(model=model, device="cpu", workers=1))
    for entry in analyser.manifest.entries:
        analyser.model.session(entry)
    for each in work:
        with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
            names = [str(looped(sound(each), Path(scratch), 1, 60 * minutes)[0])]
            for whole, floor in STAGES.values():
                for name in filter(None, [whole, *floor]):
                    stack.enter_context(clocked(name))
            spent_s.clear()
            began_s = time.perf_counter()
            for _ in Replay(analyser, names).intervals(names):
                pass
            spent_s[None] = time.perf_counter() - began_s
            floor_s = dict(spent_s)
            intervals = list(Replay(analyser, names).intervals(names))
            began_s = time.perf_counter()
            reports = [analyser.report(item, replay=True) for item in analyser.scored(intervals)]
            total_s = time.perf_counter() - began_s + spent_s[None]
        times_s, ms = dict(spent_s) | floor_s, 1000 / len(reports)
        reach = Counter(name for report in reports for name in report.members)
        shares = ", ".join(f"{name} {count / len(reports):.0%}" for name, count in reach.items())
        print(f"{each}: {total_s * ms:.1f} ms an interval; reaching {shares}")
        for stage, (whole, floor) in STAGES.items():
            least_s = sum(times_s[name] for name in floor)
            own_s = times_s[whole]
            print(
                f"  {stage}: {own_s * ms:.2f} ms, {own_s / total_s:.0%}; floor {least_s * ms:.2f} ms"
            )


if __name__ == "__main__":
    typer.run(main)
