"""`songpost evaluate`"""

import json
import logging
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

from monitor.cli import options
from monitor.common.errors import UsageError

log = logging.getLogger(__name__)

DEFAULT_REPORT = Path("songpost-evaluation.html")
SPECIES_COLUMNS = (
    "common_name",
    "annotated",
    "reported",
    "precision",
    "recall",
    "average_precision",
    "threshold",
)


def evaluate(
    context: Context,
    annotations: Annotated[
        Path, Argument(help="A Raven table, Audacity labels or a CSV; or a folder of them.")
    ],
    audio: Annotated[
        Path | None, Option(help="The recording or folder; by default beside the annotations.")
    ] = None,
    as_json: Annotated[
        bool, Option("--json", help="Print JSON, and write a report only if --report is given.")
    ] = False,
    codes: options.Codes = None,
    report: Annotated[
        Path | None, Option(help=f"The HTML report; by default {DEFAULT_REPORT}.")
    ] = None,
    precision: Annotated[
        float, Option(min=0.01, max=1, help="That each species' threshold should reach.")
    ] = 0.9,
    thresholds_out: Annotated[
        Path | None, Option(help="Write those thresholds, for `--thresholds`.")
    ] = None,
    birdnet: Annotated[
        Path | None, Option(help="BirdNET's results for the same audio: a table or a folder.")
    ] = None,
    birdnet_confidence: Annotated[
        float, Option(min=0, max=1, help="From which its rows count as reported.")
    ] = 0.25,
    config: options.ConfigOption = None,
    model: options.ModelOption = None,
    min_confidence: options.MinConfidence = None,
    species_list: options.SpeciesList = None,
    thresholds: options.Thresholds = None,
    exhaustive: options.Exhaustive = False,
    device: options.DeviceOption = None,
    latitude: options.Latitude = None,
    longitude: options.Longitude = None,
    timezone: options.Timezone = None,
    workers: options.Workers = None,
) -> None:
    """Score the pipeline against annotated recordings."""
    from monitor.evaluation import wording
    from monitor.evaluation.annotations import read_annotations, read_codes
    from monitor.evaluation.metrics import Metrics, shortcuts
    from monitor.evaluation.predictions import GroundTruth, from_results, listen, own_labels
    from monitor.formats.cells import aligned, plain
    from monitor.models.labels import write_thresholds
    from monitor.pipeline.analyser import Analyser
    from monitor.replay.job import Replay

    settings = options.settings_of(context)
    marked, meanings = read_annotations(annotations, audio), read_codes(codes)
    theirs = birdnet and read_annotations(
        birdnet,
        audio or (annotations if annotations.is_dir() else annotations.parent),
        results=True,
    )
    if theirs and not (
        theirs.timed
        and {p.resolve() for p in theirs.recordings} & {p.resolve() for p in marked.recordings}
    ):
        raise UsageError(f"{birdnet} has no timed result for any of the annotated recordings")
    analyser = Analyser(settings)
    truth = GroundTruth(marked, analyser.manifest.labels, meanings)
    for name in truth.unknown:
        if hint := truth.names.hint(name):
            log.warning("the model does not know the annotated %r%s", name, hint)
    job = Replay(analyser, [str(path) for path in marked.recordings])
    ours, reference = map(Metrics, listen(job, truth))
    result = {
        "model": analyser.manifest.name,
        "min_confidence": analyser.species_filter.min_confidence,
        "target_precision": precision,
        **ours.result(precision, analyser.species_filter.min_confidence),
        "shortcuts": shortcuts(
            ours, reference, [member.name for member in analyser.manifest.members]
        ),
        "failed": job.failures,
    }
    peer = None
    if theirs:
        peer, whole = (
            Metrics(from_results(theirs, ours.predictions.grid, own, birdnet_confidence))
            for own in (truth, GroundTruth(marked, own_labels(theirs, truth), meanings))
        )
        result |= {
            "birdnet": peer.result(precision, birdnet_confidence),
            "birdnet_all_species": whole.result(precision, birdnet_confidence),
        }
    if as_json:
        print(json.dumps(result, indent=1))
    else:
        print(
            f"{result['recordings']} recordings, {result['hours']:.2f} hours, scored by {result['unit']}\n"
        )
        print(aligned(wording.headline(result)), end="\n\n")
        if result["species"]:
            print(
                aligned(
                    [
                        SPECIES_COLUMNS,
                        *([row[key] for key in SPECIES_COLUMNS] for row in result["species"]),
                    ]
                ),
                end="\n\n",
            )
        print("\n".join(map(plain, wording.remarks(result))))
    if thresholds_out:
        write_thresholds(
            thresholds_out, {row["scientific_name"]: row["threshold"] for row in result["species"]}
        )
    if report or not as_json:
        from monitor.evaluation.report import write_report

        write_report(report or DEFAULT_REPORT, result, ours, peer)
        log.info("wrote %s", report or DEFAULT_REPORT)
    sys.exit(1 if job.failures else 0)
