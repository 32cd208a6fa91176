"""The process that holds a microphone. A hung device then hangs only this, and it can be killed.

Run with a part of a device's name and a count of channels, it writes one line of JSON and then
float32 samples to standard output. With no arguments it lists the devices.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import threading
from typing import Any

BLOCK_S = 0.1
OVERFLOWED = 3


def _without_card(name: str) -> str:
    """ALSA puts the card's number in a name, and that changes when it is plugged in again."""
    return re.sub(r"\s*\((plug)?hw:\d+,\d+\)", "", name).casefold()


def choose(devices: list[dict[str, Any]], wanted: str) -> dict[str, Any]:
    """The device whose name holds `wanted`. A whole name wins over a part of one."""
    matches = [
        device for device in devices if _without_card(wanted) in _without_card(device["name"])
    ]
    exact = [device for device in matches if device["name"] == wanted]
    whole = [device for device in matches if _without_card(device["name"]) == _without_card(wanted)]
    matches = exact or whole or matches
    names = "; ".join(device["name"] for device in matches or devices) or "none"
    if not matches:
        raise LookupError(
            f"no microphone is called {wanted!r}; plug it in, or choose from: {names}"
        )
    if len({device["name"] for device in matches}) > 1:
        raise LookupError(f"{wanted!r} fits several microphones; choose from: {names}")
    return matches[0]


def _leave_when_a_source_goes() -> None:
    """PulseAudio would silently move the stream to another microphone. Exit, to be reopened."""
    with subprocess.Popen(
        ["pactl", "subscribe"],
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env={**os.environ, "LC_ALL": "C"},
    ) as events:
        for line in events.stdout or ():
            if b"'remove' on source #" in line:
                events.kill()
                os._exit(1)


def _capture(arguments: list[str]) -> None:
    try:
        import sounddevice
    except OSError:
        raise LookupError(
            "PortAudio is not installed; install it, as with `apt install libportaudio2`"
        ) from None
    devices = [device for device in sounddevice.query_devices() if device["max_input_channels"]]
    if not arguments:
        print(json.dumps({"devices": [device["name"] for device in devices]}))
        return
    wanted = arguments[0]
    channels = int(arguments[1])
    default = [device for device in devices if device["index"] == sounddevice.default.device[0]]
    if not wanted and not default:
        raise LookupError(
            "no microphone was found; plug one in, or name another source with --source"
        )
    device = choose(devices, wanted) if wanted else default[0]
    rate_hz = int(device["default_samplerate"])
    if wanted and shutil.which("pactl"):
        threading.Thread(target=_leave_when_a_source_goes, daemon=True).start()
    stream = sounddevice.RawInputStream(
        rate_hz, device=device["index"], channels=channels, dtype="float32", latency=2 * BLOCK_S
    )
    stream.start()
    print(json.dumps({"rate_hz": rate_hz, "name": device["name"]}), flush=True)
    while True:
        try:
            samples, overflowed = stream.read(round(BLOCK_S * rate_hz))
            if overflowed:
                os._exit(OVERFLOWED)  # how much is missing is unknown, so the capture ends here
            sys.stdout.buffer.write(samples)
            sys.stdout.buffer.flush()
        except (OSError, sounddevice.PortAudioError):
            os._exit(1)


if __name__ == "__main__":
    try:
        _capture(sys.argv[1:])
    except LookupError as error:
        print(json.dumps({"error": str(error)}), flush=True)
    except Exception as error:
        problem = f"cannot open the microphone ({error}); check that nothing else holds it"
        print(json.dumps({"error": problem}), flush=True)
    sys.stdout.flush()
    os._exit(0)  # closing a stream can hang
