"""The `mixing` section of a recipe."""

from typing import Literal, Self

from pydantic import Field, model_validator

from monitor.common.config import Config
from train.augment.elements import Reconstruction
from train.data.audio_cache import Part
from train.data.pools import Pool
from train.data.segmentation import Method

SLOWEST = 0.25
FASTEST = 4


def _check_range(name: str, ends: tuple[float, float]) -> None:
    if ends[0] > ends[1]:
        raise ValueError(f"`{name}` is a range, so give the lower end first")


class Overlay(Config):
    """A kind of sound that is added to the foreground of an example."""

    pool: Pool
    """Where it comes from: `listed` (species to name), `other` (the other birds), `bird` (either),
    `same` (the foreground's species), `neighbour` (another species recorded within a degree of it),
    `stranger` (any bird at another speed), `noise`, `speech`, `site`, `hiss` (generated noise) or
    `unlabelled` (from `--audio`).
    """
    part: Part = "original"
    """Which part of a recording is used: `original`, `low_quality` (after MP3 coding),
    `birds_only`, `noise_only` or `atmos_only` (noise that lasts over a second).
    """
    count: int = Field(default=1, ge=1)
    """The most chunks of this kind that one example gets."""
    probability: float = Field(default=1.0, ge=0, le=1)
    """The chance that each of those chunks is added."""
    level_db: tuple[float, float]
    """The range of its gain. `levelling` says what 0 dB is."""
    length: tuple[float, float] = (1.0, 1.0)
    """The range of its length, as a share of the example's. A shorter chunk is put at a random
    place.
    """

    @model_validator(mode="after")
    def _check(self) -> Self:
        _check_range("level_db", self.level_db)
        if not 0 < self.length[0] <= self.length[1] <= 1:
            raise ValueError("`length` must be two shares above 0 and up to 1, the lower first")
        return self


class Mixing(Config):
    """How an example's waveform is put together: one foreground chunk, and overlays on top of it."""

    foreground: dict[Pool, float] = Field(default={"listed": 1.0})
    """The share of examples that each pool supplies the foreground of. The pools are those of an
    overlay, and an empty one is left out.
    """
    parts: dict[Part, float] = Field(default={"original": 1.0})
    """For a foreground from a bird's or the site's recording, the share that is taken from each
    part of it. The parts are those of an overlay.
    """
    level_db: tuple[float, float] = (0.0, 0.0)
    """The range of the foreground's gain."""
    overlays: tuple[Overlay, ...] = ()
    """The sounds that are added to the foreground."""
    levelling: Literal["loudest", "file"] = "loudest"
    """What 0 dB means: `loudest` brings every chunk's loudest moment to the same level. `file`
    keeps the level that it has in its recording, whose peak is at -3 dB.
    """
    label_overlays: bool = True
    """Whether birds and speech in the overlays are labelled too, and not only the foreground."""
    excuse_background: bool = True
    """Whether a recording's `background_species` count as unknown instead of absent, so that
    nothing is learnt about them from it.
    """
    segmentation: Method = "lasseck"
    """Whose method tells birds from noise, for the parts `birds_only`, `noise_only` and
    `atmos_only`.
    """
    balance: float = Field(default=1.0, ge=0, le=1)
    """A listed species is chosen in proportion to its number of recordings, raised to this power.
    At 1 all recordings are equally likely, and at 0 all species.
    """
    follow_events: bool = False
    """Whether a chunk of a bird's recording is placed over a sound that stands out from the
    background, instead of anywhere.
    """
    short_probability: float = Field(default=0.0, ge=0, le=1)
    """The share of examples that end early and are padded with silence, as the last window of a
    file is.
    """
    jitter_s: float = Field(default=0.0, ge=0)
    """Duration jitter: a chunk is up to this many seconds longer or shorter than the window, and
    its spectrogram is resized to fit.
    """
    skip_probability: float = Field(default=0.0, ge=0, le=1)
    """Time-interval dropout: the chance that a random interval is skipped in the foreground. It
    applies to chunks that are neither rebuilt nor played at another speed.
    """
    shift_probability: float = Field(default=0.0, ge=0, le=1)
    """Cyclic shift: the share of examples that are cut at a random point, with the two pieces
    swapped.
    """
    reconstruction: Reconstruction = Reconstruction()
    """Rebuilding the foreground bird from its sound elements."""
    speeds: dict[Pool, tuple[float, ...]] = Field(default={"stranger": (0.625, 0.7, 1.4, 1.6)})
    """For each pool, the playback speeds to choose from. A speed changes the pitch too, and a
    negative one plays backwards.
    """

    @model_validator(mode="after")
    def _check(self) -> Self:
        _check_range("level_db", self.level_db)
        for name, shares in (("foreground", self.foreground), ("parts", self.parts)):
            if not any(shares.values()) or min(shares.values()) < 0:
                raise ValueError(f"`{name}` needs a share above 0, and none below")
        if self.foreground.keys() & {"same", "neighbour"}:
            raise ValueError("`same` and `neighbour` can supply only overlays")
        pools = {*self.foreground, *(overlay.pool for overlay in self.overlays)}
        if "stranger" in pools and 1 in self.speeds.get("stranger", [1]):
            raise ValueError("strangers need `speeds` other than 1")
        for speeds in self.speeds.values():
            if not speeds or not all(SLOWEST <= abs(speed) <= FASTEST for speed in speeds):
                raise ValueError(
                    f"each pool in `speeds` needs at least one, from {SLOWEST} to {FASTEST} "
                    "forwards or backwards"
                )
        return self
