"""From training runs to one bundle: export each network, check it, and fit the whole."""

import logging
from collections.abc import Sequence
from pathlib import Path

from export.checkpoints import trained_in
from export.held_out import choose_held_out, held_out_calibration_set
from export.manifest import Options, assemble
from export.provenance import write_credits
from export.student import cascade_allowances
from monitor.common.errors import UsageError
from monitor.evaluation.calibration.fitting import fit, fit_early_exits
from monitor.models.bundle import CREDITS, Bundle, Manifest
from monitor.models.staging import staged
from monitor.pipeline.analyser import Analyser
from monitor.settings import Settings
from train.run import Run

log = logging.getLogger(__name__)

FIT_INTERVALS = 3000


def export_bundle(folders: Sequence[Path], out: Path, options: Options) -> Manifest:
    """The bundle appears in `out` whole or not at all."""
    runs = [Run(folder) for folder in folders]
    trained = [each for run in runs for each in trained_in(run)]
    if not trained:
        raise UsageError("these runs hold no checkpoint; run `songpost train` first")
    held_out = choose_held_out(trained, for_cascade=options.cascade)
    intervals = options.fit_intervals or FIT_INTERVALS
    for name in dict.fromkeys(each.member.name for each in trained if not each.finished):
        log.warning("%s is exported as it stands; `songpost train` would go on with it", name)
    fits_weights = not all(run.plan.recipe.equal_weights for run in runs)
    with staged(out) as folder:
        manifest = assemble(trained, folder, options)
        write_credits(runs, folder / CREDITS)
        log.info("fitting on up to %d intervals of held-out audio", intervals)
        # Without its region and range model, so that recordings from elsewhere are scored too.
        anywhere = Bundle(folder, manifest.model_copy(update={"region": None, "range_model": None}))
        analyser = Analyser(Settings(device="cpu"), bundle=anywhere)
        calibration_set = held_out_calibration_set(held_out, analyser, intervals)
        if options.cascade:
            fitted = fit_early_exits(manifest, calibration_set, cascade_allowances(options.keep))
        else:
            fitted = fit(manifest, calibration_set, fits_weights=fits_weights)
        return Bundle.write(folder, fitted).manifest
