"""`songpost evaluate`"""

import json
import logging
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

from monitor.cli import options

log = logging.getLogger(__name__)

DEFAULT_REPORT = Path("songpost-evaluation.html")


@options.with_analysis_flags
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
) -> None:
    """Score the pipeline against annotated recordings."""
    from monitor.cli.inputs import settings_inputs
    from monitor.evaluation.annotations import audio_folder, read_annotations, read_codes
    from monitor.evaluation.coverage import check_coverage
    from monitor.evaluation.evaluation import Evaluation
    from monitor.evaluation.external_results import read_results
    from monitor.evaluation.wording import as_text
    from monitor.formats.outputs import check_files
    from monitor.models.labels import write_thresholds
    from monitor.pipeline.analyser import Analyser

    # Every table is read before any audio, so that a mistake in one shows at once.
    settings = options.settings_of(context)
    annotated = read_annotations(annotations, audio)
    names_by_code = read_codes(codes)
    birdnet_results = None
    if birdnet:
        birdnet_results = read_results(birdnet, audio_folder(annotations, audio), annotated)
    report = report or (None if as_json else DEFAULT_REPORT)
    inputs = [*annotated.tables, *annotated.recordings, *settings_inputs(context, settings)]
    inputs += birdnet_results.tables if birdnet_results else []
    inputs += [codes] if codes else []
    check_files({"--report": report, "--thresholds-out": thresholds_out}, inputs)
    check_coverage(annotated)

    evaluation = Evaluation(Analyser(settings), annotated, names_by_code, precision)
    if birdnet_results:
        evaluation.add_birdnet(birdnet_results, birdnet_confidence)
    result = evaluation.result

    print(json.dumps(result, indent=1) if as_json else as_text(result))
    if thresholds_out:
        offered = [row for row in result["species"] if row["threshold"] is not None]
        write_thresholds(
            thresholds_out, {row["scientific_name"]: row["threshold"] for row in offered}
        )
        log.info(
            "%s has a threshold for %d of %d species",
            thresholds_out,
            len(offered),
            len(result["species"]),
        )
    if report:
        from monitor.evaluation.report import write_report

        write_report(report, result, evaluation.metrics, evaluation.birdnet_metrics)
        log.info("wrote %s", report)
    sys.exit(1 if result["failed"] else 0)
