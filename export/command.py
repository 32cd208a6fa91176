"""`songpost export` and `songpost ablate`. Torch is imported only once one of them runs."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from monitor.cli.options import DeviceOption
from monitor.common.errors import UsageError
from monitor.common.files import real_path
from train.cli.options import Data, Noise, Site, SpeciesList
from train.cli.plan import make_plan

if TYPE_CHECKING:
    from monitor.models.bundle import Region

log = logging.getLogger(__name__)


def _parse_region(text: str) -> "Region":
    from monitor.models.bundle import Region

    name, _, edges = text.rpartition(":")
    try:
        south, west, north, east = map(float, edges.split(","))
        if not (-90 <= south < north <= 90 and -180 <= west <= 180 and -180 <= east <= 180):
            raise ValueError(edges)
        return Region(name=name or edges, south=south, west=west, north=north, east=east)
    except ValueError:
        raise UsageError(
            "write --region as NAME:SOUTH,WEST,NORTH,EAST, such as Europe:34,-25,72,45"
        ) from None


def export(
    runs: Annotated[list[Path], Argument(help="Folders that `songpost train` wrote.")],
    out: Annotated[Path, Option(help="The bundle to write.")],
    name: Annotated[
        str | None, Option(help="Its name in reports; by default the folder's.")
    ] = None,
    base: Annotated[
        str | None,
        Option(help="A bundle that supplies the gate, or the members, that the runs lack."),
    ] = None,
    region: Annotated[
        str | None, Option(help="NAME:SOUTH,WEST,NORTH,EAST; by default from the recordings.")
    ] = None,
    licence: Annotated[str | None, Option(help="Of the weights.")] = None,
    taxonomy: Annotated[str | None, Option(help="That the species' names follow.")] = None,
    fit_intervals: Annotated[
        int | None, Option(min=2, help="How much held-out audio to fit on.")
    ] = None,
    cascade: Annotated[
        bool,
        Option("--cascade", help="Put the teacher behind its student, for what that is unsure of."),
    ] = False,
    keep: Annotated[
        float | None,
        Option(
            min=0.5,
            max=1,
            help="The share of the teacher's detections that a cascade keeps; by default 0.95.",
        ),
    ] = None,
) -> None:
    """Make one bundle from training runs."""
    from monitor.formats.outputs import check_bundle
    from monitor.models.bundle import find_bundle

    check_bundle(out, [*runs, find_bundle(base) if base else None])
    given_region = _parse_region(region) if region else None

    from export.bundles import export_bundle
    from export.manifest import Options

    options = Options(
        name=name or real_path(out).name,
        licence=licence or Options.licence,
        taxonomy=taxonomy or Options.taxonomy,
        region=given_region,
        base=base,
        fit_intervals=fit_intervals,
        cascade=cascade or keep is not None,
        keep=keep or Options.keep,
    )
    manifest = export_bundle(runs, out, options)
    log.info(
        "wrote %s: %d species, members %s, default threshold %g, gate threshold %g",
        out,
        len(manifest.labels),
        ", ".join(member.name for member in manifest.members),
        manifest.min_confidence,
        manifest.gate_threshold,
    )


def ablate(
    ablation: Annotated[str, Argument(help="`papers`, or a YAML file of rows.")],
    data: Data,
    test: Annotated[list[Path], Option(help="Annotations to score each row on. May be repeated.")],
    out: Annotated[Path, Option(help="A folder for the runs. The same command resumes.")],
    noise: Noise = None,
    species_list: SpeciesList = None,
    site: Site = None,
    row: Annotated[list[str] | None, Option(help="Only this row.")] = None,
    max_steps: Annotated[int | None, Option(min=1, help="Stop each row at this step.")] = None,
    device: DeviceOption = None,
) -> None:
    """Train, export and score variants of recipes, and print a table."""
    from export.ablation import load_ablation, run_ablation
    from monitor.formats.cells import aligned
    from monitor.formats.outputs import check_folder
    from train.engine.ranks import process_group
    from train.recipe import load_recipe

    check_folder("--out", out, [*data, *(noise or ()), *test, site])
    variants = load_ablation(ablation)
    placeholder = load_recipe("gate")  # each row brings its own recipe
    plan = make_plan(placeholder, data, noise, species_list, site)
    with process_group(device or "auto") as rank:
        results = run_ablation(variants, plan, test, out, rank, row or (), max_steps)
        print(aligned([("row", "test", "metric", "value"), *results]))
