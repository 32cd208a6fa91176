"""Which model, thresholds and version of Songpost made an export."""

from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version

from monitor.store.analyses import Analysis
from monitor.store.records import Records

COLUMNS = ("model", "threshold", "songpost_version")
AS_REPORTED = "as reported"  # whatever thresholds a live station had at the time


@dataclass(frozen=True)
class Provenance:
    records: Records
    analysis: Analysis | None  # of a survey

    @cached_property
    def version(self) -> str:
        return version("songpost")

    @cached_property
    def model(self) -> str:
        """A live station may have run several."""
        return self.analysis.model if self.analysis else "; ".join(self.records.models())

    @cached_property
    def _ids(self) -> dict[str, int]:
        return {label.scientific_name: key for key, label in self.records.labels.items()}

    def threshold(self, scientific_name: str | None) -> float | str:
        """The usual one for None."""
        key = self._ids.get(scientific_name or "")
        return self.records.query.thresholds.of(key) or AS_REPORTED

    def cells(self, scientific_name: str | None) -> tuple[str, float | str, str]:
        """Under `COLUMNS`."""
        return self.model, self.threshold(scientific_name), self.version

    def sentence(self, most_species: int | None = None) -> str:
        """Beyond `most_species`, those with a threshold of their own are only counted."""
        thresholds = self.records.query.thresholds
        labels = self.records.labels
        own = sorted(
            f"{labels[key].scientific_name} {value:g}"
            for key, value in thresholds.by_species.items()
        )
        exceptions = f", but {', '.join(own)}" if own else ""
        if most_species is not None and len(own) > most_species:
            exceptions = f", but {len(own)} species have their own"
        program = f"Songpost {self.version}"
        if self.analysis and self.analysis.version != self.version:
            program += f" (analysed by {self.analysis.version})"
        return f"{program}; model {self.model or 'unknown'}; threshold {self.threshold(None)}{exceptions}"
