"""Opening a file with FFmpeg, and refusing a header that no recorder writes."""

from pathlib import Path

import av
from av.container import InputContainer
from av.stream import Disposition

from monitor.audio.riff import Riff

LOWEST_RATE_HZ = 4_000
HIGHEST_RATE_HZ = 800_000
MOST_CHANNELS = 64
MOST_SAMPLES_PER_S = 3_200_000  # over all channels, which bounds the memory that a file takes
SMALLEST_WAV_PACKET_BYTES = 1 << 14
LARGEST_WAV_PACKET_BYTES = 1 << 18
# FFmpeg's names for the formats whose length it reads from the header, and does not guess.
STATING_LENGTH = {"flac", "wv", "ape", "tta", "aiff", "au", "mov", "matroska", "asf"}


def check_format(rate_hz: int, channels: int) -> None:
    if not LOWEST_RATE_HZ <= rate_hz <= HIGHEST_RATE_HZ:
        raise ValueError(f"its rate of {rate_hz} Hz is outside 4 to 800 kHz")
    most = min(MOST_CHANNELS, MOST_SAMPLES_PER_S // rate_hz)
    if channels > most:
        raise ValueError(f"it has {channels} channels, and at {rate_hz} Hz the most is {most}")


def _open_wav(path: Path, riff: Riff) -> InputContainer:
    # Large packets are cheap to decode, but opening searches all of the first for other codecs.
    packet_bytes = max(path.stat().st_size // 32, SMALLEST_WAV_PACKET_BYTES)
    options = {
        "max_size": str(min(packet_bytes, LARGEST_WAV_PACKET_BYTES)),
        "ignore_length": str(int(riff.understated)),
        "max_probe_packets": "1",
        "probesize": "32",
    }
    return av.open(f"file:{path}", format="wav", options=options)


def open_container(path: Path, riff: Riff | None) -> InputContainer:
    if riff:
        return _open_wav(path, riff)
    container = av.open(f"file:{path}")
    if container.format.name != "aac":
        return container
    # FFmpeg's AAC parser counts positions as if there were no damage between the frames.
    container.close()
    return av.open(f"file:{path}", format="aac", options={"fflags": "+noparse"})


def open_bare_samples(path: Path, codec: av.AudioCodecContext, first_byte: int) -> InputContainer:
    """The file from `first_byte` to its end, as uncompressed audio."""
    if not codec.name.startswith("pcm_"):
        raise ValueError("its header gives a wrong length")
    options = {
        "sample_rate": str(codec.sample_rate),
        "ch_layout": f"{codec.layout.nb_channels}C",
        "skip_initial_bytes": str(first_byte),
    }
    return av.open(f"file:{path}", format=codec.name.removeprefix("pcm_"), options=options)


def states_length(container: InputContainer) -> bool:
    """Whether its audio must last as long as its header says. A film may outlast its sound."""
    is_film = any(
        Disposition.attached_pic not in each.disposition for each in container.streams.video
    )
    return not is_film and container.format.name.partition(",")[0] in STATING_LENGTH
