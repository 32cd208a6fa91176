"""The process that holds a microphone. A hung device then hangs only this, and it can be killed.

Run with a part of a device's name, a count of channels and what is known of its twins, it writes one
line of JSON and then float32 samples to standard output. With no arguments it lists the devices.

A microphone is known by its name, whatever number its card has. Twins share a name, so each of them
is known by its USB port too.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import threading
from pathlib import Path
from typing import Any, NamedTuple

BLOCK_S = 0.1
OVERFLOWED = 3
CARDS = Path("/sys/class/sound")
_CARD = re.compile(r"\s*\((?:plug)?hw:(\d+),\d+\)")
_PORT = re.compile(r"\s*\(port ([^)]+)\)")

Device = dict[str, Any]  # as PortAudio describes it


class Pin(NamedTuple):
    """What tells a microphone from its twin."""

    model: str
    place: str


def model_of(name: str) -> str:
    """ALSA puts the card's number in a name, and that changes when it is plugged in again."""
    return _PORT.sub("", _CARD.sub("", name)).casefold()


def _usb_identity(card: Path) -> str | None:
    """Its maker and product, if it is on USB."""
    try:
        alias = (card / "device/modalias").read_text()
    except OSError:
        return None
    return alias[: len("usb:v0000p0000")] if alias.startswith("usb:") else None


def _card(name: str) -> Path | None:
    match = _CARD.search(name)
    return CARDS / f"card{match[1]}" if match else None


def _port(name: str) -> str | None:
    """Such as `1-1.2`."""
    card = _card(name)
    if not card or not _usb_identity(card):
        return None
    return (card / "device").resolve().name.partition(":")[0]


def has_twin_card(name: str) -> bool:
    """This also sees a twin that is in use, which PortAudio does not list."""
    card = _card(name)
    identity = _usb_identity(card) if card else None
    identities = [_usb_identity(each) for each in CARDS.glob("card*")] if identity else []
    return identities.count(identity) > 1


def pin_of(device: Device) -> Pin:
    """Without a port, the whole name stands for the place, since it holds the card's number."""
    return Pin(model_of(device["name"]), _port(device["name"]) or device["name"])


def _is_twin(device: Device, devices: list[Device]) -> bool:
    alike = {each["name"] for each in devices if model_of(each["name"]) == model_of(device["name"])}
    return len(alike) > 1 or has_twin_card(device["name"])


def _label(device: Device, devices: list[Device]) -> str:
    name: str = device["name"]
    port = _port(name)
    return f"{name} (port {port})" if port and _is_twin(device, devices) else name


def _labels(chosen: list[Device], devices: list[Device]) -> str:
    return "; ".join(_label(device, devices) for device in chosen) or "none"


def _at_named_place(
    matches: list[Device], devices: list[Device], wanted: str, has_twin: bool
) -> list[Device]:
    """A port must always be the one that was named, and so must the card's number of a twin."""
    if port := _PORT.search(wanted):
        return [device for device in matches if _port(device["name"]) == port[1]]
    if not _CARD.search(wanted):
        return matches
    exact = [device for device in matches if _card(device["name"]) == _card(wanted)]
    return exact or [each for each in matches if not has_twin and not _is_twin(each, devices)]


def choose(
    devices: list[Device], wanted: str, *, has_twin: bool = False, pin: Pin | None = None
) -> Device:
    """The device whose name holds `wanted`. A whole name wins over a part of one."""
    if pin:
        for device in devices:
            if pin_of(device) == pin:
                return device
        raise LookupError(
            f"the microphone at {pin.place} is gone, and no twin may take its place; "
            f"plug it in there, or choose from: {_labels(devices, devices)}"
        )
    matches = [device for device in devices if model_of(wanted) in model_of(device["name"])]
    whole = [device for device in matches if model_of(device["name"]) == model_of(wanted)]
    matches = _at_named_place(whole or matches, devices, wanted, has_twin)
    matches = [device for device in matches if device["name"] == wanted] or matches
    names = _labels(matches or devices, devices)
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
        print(json.dumps({"devices": [_label(device, devices) for device in devices]}))
        return
    wanted = arguments[0]
    channels = int(arguments[1])
    twins = json.loads(arguments[2])
    pin = Pin(*twins["pin"]) if twins["pin"] else None
    default = [device for device in devices if device["index"] == sounddevice.default.device[0]]
    if not wanted and not default:
        raise LookupError(
            "no microphone was found; plug one in, or name another source with --source"
        )
    if wanted or pin:
        device = choose(devices, wanted, has_twin=twins["has_twin"], pin=pin)
    else:
        device = default[0]
    rate_hz = int(device["default_samplerate"])
    if wanted and shutil.which("pactl"):
        threading.Thread(target=_leave_when_a_source_goes, daemon=True).start()
    stream = sounddevice.RawInputStream(
        rate_hz, device=device["index"], channels=channels, dtype="float32", latency=2 * BLOCK_S
    )
    stream.start()
    header = {
        "rate_hz": rate_hz,
        "name": device["name"],
        "pin": pin_of(device),
        "has_twin": twins["has_twin"] or _is_twin(device, devices),
    }
    print(json.dumps(header), flush=True)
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
