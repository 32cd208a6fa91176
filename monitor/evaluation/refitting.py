"""Fitting an existing bundle to a user's own audio."""

import logging
import shutil
from pathlib import Path

import numpy as np

from monitor.audio.files import find_recordings
from monitor.common.errors import SongpostError
from monitor.evaluation.annotations import Annotations
from monitor.evaluation.fitting import CalibrationSet, fit
from monitor.evaluation.predictions import GroundTruth
from monitor.models.bundle import Bundle, Manifest, find_bundle
from monitor.models.staging import staged
from monitor.pipeline.analyser import Analyser
from monitor.replay.job import Replay
from monitor.settings import Settings

log = logging.getLogger(__name__)

MOST_VOTES = 30_000_000  # scores held in memory


def refit(
    settings: Settings,
    audio: Path,
    annotations: Annotations | None,
    codes: dict[str, str],
    out: Path | None,
) -> tuple[Manifest, list[str]]:
    """The new manifest, and the files that could not be read."""
    bundle = Bundle.load(find_bundle(settings.model))
    manifest = bundle.manifest
    interval_s = settings.interval_s or manifest.interval_s
    manifest = manifest.model_copy(
        update={
            "interval_s": interval_s,
            "calibrated": manifest.calibrated and interval_s == manifest.interval_s,
            "min_confidence": settings.min_confidence or manifest.min_confidence,
        }
    )
    names = (
        [str(path) for path in annotations.recordings]
        if annotations
        else find_recordings([str(audio)])
    )
    if not names:
        raise SongpostError(f"no recordings in {audio}")
    names = np.random.default_rng(0).permutation(names).tolist()  # in case there is more than fits
    job = Replay(Analyser(settings, bundle=Bundle(bundle.folder, manifest)), names)
    truth = annotations and GroundTruth(annotations, manifest.labels, codes)
    most = MOST_VOTES // (len(manifest.labels) * len(manifest.members))
    scored = job.analyser.scored(
        (each for each, _ in zip(job.intervals(names), range(most), strict=False)), exhaustive=True
    )
    calibration_set = CalibrationSet.gather(
        (item, truth.of(item) if truth else None) for item in scored
    )
    log.info("fitting on %d intervals", len(calibration_set.presence))
    manifest = fit(manifest, calibration_set)
    if out is None:
        return Bundle.write(bundle.folder, manifest).manifest, job.failures
    with staged(out) as folder:
        for name in manifest.checksums:
            shutil.copyfile(bundle.folder / name, folder / name)
        return Bundle.write(
            folder, manifest.model_copy(update={"name": out.resolve().name})
        ).manifest, job.failures
