"""One recording to learn from."""

from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from pathlib import Path
from typing import Literal

from monitor.common.place import Place
from monitor.common.text import tidy
from monitor.evaluation.label_rows import NO_BIRD
from monitor.models.labels import canonical

# site: unlabelled audio of the place where a gate will work. unlabelled: for a teacher to label.
Kind = Literal["bird", "noise", "speech", "site", "unlabelled"]


@dataclass(frozen=True)
class Recording:
    """An audio file, or an annotated span of one, and what is known about it."""

    path: Path
    kind: Kind
    species: str = ""
    common_name: str = ""
    span_s: tuple[float, float] | None = None
    recordist: str = ""
    licence: str = ""
    place: Place | None = None
    date: str = ""
    time: str = ""
    background: tuple[str, ...] = ()  # other species in it, as the recordist wrote them

    @property
    def when(self) -> datetime | None:
        """Its local time, in the zone that its longitude suggests."""
        try:
            local = datetime.fromisoformat(f"{self.date}T{self.time.zfill(5)}")
        except ValueError:
            return None
        hours = round(self.place.longitude / 15) if self.place else 0
        return local.replace(tzinfo=timezone(timedelta(hours=hours)))


def bird_recording(path: Path, name: str, common_name: str = "") -> Recording:
    """`name` is like `Turdus merula`, `Turdus_merula` or `Turdus merula_Blackbird`.

    A name that stands for no bird makes it a recording of noise.
    """
    scientific_name, _, second_name = name.partition("_")
    if " " not in scientific_name:
        scientific_name = name.replace("_", " ")
        second_name = ""
    species = canonical(scientific_name)
    kind: Kind = "noise" if species.casefold() in NO_BIRD else "bird"
    if " " in species:
        species = species[0].upper() + species[1:].lower()
    return Recording(path.resolve(), kind, species, tidy(common_name or second_name) or species)


def noise_recording(path: Path, label: str) -> Recording:
    """Sound without birds. Of all labels, only `speech` makes a difference."""
    return Recording(path.resolve(), "speech" if label.casefold() == "speech" else "noise")
