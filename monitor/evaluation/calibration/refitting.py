"""Fitting an existing bundle to a user's own audio."""

import logging
import shutil
from itertools import filterfalse, islice
from pathlib import Path

import numpy as np

from monitor.audio.files import find_recordings
from monitor.common.errors import SongpostError
from monitor.evaluation.annotations import Annotations
from monitor.evaluation.calibration.calibration_set import CalibrationSet
from monitor.evaluation.calibration.fitting import fit
from monitor.evaluation.coverage import check_coverage
from monitor.evaluation.ground_truth import GroundTruth
from monitor.evaluation.predicting import is_tail
from monitor.models.bundle import Bundle, Manifest, find_bundle
from monitor.models.staging import staged
from monitor.pipeline.analyser import Analyser
from monitor.replay.job import Replay
from monitor.settings import Settings

log = logging.getLogger(__name__)

MOST_MEMBER_SCORES = 30_000_000  # held in memory


def _with_settings(manifest: Manifest, settings: Settings) -> Manifest:
    """With the user's interval and threshold. Calibration holds for one length of interval only."""
    interval_s = settings.interval_s or manifest.interval_s
    return manifest.model_copy(
        update={
            "interval_s": interval_s,
            "calibrated": manifest.calibrated and interval_s == manifest.interval_s,
            "min_confidence": settings.min_confidence or manifest.min_confidence,
        }
    )


def _shuffled_recordings(audio: Path, annotations: Annotations | None) -> list[str]:
    """Shuffled, so that the first are a fair sample when there is more than memory holds."""
    names = annotations.file_names if annotations else find_recordings([str(audio)])
    if not names:
        raise SongpostError(f"no recordings in {audio}")
    shuffled: list[str] = np.random.default_rng(0).permutation(names).tolist()
    return shuffled


def _write_copy(source: Path, manifest: Manifest, out: Path) -> Manifest:
    """Copy the bundle in `source` to `out`, under this manifest and the folder's name."""
    renamed = manifest.model_copy(update={"name": out.resolve().name})
    with staged(out) as folder:
        for name in manifest.checksums:
            shutil.copyfile(source / name, folder / name)
        return Bundle.write(folder, renamed).manifest


def refit(
    settings: Settings,
    audio: Path,
    annotations: Annotations | None,
    codes: dict[str, str],
    out: Path | None,
) -> tuple[Manifest, list[str]]:
    """Fit the bundle that `settings` names, in place or as a copy in `out`.

    Gives the new manifest, and the files that could not be read.
    """
    if annotations:
        check_coverage(annotations)
    bundle = Bundle.load(find_bundle(settings.model))
    manifest = _with_settings(bundle.manifest, settings)
    names = _shuffled_recordings(audio, annotations)
    analyser = Analyser(settings, bundle=Bundle(bundle.folder, manifest))
    job = Replay(analyser, names)
    ground_truth = GroundTruth(annotations, manifest.labels, codes) if annotations else None

    most_intervals = MOST_MEMBER_SCORES // (len(manifest.labels) * len(manifest.members))
    intervals = filterfalse(is_tail, job.intervals(names))
    if ground_truth:
        intervals = filterfalse(ground_truth.has_open_name, intervals)
    scored = analyser.scored(islice(intervals, most_intervals), exhaustive=True)
    calibration_set = CalibrationSet.gather(
        (item, ground_truth.present_in(item.interval) if ground_truth else None) for item in scored
    )
    log.info("fitting on %d intervals", len(calibration_set.presence))
    fitted = fit(manifest, calibration_set)

    if out:
        return _write_copy(bundle.folder, fitted, out), job.failures
    return Bundle(bundle.folder, fitted).saved().manifest, job.failures
