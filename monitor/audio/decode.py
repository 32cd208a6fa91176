"""The one decoder, for files and streams alike."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import NamedTuple, Self

import av
import numpy as np
from av.container import InputContainer

from monitor.audio.containers import check_format, open_bare_samples, open_container, states_length
from monitor.audio.endings import Ending, read_ending
from monitor.audio.frames import Frame, timed_frames
from monitor.audio.mpeg import MpegFile, is_mpeg
from monitor.audio.riff import read_riff
from monitor.audio.samples import Floats
from monitor.audio.triggered import Expander, states_trigger
from monitor.common.errors import SongpostError

log = logging.getLogger(__name__)

LONGEST_S = 31 * 86_400  # a length or a gap beyond this is not believed
FILE_BLOCK_S = 1.0
EXACT_S = 1e-4  # within which a stated length is that of the audio
CODEC_DELAY_S = 0.2  # by which a whole file may fall short of its stated length
MARKER_KEEPING_CODECS = {"pcm_s16le", "flac", "wavpack"}  # an AudioMoth's own, and for archives


class Block(NamedTuple):
    """Consecutive audio at its native rate."""

    samples: Floats  # (frames, channels), full scale is 1
    rate_hz: int
    gap_s: float = 0.0  # audio is missing just before this block

    @property
    def channels(self) -> int:
        return int(self.samples.shape[1])

    @property
    def duration_s(self) -> float:
        return len(self.samples) / self.rate_hz

    def pieces(self, duration_s: float) -> Iterator["Block"]:
        """The same audio in blocks no longer than `duration_s`. The gap stays with the first."""
        size = round(duration_s * self.rate_hz)
        for at in range(0, len(self.samples), size):
            yield Block(self.samples[at : at + size], self.rate_hz, self.gap_s if at == 0 else 0)

    def with_channels(self, channels: Sequence[int]) -> "Block":
        """Only these channels, counted from 1; or all, if none is given."""
        if not channels:
            return self
        if max(channels) > self.channels:
            raise SongpostError(f"it has no channel {max(channels)}; check `channels`")
        return self._replace(samples=self.samples[:, [number - 1 for number in channels]])


def _joined(parts: list[Floats]) -> Floats:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def _blocks(frames: Iterable[Frame], block_s: float) -> Iterator[Block]:
    """A gap, or a change of rate or channels, ends a block early."""
    parts: list[Floats] = []
    size = 0
    block_rate_hz = 0
    block_gap_s = 0.0
    try:
        for samples, rate_hz, gap_s in frames:
            if parts and (
                gap_s or rate_hz != block_rate_hz or samples.shape[1] != parts[0].shape[1]
            ):
                yield Block(_joined(parts), block_rate_hz, block_gap_s)
                parts = []
            if not parts:
                check_format(rate_hz, samples.shape[1])
                size = 0
                block_rate_hz = rate_hz
                block_gap_s = gap_s
            parts.append(samples)
            size += len(samples)
            if size >= block_s * rate_hz:
                yield Block(_joined(parts), block_rate_hz, block_gap_s)
                parts = []
    except av.InvalidDataError:
        if parts:
            yield Block(_joined(parts), block_rate_hz, block_gap_s)
        raise
    if parts:
        yield Block(_joined(parts), block_rate_hz, block_gap_s)


def decode(container: InputContainer, block_s: float = 0.0) -> Iterator[Block]:
    """A stream's first audio track, in blocks of at least `block_s`. A bad packet becomes a gap."""
    return _blocks(timed_frames(container), block_s)


class AudioFile:
    """An open recording, decoded piece by piece in constant memory."""

    def __init__(self, path: Path, channels: Sequence[int] = ()) -> None:
        """`channels` chooses some, counted from 1."""
        self.path = path
        self._channels = channels
        with ExitStack() as stack:
            try:
                self._open(stack)
            except (OSError, ValueError, av.FFmpegError) as error:
                raise self._unreadable(error) from None
            self._closing = stack.pop_all()

    def _open(self, stack: ExitStack) -> None:
        path = self.path
        if path.is_fifo():  # opening it would wait for ever
            raise ValueError("it is a pipe")
        self.riff = read_riff(path)
        container = stack.enter_context(open_container(path, self.riff))
        if not container.streams.audio:
            raise SongpostError(f"{path} has no audio track; check that it is a recording")
        track = container.streams.audio[0]
        codec = track.codec_context
        if not codec:
            raise ValueError("its audio is in an unknown encoding")
        if codec.sample_rate:  # a few formats tell it only in their frames
            check_format(codec.sample_rate, codec.layout.nb_channels)
        tags = {**track.metadata, **container.metadata}
        self.tags = {key.casefold(): value for key, value in tags.items()}
        self._ending = Ending() if self.riff else read_ending(path, container.format.name)
        if first_byte := self._ending.overrun_byte:
            container = stack.enter_context(open_bare_samples(path, codec, first_byte))
        self._container = container
        self._stated_s = (container.duration or 0) / av.time_base
        self._mpeg = MpegFile(path, container, self.riff) if is_mpeg(container) else None
        self._is_triggered = states_trigger(self.tags.get("comment", ""))
        self._expander = None
        if codec.layout.nb_channels == 1 and codec.name in MARKER_KEEPING_CODECS:
            data_byte = self.riff.data_byte if self.riff else 0
            self._expander = Expander(data_byte, is_stated=self._is_triggered)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.close()

    @cached_property
    def declared_s(self) -> float:
        """The length in its header, plus a triggered recording's silences. 0 if unknown."""
        if self._is_triggered:
            with suppress(SongpostError), AudioFile(self.path) as again:
                return sum(block.duration_s for block in again.decoded())
        return self._stated_s if 0 < self._stated_s < LONGEST_S else 0.0

    def _unreadable(self, error: Exception, after_s: float = 0.0) -> SongpostError:
        cause = getattr(error, "strerror", None) or error
        where = f" after {after_s:.1f} s" if after_s else ""
        return SongpostError(
            f"cannot read {self.path}{where}: {cause}; check that it is a whole audio file"
        )

    def decoded(self, block_s: float = FILE_BLOCK_S) -> Iterator[Block]:
        """Like `blocks`, but it tells of no damage that it can get past."""
        end_s = 0.0
        try:
            frames = self._mpeg.frames() if self._mpeg else timed_frames(self._container, self.path)
            blocks = _blocks(frames, block_s)
            if self._expander:
                blocks = map(Block._make, self._expander.expanded(blocks))
            for block in blocks:
                if block.gap_s and end_s + block.gap_s > LONGEST_S:
                    raise ValueError("its times jump by more than a month")
                end_s += block.gap_s + block.duration_s
                yield block.with_channels(self._channels)
        except SongpostError as error:
            raise SongpostError(f"{self.path}: {error}") from None
        except (OSError, ValueError, av.FFmpegError) as error:
            raise self._unreadable(error, end_s) from None

    def _seek(self, to_s: float) -> float:
        """Gives the time at which decoding will go on, which is no later."""
        track = self._container.streams.audio[0]
        assert track.time_base
        zero = track.start_time or 0
        target = zero + int(to_s / track.time_base)
        self._container.seek(target, stream=track)
        found = next(self._container.demux(track)).pts
        if found is None or found > target:
            found = target = zero
        self._container.seek(target, stream=track)
        return float((found - zero) * track.time_base)

    def decoded_from(self, begin_s: float, duration_s: float) -> Iterator[Block]:
        """Like `decoded`, but audio before `begin_s` may be passed over, and is then a gap.

        `duration_s` is that of all the decoded audio. If the header agrees, it can be trusted.
        """
        is_plain_wav = self.riff and self.riff.is_length_right and not self._mpeg
        is_exact = is_plain_wav or self._container.format.name == "flac"
        if not is_exact or self._is_triggered or abs(duration_s - self._stated_s) > EXACT_S:
            yield from self.decoded()
            return
        try:
            skipped_s = self._seek(begin_s)
        except av.FFmpegError as error:
            raise self._unreadable(error) from None
        blocks = self.decoded()
        yield from (first._replace(gap_s=skipped_s) for first in islice(blocks, 1))
        yield from blocks

    def _length_fault(self, end_s: float) -> str | None:
        if self.riff:
            return None if self.riff.is_length_right else "its header gives a wrong length"
        if self._ending.overrun_byte:
            return "its header gives a wrong length"
        if states_length(self._container) and end_s < self._stated_s - CODEC_DELAY_S:
            return f"it is cut short of the {self._stated_s:.1f} s that its header gives"
        if self._ending.is_early or (self._mpeg and self._mpeg.is_cut_short):
            return "it is cut short"
        return None

    def blocks(self, block_s: float = FILE_BLOCK_S) -> Iterator[Block]:
        """All the audio there is. Damage is raised last, once the rest has been given."""
        heard_s = 0.0
        missing_s = 0.0
        for block in self.decoded(block_s):
            heard_s += block.duration_s
            missing_s += block.gap_s
            yield block
        if not heard_s:
            raise SongpostError(f"{self.path} holds no audio; check that it was copied whole")
        if fault := self._length_fault(heard_s + missing_s):
            log.warning("%s: %s; read the %.1f s that it holds", self.path, fault, heard_s)
        if missing_s:
            doubt = ", at estimated times" if self._mpeg else ""
            raise SongpostError(
                f"{self.path} is damaged: {missing_s:.2f} s could not be decoded; "
                f"the rest was read{doubt}"
            )


def read_audio(path: Path) -> Block:
    """A whole file in memory."""
    with AudioFile(path) as file:
        blocks = list(file.blocks())
    if len({(block.rate_hz, block.channels) for block in blocks}) > 1:
        raise SongpostError(f"{path} changes rate or channels part-way; convert it to one format")
    return Block(np.concatenate([block.samples for block in blocks]), blocks[0].rate_hz)
