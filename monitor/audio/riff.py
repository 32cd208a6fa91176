"""The chunks of a WAV file: whether its header tells the truth, and what recorders add to it."""

import os
import struct
from dataclasses import dataclass, field
from pathlib import Path

MAX_CHUNKS = 256
MAX_NOTE_BYTES = 1 << 20
NOTES = (b"guan", b"wamd")
SIZE_IS_ELSEWHERE = 0xFFFFFFFF


@dataclass
class Riff:
    understated: bool = False  # audio goes on past the declared length
    overstated: bool = False  # the file ends before it
    data_byte: int = 0  # where the audio begins
    notes: dict[bytes, bytes] = field(default_factory=dict)

    @property
    def is_length_right(self) -> bool:
        return not (self.understated or self.overstated)


def is_chunk_name(name: bytes) -> bool:
    return all(32 <= byte < 127 for byte in name)


def read_riff(path: Path) -> Riff | None:
    """None if this is no WAV file."""
    with path.open("rb") as file:
        head = file.read(12)
        if head[:4] not in (b"RIFF", b"RF64", b"BW64") or head[8:] != b"WAVE":
            return None
        riff = Riff()
        file_size = file.seek(0, os.SEEK_END)
        position = len(head)
        long_size = 0  # of the audio, as RF64's `ds64` chunk gives it
        previous = b""
        for _ in range(MAX_CHUNKS):
            file.seek(position)
            header = file.read(9)
            if header[:1] == b"\0" and header[1:5].isalpha():  # the pad after an odd size
                position += 1
                header = header[1:]
            if len(header) < 8:
                break
            name, size = struct.unpack_from("<4sI", header)
            if name == b"data":
                riff.data_byte = position + 8
                if size == SIZE_IS_ELSEWHERE:
                    size = long_size
            fits_in_file = position + 8 + size <= file_size + 1
            if not (is_chunk_name(name) and fits_in_file):
                riff.overstated = name == b"data"
                is_metadata = name in (*NOTES, b"LIST") or name[:3] in (b"ID3", b"TAG")
                riff.understated = previous == b"data" and not is_metadata
                break
            file.seek(position + 8)
            if name == b"ds64" and size >= 16:
                long_size = int.from_bytes(file.read(16)[8:], "little")
            elif name in NOTES:
                riff.notes[name] = file.read(min(size, MAX_NOTE_BYTES))
            position += 8 + size
            previous = name
        return riff
