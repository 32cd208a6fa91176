"""The memory of a live station, with its dashboard in use, clips, a place and Mosquitto."""

import time
from typing import Annotated

import numpy as np
import psutil
import typer

from benchmarks.soak import scene, station
from benchmarks.support import import_birdnet, looped, memory_mb, sound
from tests.support import Listener, Mosquitto, free_port, request

JURA = ("--latitude", 46.5, "--longitude", 6.0)
PAGES = ("stations", "day", "season", "detections", "review", "precision", "labels")
LOOKS_AFTER_S = 20  # the dashboard is left alone until then
READ_EACH_S = 0.1


def browse(port):
    """Ask for every page, the live spectrogram, and the latest clips with their spectrograms."""
    content = {page: request(port, f"/api/{page}")[1] for page in PAGES}
    for source in content["stations"]["live"]:
        request(port, f"/api/live/{source}")
    with_clips = [row for row in content["detections"]["detections"] if row["clip"]]
    for row in with_clips[:4]:
        request(port, f"/api/clips/{row['id']}.png")
        request(port, f"/api/clips/{row['id']}.flac")


def main(
    model: Annotated[str | None, typer.Option(help="By default BirdNET 2.4.")] = None,
    seconds: Annotated[int, typer.Option(min=2 * LOOKS_AFTER_S)] = 120,
    workers: Annotated[int, typer.Option(help="4 is as on a Raspberry Pi.")] = 4,
):
    """The dawn chorus plays at its own pace. The resident size also counts libraries that others share."""
    with scene() as (folder, keep):
        if model is None:
            model = folder / "birdnet"
            import_birdnet(model)
        broker = keep(Mosquitto(folder))
        heard = keep(Listener(broker.port))
        (file,) = looped(sound("dawn"), folder / "in", 1, seconds + 10)
        port = free_port()
        flags = ["--model", model, "--mqtt", broker.url, "--port", port, "--workers", workers]
        running = keep(station(folder, "--source", file, "--device=cpu", *JURA, *flags))
        process = psutil.Process(running.process.pid)
        readings = []  # the second, and the proportional and the resident size
        began_s = time.monotonic()
        browsed_s = LOOKS_AFTER_S
        while (now_s := time.monotonic() - began_s) < seconds:
            readings.append((now_s, memory_mb(process.pid), process.memory_info().rss / 1e6))
            if now_s > browsed_s:
                browse(port)
                browsed_s += 5
            time.sleep(READ_EACH_S)
        times_s, pss_mb, resident_mb = np.array(readings).T
        stages = {
            "starting": times_s < LOOKS_AFTER_S / 2,
            "listening": (times_s >= LOOKS_AFTER_S / 2) & (times_s < LOOKS_AFTER_S),
            "with the dashboard open": times_s >= LOOKS_AFTER_S,
        }
        for name, during in stages.items():
            print(
                f"{name}: at most {pss_mb[during].max():.0f} MB (PSS), "
                f"{resident_mb[during].max():.0f} MB resident"
            )
        clips = list((folder / "data").rglob("*.flac"))
        print(f"{len(heard.on('/detections'))} reports arrived, and {len(clips)} clips were kept")


if __name__ == "__main__":
    typer.run(main)
