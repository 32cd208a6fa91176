"""The packets of a file's first audio track, found again past damage where FFmpeg gives up."""

import mmap
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import av
from av.container import InputContainer

type Packets = Iterator[av.Packet[av.AudioStream]]

OGG_SEARCH_BYTES = 1 << 15  # FFmpeg gives up on finding the next page, but only beyond this
WAVPACK_MARK = b"wvpk"  # begins each block
WAVPACK_FLAG_BYTE = 25
WAVPACK_FIRST_CHANNELS = 8  # a flag: this block is the first of those that share a time


def track_packets(container: InputContainer) -> Packets:
    return container.demux(container.streams.audio[0])


def _ogg_packets(container: InputContainer, path: Path) -> Packets:
    for _ in range(path.stat().st_size // OGG_SEARCH_BYTES):
        with suppress(av.InvalidDataError):
            yield from track_packets(container)
            return
    yield from track_packets(container)


def _next_wavpack_block(path: Path, after_byte: int) -> int | None:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        end = len(content) - WAVPACK_FLAG_BYTE
        position = after_byte
        while (position := content.find(WAVPACK_MARK, position + 1, end)) >= 0:
            if content[position + WAVPACK_FLAG_BYTE] & WAVPACK_FIRST_CHANNELS:
                return position
    return None


def _wavpack_packets(path: Path) -> Packets:
    """Each block states its own time, so the file can be opened again at any of them."""
    position: int | None = 0
    while position is not None:
        options = {"skip_initial_bytes": str(position)}
        with (
            suppress(av.InvalidDataError, av.EOFError),
            av.open(f"file:{path}", format="wv", options=options) as container,
        ):
            container.streams.audio[0].codec_context.options = {"err_detect": "crccheck+explode"}
            for packet in track_packets(container):
                position = packet.pos or position
                yield packet
        position = _next_wavpack_block(path, position)


def file_packets(container: InputContainer, path: Path) -> Packets:
    match container.format.name:
        case "ogg":
            return _ogg_packets(container, path)
        case "wv":
            return _wavpack_packets(path)
    return track_packets(container)
