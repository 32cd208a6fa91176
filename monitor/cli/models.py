"""`songpost models`"""

import logging
import shutil
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from monitor.cli import options
from monitor.common.config import suggestion
from monitor.common.errors import SongpostError, UsageError
from monitor.common.files import real_path
from monitor.formats.cells import aligned
from monitor.formats.outputs import check_bundle
from monitor.models.bundle import MANIFEST, STARTER, Bundle, Manifest, find_bundle, installed_folder
from monitor.models.staging import check_replaceable
from monitor.zoo.importing import import_model
from monitor.zoo.presets import PRESETS, Activation, Classifier, Kind

log = logging.getLogger(__name__)

models = Typer(
    help="List, pull, import and fit model bundles.", no_args_is_help=True, rich_markup_mode=None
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
    from monitor.zoo.hubs import CATALOGUE

    installed = {"starter": STARTER}
    for manifest_path in sorted(installed_folder().glob(f"*/{MANIFEST}")):
        installed[manifest_path.parent.name] = manifest_path.parent
    rows = [("name", "state", "about", "licence")]
    rows += [_installed_row(name, folder) for name, folder in installed.items()]
    for kind, entry in CATALOGUE.items():
        if kind not in installed:
            rows.append((kind, "can be pulled", entry.summary, PRESETS[kind].licence))
    print(aligned(rows))


@models.command()
def pull(name: Annotated[str, Argument(help="As `songpost models list` gives it.")]) -> None:
    """Download a published model from its hub, and install it."""
    from monitor.zoo.hubs import CATALOGUE, fetch_files

    kind = next((each for each in CATALOGUE if each == name), None)
    if kind is None:
        raise UsageError(f"no model {name!r} can be pulled{suggestion(name, CATALOGUE, 0)}")
    if CATALOGUE[kind].model.endswith(".tflite"):
        import monitor.models.tflite  # noqa: F401 - ask for the extra before the download, not after
    check_replaceable(installed_folder() / kind)
    log.info("%s. Licence: %s", PRESETS[kind].credit, PRESETS[kind].licence)
    downloads = installed_folder() / f".{kind}.download"
    model = fetch_files(kind, downloads)
    manifest = import_model(model, installed_folder() / kind, kind)
    _log_written(manifest, kind)
    shutil.rmtree(downloads)


@models.command("import")
def import_file(
    file: Annotated[Path, Argument(help="An ONNX or TFLite classifier.")],
    kind: Annotated[Kind, Option("--as", help="A custom BirdNET classifier is birdnet-2.4.")],
    labels: Annotated[Path, Option(help="Its labels, in the order of its outputs.")],
    out: Annotated[Path, Option(help="The bundle to write.")],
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
    """Make a bundle from a published classifier on disk."""
    model = Classifier(
        file, kind, labels, range_model, range_labels, keep or (), rate_hz, window_s, activation
    )
    base = find_bundle(join or "starter")
    check_bundle(out, [file, labels, range_model, range_labels, base])
    joining = Bundle.load(base) if join else None
    manifest = import_model(model, out, real_path(out).name, joining)
    _log_written(manifest, out)


@models.command()
def fit(
    bundle: Annotated[str, Argument(help="A bundle's folder, or a pulled model's name.")],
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
    min_confidence: options.MinConfidence = None,
    device: options.DeviceOption = None,
    latitude: options.Latitude = None,
    longitude: options.Longitude = None,
) -> None:
    """Learn from your own audio what a bundle may skip, to make it faster."""
    from monitor.evaluation.annotations import read_annotations, read_codes
    from monitor.evaluation.calibration.refitting import refit
    from monitor.settings import load_settings

    folder = find_bundle(bundle)
    if out:
        check_bundle(out, [folder, audio, annotations, codes])
    elif real_path(folder) == real_path(STARTER):
        raise UsageError("the starter is part of the installation; give --out for a fitted copy")
    settings = load_settings(
        None,
        model=bundle,
        interval_s=interval_s,
        min_confidence=min_confidence,
        device=device,
        latitude=latitude,
        longitude=longitude,
    )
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
