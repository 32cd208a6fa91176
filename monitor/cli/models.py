"""`songpost models`"""

import logging
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option, Typer

from monitor.cli import options
from monitor.cli.species import species
from monitor.common.config import suggestion
from monitor.common.errors import SongpostError, UsageError
from monitor.common.files import real_path
from monitor.formats.cells import aligned
from monitor.formats.outputs import check_bundle
from monitor.models.bundle import MANIFEST, STARTER, Bundle, Manifest, find_bundle, installed_folder
from monitor.zoo import installing
from monitor.zoo.catalogue import CATALOGUE
from monitor.zoo.importing import import_model
from monitor.zoo.presets import PRESETS, Activation, Classifier, Kind

log = logging.getLogger(__name__)

models = Typer(
    help="List, pull, import and fit models, and show their species.",
    no_args_is_help=True,
    rich_markup_mode=None,
)


def _log_written(manifest: Manifest, use_as: object) -> None:
    log.info("wrote %d species; use them with --model %s", len(manifest.labels), use_as)


def _calibration(manifest: Manifest) -> str:
    return "calibrated" if manifest.calibrated else "uncalibrated"


def _installed_row(name: str, folder: Path) -> tuple[str, str, str, str]:
    try:
        manifest = Bundle.load(folder).manifest
    except SongpostError as error:
        return name, "damaged", str(error), "-"
    region = f" of {manifest.region.name}" if manifest.region else ""
    about = f"{len(manifest.labels)} species{region}, {_calibration(manifest)}"
    return name, "installed", about, manifest.licence


@models.command("list")
def list_models() -> None:
    """Show what is installed, and what can be pulled."""
    installed = {"starter": STARTER}
    for manifest_path in sorted(installed_folder().glob(f"*/{MANIFEST}")):
        installed[manifest_path.parent.name] = manifest_path.parent
    rows = [("name", "state", "about", "licence")]
    rows += [_installed_row(name, folder) for name, folder in installed.items()]
    for kind, entry in CATALOGUE.items():
        if kind not in installed:
            rows.append(
                (
                    kind,
                    "can be pulled",
                    f"{entry.summary}, {entry.size_mb} MB",
                    PRESETS[kind].licence,
                )
            )
    print(aligned(rows))


@models.command()
def pull(name: Annotated[str, Argument(help="As `songpost models list` gives it.")]) -> None:
    """Download a published model from its hub, and install it."""
    kind = next((each for each in CATALOGUE if each == name), None)
    if kind is None:
        raise UsageError(f"no model {name!r} can be pulled{suggestion(name, CATALOGUE, 0)}")
    log.info("%s", installing.terms_of(kind))
    _log_written(installing.pull(kind), kind)


models.command()(species)


@models.command("import")
def import_file(
    file: Annotated[Path, Argument(help="An ONNX or TFLite classifier.")],
    kind: Annotated[Kind, Option("--as", help="A custom BirdNET classifier is birdnet-2.4.")],
    labels: Annotated[Path, Option(help="Its labels, in the order of its outputs.")],
    name: Annotated[
        str | None,
        Option(help="To install it under; by default its kind's, or a custom model's file name."),
    ] = None,
    out: Annotated[Path | None, Option(help="Keep the bundle in this folder instead.")] = None,
    translations: Annotated[
        Path | None,
        Option(
            exists=True, help="A folder of BirdNET's translated labels, or Geomodel's taxonomy."
        ),
    ] = None,
    range_model: Annotated[
        Path | None, Option(help="A model from latitude, longitude and week to species.")
    ] = None,
    range_labels: Annotated[
        Path | None, Option(help="The range model's labels, if they differ.")
    ] = None,
    join: Annotated[
        str | None, Option(help="A bundle, such as starter, whose ensemble it joins.")
    ] = None,
    keep: Annotated[
        list[str] | None, Option(help="A label to count as a bird. May be repeated.")
    ] = None,
    rate_hz: Annotated[
        int | None, Option(min=4000, max=768_000, help="For --as onnx: its sample rate.")
    ] = None,
    window_s: Annotated[
        float | None, Option(min=0.1, max=60, help="Its window, where the graph leaves that open.")
    ] = None,
    activation: Annotated[Activation | None, Option(help="To apply to its outputs.")] = None,
) -> None:
    """Install a published classifier from files on disk."""
    model = Classifier(
        file, kind, labels, range_model, range_labels, keep or (), rate_hz, window_s, activation
    )
    if name and out:
        raise UsageError("give --name or --out, not both: a bundle is named after its folder")
    if range_labels and not range_model:
        raise UsageError("--range-labels belong to a --range-model; give that too")
    base = find_bundle(join or "starter")
    inputs = [file, labels, range_model, range_labels, translations, base]
    joining = Bundle.load(base) if join else None
    if out:
        check_bundle(out, inputs)
        manifest = import_model(model, out, real_path(out).name, joining)
        name = installing.link_by_name(out)
    else:
        name = name or installing.usual_name(model)
        check_bundle(installing.folder_for(name), inputs)
        manifest = installing.install(model, name, joining)
    installing.install_translations(labels)
    if translations and not installing.install_translations(translations):
        log.warning("%s has no translations, such as de.txt or common_name_de", translations)
    _log_written(manifest, name)


@models.command()
def fit(
    context: Context,
    bundle: Annotated[str, Argument(help="A bundle's folder, or an installed model's name.")],
    audio: Annotated[Path, Argument(help="Recordings like those that it will hear.")],
    annotations: Annotated[
        Path | None, Option(help="With these, confidence is calibrated too.")
    ] = None,
    codes: options.Codes = None,
    out: Annotated[
        Path | None, Option(help="Write a fitted copy, and leave the bundle as it is.")
    ] = None,
    interval_s: Annotated[
        float | None, Option(min=1, max=60, help="Fit for another length of interval.")
    ] = None,
    config: options.ConfigOption = None,
    min_confidence: options.MinConfidence = None,
    device: options.DeviceOption = None,
    latitude: options.Latitude = None,
    longitude: options.Longitude = None,
) -> None:
    """Learn from your own audio what a bundle may skip, to make it faster."""
    from monitor.evaluation.annotations import read_annotations, read_codes
    from monitor.evaluation.calibration.refitting import refit

    folder = find_bundle(bundle)
    if Bundle.load(folder).manifest.taught:
        raise UsageError(f"{bundle} has taught labels; fit its base model, and then teach again")
    if out:
        check_bundle(out, [folder, audio, annotations, codes])
    elif real_path(folder) == real_path(STARTER):
        raise UsageError("the starter is part of the installation; give --out for a fitted copy")
    settings = options.settings_of(context, model=bundle)
    manifest, failures = refit(
        settings,
        audio,
        read_annotations(annotations, audio) if annotations else None,
        read_codes(codes),
        out,
    )
    log.info(
        "intervals whose presence is under %g are now skipped; species are reported from a "
        "confidence of %g, which is %s",
        manifest.gate_threshold,
        manifest.min_confidence,
        _calibration(manifest),
    )
    sys.exit(1 if failures else 0)
