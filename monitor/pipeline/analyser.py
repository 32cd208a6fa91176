"""The one pipeline behind `run`, `replay` and `evaluate`: intervals in, reports out, in order."""

import hashlib
import logging
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from functools import cached_property
from typing import Self
from zoneinfo import ZoneInfo

import numpy as np

from monitor.common.errors import UsageError
from monitor.common.processes import usable_cores
from monitor.messages import Detection, Report, utc_text
from monitor.models.bundle import Bundle, Manifest, find_bundle
from monitor.models.model import GPU_BATCH_SIZE, Model
from monitor.models.onnx_session import CPU_BATCH_SIZE, CUDA
from monitor.models.translation import translation_of
from monitor.pipeline.cascade import Cascade, Scored
from monitor.pipeline.device import choose_model
from monitor.pipeline.intervals import Interval, WindowPlan
from monitor.pipeline.species_filter import SpeciesFilter
from monitor.settings import Settings

log = logging.getLogger(__name__)

INTERVAL_BYTES = 2 << 20  # a batch closes early on audio at high rates or with many channels
MOST_THREADS = 8
BATCHES_AHEAD = 3  # of the reader, for each thread
USUAL_MEMBERS = 2  # most intervals leave the cascade after these
LEAST_HOP_S = 0.1
DECIDING_SETTINGS = {
    "station",
    "latitude",
    "longitude",
    "elevation_m",
    "prefer_recorded_place",
    "timezone",
    "overlap_s",
    "exhaustive",
    "min_occurrence",
    "channels",
}


def _interval_s(settings: Settings, manifest: Manifest) -> float:
    interval_s = settings.interval_s or manifest.interval_s
    if manifest.calibrated and interval_s != manifest.interval_s:
        raise UsageError(
            f"{manifest.name} is calibrated for intervals of {manifest.interval_s:g} s; "
            "remove interval_s, or refit the bundle with `songpost models fit`"
        )
    return interval_s


def _overlap_s(settings: Settings, manifest: Manifest) -> float:
    windows_s = [each.front_end.window_s for each in manifest.members if each.takes_overlap]
    if not windows_s:
        if settings.overlap_s:
            log.warning("the overlap is for published models; %s keeps its own", manifest.name)
        return 0.0
    most_s = round(min(windows_s) - LEAST_HOP_S, 6)
    if settings.overlap_s > most_s:
        raise UsageError(
            f"{manifest.name} has windows of {min(windows_s):g} s; "
            f"give an overlap of at most {most_s:g} s"
        )
    return settings.overlap_s


class Analyser:
    """Scores intervals on a pool of threads, and makes their reports."""

    def __init__(
        self,
        settings: Settings,
        *,
        live: bool = False,
        bundle: Bundle | None = None,
        gpu_is_tested: bool = False,
    ) -> None:
        """`live` keeps a lead-in for clips, and heeds the thresholds that reviews have set.

        `gpu_is_tested` is for a worker whose parent has run the self-test on the same machine.
        """
        self.settings = settings
        bundle = bundle or Bundle.load(find_bundle(settings.model))
        bundle = self.bundle = replace(bundle, wants_embeddings=bool(settings.embeddings))
        manifest = self.manifest = bundle.manifest
        self.translation = translation_of(settings, manifest.labels)  # reports are made without it
        interval_s = _interval_s(settings, manifest)
        lead_in_s = settings.clips.lead_in_s if live and settings.clips.enabled else 0
        overlap_s = _overlap_s(settings, manifest)
        self.window_plan = WindowPlan.of(
            [*manifest.gates, *manifest.members], interval_s, lead_in_s, overlap_s
        )
        self._pool = ThreadPoolExecutor(1, "analysis")  # a GPU is called from this thread alone
        if gpu_is_tested:
            self.model = Model(bundle, "cuda")
        else:
            choice = self._pool.submit(choose_model, bundle, settings.device, self.window_plan)
            self.model = choice.result()
        self.on_gpu = self.model.provider == CUDA
        self.cores = settings.workers or usable_cores()
        self.threads = 1 if self.on_gpu else min(self.cores, MOST_THREADS)
        self.batch_size = GPU_BATCH_SIZE if self.on_gpu else CPU_BATCH_SIZE
        if self.threads > 1:
            self._pool = ThreadPoolExecutor(self.threads, "analysis")
        reviewed_thresholds = settings.data_folder() / "thresholds.csv" if live else None
        self.species_filter = SpeciesFilter(
            self.model, settings, reviewed_thresholds, self.translation
        )
        self.cascade = Cascade(self.model, self.window_plan, settings.place_for)
        deciding = settings.model_dump_json(include=DECIDING_SETTINGS)
        self._revision = hashlib.sha256(
            f"{manifest.model_dump_json()}{deciding}{interval_s}".encode()
        ).digest()
        self._thresholds_digest: tuple[object, bytes] = (None, b"")
        log.info(
            "%s: %d species%s, on the %s",
            manifest.name,
            len(manifest.labels),
            "" if manifest.calibrated else ", uncalibrated",
            "GPU" if self.on_gpu else "CPU",
        )
        for note in self.species_filter.notes:
            log.info("note: %s", note)

    def prepared(self) -> Self:
        """Begins loading the networks that most audio needs."""
        if not self.on_gpu:
            for entry in (*self.manifest.gates, *self.manifest.members[:USUAL_MEMBERS]):
                self._pool.submit(self.model.session, entry)
        return self

    def warm_up(self) -> None:
        """Load every network now, so that the first bird waits for none.

        A GPU has already run each of them, in its self-test.
        """
        for entry in self.manifest.entries:
            self.model.session(entry)

    @cached_property
    def model_id(self) -> str:
        """The bundle's name, with a digest that tells it from another of that name."""
        content = self.manifest.model_dump_json(exclude_defaults=True)
        return f"{self.manifest.name}@{hashlib.sha256(content.encode()).hexdigest()[:8]}"

    @property
    def revision(self) -> bytes:
        """Changes with anything that can change a report."""
        thresholds = self.species_filter.thresholds
        if self._thresholds_digest[0] is not thresholds:
            self._thresholds_digest = thresholds, hashlib.sha256(thresholds.tobytes()).digest()
        return self._revision + self._thresholds_digest[1]

    def _batches(self, intervals: Iterable[Interval], size: int) -> Iterator[list[Scored]]:
        batch: list[Scored] = []
        held_bytes = 0
        for interval in intervals:
            batch.append(Scored(interval, self.species_filter.of(interval)))
            held_bytes += interval.audio.nbytes
            if len(batch) >= size or held_bytes >= size * INTERVAL_BYTES:
                yield batch
                batch = []
                held_bytes = 0
        if batch:
            yield batch

    def _score(self, batch: list[Scored], exhaustive: bool) -> list[Scored]:
        self.cascade.score(batch, exhaustive=exhaustive)
        return batch

    def scored(
        self, intervals: Iterable[Interval], *, exhaustive: bool = False, eager: bool = False
    ) -> Iterator[Scored]:
        """Batches run side by side, a few ahead of the reader. `eager` holds nothing back."""
        exhaustive = exhaustive or self.settings.exhaustive
        running: deque[Future[list[Scored]]] = deque()
        for batch in self._batches(intervals, 1 if eager else self.batch_size):
            running.append(self._pool.submit(self._score, batch, exhaustive))
            while running and (
                eager or running[0].done() or len(running) > BATCHES_AHEAD * self.threads
            ):
                yield from running.popleft().result()
        while running:
            yield from running.popleft().result()

    def report_id(self, interval: Interval) -> str:
        origin = interval.origin
        position = f"{origin.source}/{origin.identity}/{origin.offset_s}/{interval.span[0]}"
        return hashlib.sha256(self.revision + position.encode()).hexdigest()[:32]

    @cached_property
    def _station_zone(self) -> ZoneInfo:
        return self.settings.station_zone

    def _assumed_start(self, interval: Interval) -> str | None:
        """For an interval with no start. A time that has no zone is taken to be the station's."""
        origin = interval.origin
        start_s = origin.assumed_start_s
        if start_s is None and origin.start_s is None and origin.clock_start:
            start_s = origin.clock_start.replace(tzinfo=self._station_zone).timestamp()
        return None if start_s is None else utc_text(start_s + interval.offset_s)

    def report(self, item: Scored, *, replay: bool, time_doubtful: bool = False) -> Report:
        interval = item.interval
        labels = self.manifest.labels
        columns = item.detected()
        confidences = [] if item.confidence is None else item.confidence[columns].tolist()
        return Report(
            id=self.report_id(interval),
            station=self.settings.station,
            source=interval.origin.source,
            file=interval.origin.file,
            offset_s=round(interval.offset_s, 6),
            duration_s=round(interval.duration_s, 6),
            start=None if interval.start_s is None else utc_text(interval.start_s),
            assumed_start=self._assumed_start(interval),
            time_doubtful=time_doubtful,
            presence=round(item.presence, 4),
            gated=item.gated,
            dead=bool(item.fault),
            model=self.manifest.name,
            members=[
                member.name
                for member, scores in zip(self.manifest.members, item.member_scores, strict=False)
                if not np.isnan(scores).all()
            ],
            replay=replay,
            detections=[
                Detection(
                    scientific_name=labels[column].scientific_name,
                    common_name=labels[column].common_name,
                    confidence=float(f"{confidence:.4g}"),
                )
                for column, confidence in zip(columns.tolist(), confidences, strict=True)
            ],
        )
