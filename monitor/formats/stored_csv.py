"""A store's detections as CSV. A cell that many rows share is made only once."""

import io
import json
from functools import lru_cache
from typing import TextIO

import numpy as np

from monitor.formats.cells import write_csv
from monitor.formats.provenance import Provenance
from monitor.formats.tables import CSV_COLUMNS, HISTORY_COLUMNS
from monitor.store.batches import STEPS, Batch, hand_over
from monitor.store.garbled import Garbled

remembered = lru_cache(maxsize=4096)


@remembered
def _cell(text: str | float | None) -> str:
    line = io.StringIO()
    write_csv(line, [(text, "")])  # a lone empty cell would be quoted
    return line.getvalue().removesuffix(",\n")


@remembered
def _span(members: str) -> str:
    offset_s, duration_s = (float(each.partition(":")[2]) for each in members.split(","))
    return f"{round(offset_s, 6)},{round(offset_s + duration_s, 6)}"


@remembered
def _model(written: str) -> str:
    return _cell(json.loads(written))


class _Lines:
    def __init__(self, provenance: Provenance, as_published: bool) -> None:
        self._as_published = as_published
        self._sites = provenance.records.sites
        self._origin = remembered(self._origin_cells)
        self._survey_model = provenance.analysis and _cell(provenance.analysis.model)
        self._confidences = [f"{step / STEPS:.4f}" for step in range(STEPS + 1)]
        self._names = {}  # these three by species
        self._scientific_names = {}
        self._ends = {}
        for key, label in provenance.records.labels.items():
            name = label.scientific_name
            self._names[key] = f"{_cell(name)},{_cell(label.common_name)}"
            self._scientific_names[key] = _cell(name)
            self._ends[key] = f"{provenance.threshold(name)},{provenance.version}\n"

    def _origin_cells(self, members: str) -> tuple[str, str, str]:
        """The file, the station with the source, and the site."""
        station, source, file = json.loads(f"{{{members}}}").values()
        site = self._sites.of(station, source)
        return _cell(file), f"{_cell(station)},{_cell(source)}", _cell(site.name)

    def _lines(self, batch: Batch) -> list[str]:
        named = batch.model_species.tolist()
        shown = named if self._as_published else batch.counted.tolist()
        files, sources, sites = zip(*map(self._origin, batch.origins), strict=True)
        columns = (
            map(_span, batch.spans),
            map(self._names.__getitem__, shown),
            map(self._confidences.__getitem__, batch.confidences.tolist()),
            files,
            [start or "" for start in batch.starts],
            sources,
            batch.verdicts,
            map(self._scientific_names.__getitem__, named),
            sites,
            [self._survey_model] * len(named) if self._survey_model else map(_model, batch.models),
            map(self._ends.__getitem__, shown),
        )
        return list(map(",".join, zip(*columns, strict=True)))

    def text(self, batch: Batch) -> str:
        try:
            lines = self._lines(batch)
        except (LookupError, ValueError):
            raise Garbled from None
        order = np.lexsort((-batch.confidences, batch.reports, batch.times_us))
        return "".join(map(lines.__getitem__, order.tolist()))


def write_stored_csv(provenance: Provenance, out: TextIO, *, as_published: bool) -> None:
    """In order of time, and in each report the surest first. With `as_published`, none is renamed or left out."""
    lines = _Lines(provenance, as_published)
    write_csv(out, [CSV_COLUMNS + HISTORY_COLUMNS])
    hand_over(
        provenance.records,
        lambda batch: out.write(lines.text(batch)),
        as_published=as_published,
        with_models=not provenance.analysis,
    )
