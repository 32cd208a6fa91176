"""Whether a file that is no WAV ends where it should, as far as its bytes show."""

import os
import struct
from pathlib import Path
from typing import BinaryIO, NamedTuple

from monitor.audio.riff import MAX_CHUNKS, is_chunk_name

LARGEST_OGG_PAGE_BYTES = 1 << 16
OGG_PAGE_HEADER_BYTES = 27
OGG_LAST_PAGE = 4  # a flag
UNWRITTEN_BYTES = 4096  # so many zeros end no compressed file


class _Layout(NamedTuple):
    """How a format of uncompressed audio lays out its chunks."""

    first_byte: int
    header: struct.Struct  # a chunk's name and size
    alignment: int
    audio_name: bytes
    preamble_bytes: int  # in the audio's chunk, before its samples
    counts_header: bool = False  # in a chunk's size


_LAYOUTS = {
    "aiff": _Layout(12, struct.Struct(">4sI"), 2, b"SSND", 8),
    "caf": _Layout(8, struct.Struct(">4sq"), 1, b"data", 4),
    "w64": _Layout(40, struct.Struct("<4s12xQ"), 8, b"data", 0, counts_header=True),
}


class Ending(NamedTuple):
    is_early: bool = False  # the file was cut short
    overrun_byte: int | None = None  # where the audio begins, if it goes on past its stated length


def _chunked_ending(file: BinaryIO, file_bytes: int, layout: _Layout) -> Ending:
    position = layout.first_byte
    audio_byte = None
    for _ in range(MAX_CHUNKS):
        file.seek(position)
        header = file.read(layout.header.size)
        if len(header) < layout.header.size:
            break
        name, size = layout.header.unpack(header)
        body = position + layout.header.size
        end = max(body, (position if layout.counts_header else body) + size)
        if audio_byte is not None:
            is_chunk = is_chunk_name(name) and (end <= file_bytes or name[:3] in (b"ID3", b"TAG"))
            return Ending(overrun_byte=None if is_chunk else audio_byte)
        if end > file_bytes:
            return Ending(is_early=True)
        if name == layout.audio_name:
            if size < 0:  # CAF's way to say that the audio goes on to the end
                break
            audio_byte = body + layout.preamble_bytes
        position = end + -end % layout.alignment
    return Ending()


def _ends_with_last_page(tail: bytes) -> bool:
    _, mark, rest = tail.rpartition(b"OggS\0")
    page = mark + rest
    if not mark or len(page) < OGG_PAGE_HEADER_BYTES:
        return False
    body = OGG_PAGE_HEADER_BYTES + page[OGG_PAGE_HEADER_BYTES - 1]
    is_whole = len(page) >= body + sum(page[OGG_PAGE_HEADER_BYTES:body])
    return is_whole and bool(page[5] & OGG_LAST_PAGE)


def read_ending(path: Path, form: str) -> Ending:
    """`form` is FFmpeg's name for the format."""
    with path.open("rb") as file:
        file_bytes = file.seek(0, os.SEEK_END)
        if form in _LAYOUTS:
            return _chunked_ending(file, file_bytes, _LAYOUTS[form])
        file.seek(max(0, file_bytes - LARGEST_OGG_PAGE_BYTES))
        if form == "ogg":
            return Ending(is_early=not _ends_with_last_page(file.read()))
        if form in ("mp3", "aac"):
            return Ending(is_early=file.read().endswith(bytes(UNWRITTEN_BYTES)))
    return Ending()
