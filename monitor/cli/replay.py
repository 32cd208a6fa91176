"""`songpost replay`"""

import logging
import signal
import sys
import tempfile
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from datetime import UTC
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TextIO

from typer import Argument, Context, Option

from monitor.cli import options
from monitor.common.errors import SongpostError
from monitor.common.imports import importing
from monitor.formats.destination import opened, write_each
from monitor.formats.summaries import By, Totals, check_summary_format
from monitor.formats.tables import Format, write_reports
from monitor.messages import Report

if TYPE_CHECKING:
    from monitor.replay.job import Replay
    from monitor.replay.journal import ResumeJournal

log = logging.getLogger(__name__)


def _resumed(job: "Replay", journal: "ResumeJournal") -> Iterator[Report]:
    yield from journal.earlier()
    names, done_s, failed = journal.remainder()
    for name in failed:
        log.error("%s could not be read before the interruption", name)
    job.failures.extend(failed)
    yield from journal.recording(job.reports(names, done_s), job.failures)


def _flushing(reports: Iterable[Report], out: TextIO) -> Iterator[Report]:
    for report in reports:
        yield report
        out.flush()


def _write(
    reports: Iterable[Report], totals: Totals, form: Format, summary: By | None, out: TextIO
) -> None:
    if summary:
        deque(totals.counting(reports), maxlen=0)
        totals.write(summary, form, out)
    elif form == "table":
        write_reports(_flushing(totals.counting(reports), out), form, out)
        print(file=out)
        totals.write("species", form, out)
    else:
        write_reports(_flushing(reports, out), form, out)


@options.with_analysis_flags
def replay(
    context: Context,
    paths: Annotated[list[str], Argument(help="Recordings, or folders of them.")],
    form: Annotated[
        Format, Option("--format", help="CSV, Raven and Audacity have BirdNET-Analyzer's columns.")
    ] = "table",
    output: Annotated[
        str | None,
        Option(help="A file, or a folder for one table a recording. An interrupted run resumes."),
    ] = None,
    summary: Annotated[By | None, Option(help="Write totals instead of detections.")] = None,
    mqtt: options.Mqtt = None,
    realtime: Annotated[bool, Option("--realtime", help="At the pace of the audio.")] = False,
    ray: Annotated[
        str | None, Option(help="Spread the files over the Ray cluster at this address.")
    ] = None,
    station: options.Station = None,
) -> None:
    """Name the birds in recordings."""
    from monitor.audio.files import find_recordings
    from monitor.models.bundle import Bundle, find_bundle

    settings = options.settings_of(context)
    check_summary_format(summary, form)
    names = find_recordings(paths)
    if not names:
        raise SongpostError(
            f"no recordings in {', '.join(paths)}; Songpost reads WAV, FLAC, MP3, Ogg, Opus and M4A"
        )
    with importing(), ThreadPoolExecutor(1) as aside:  # the model loads beside the imports
        bundle = aside.submit(Bundle.load, find_bundle(settings.model))
        from monitor.pipeline.analyser import Analyser

        analyser = aside.submit(lambda: Analyser(settings, bundle=bundle.result()).prepared())
        from monitor.replay.planning import plan_replay
    job = plan_replay(analyser.result(), names, realtime=realtime, ray=ray)
    delivery = journal = None
    if mqtt:
        from monitor.mqtt.broker import Broker
        from monitor.mqtt.delivery import Delivery

        delivery = Delivery(Broker.of(settings.mqtt))
    target = Path(output) if output and output != "-" else None
    is_folder = target is not None and (target.is_dir() or str(output).endswith(("/", "\\")))
    if target and (is_folder or target.is_file() or not target.exists()):  # not a pipe or a device
        from monitor.replay.journal import ResumeJournal

        journal = ResumeJournal(target, names, job.analyser.revision)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    try:
        with ExitStack() as stack:
            reports = _resumed(job, journal) if journal else job.reports(names)
            if delivery:
                folder = (
                    journal.folder
                    if journal
                    else Path(stack.enter_context(tempfile.TemporaryDirectory()))
                )
                reports = stack.enter_context(
                    closing(delivery.publishing(reports, folder, eager=realtime))
                )
            if target and is_folder and not summary:
                write_each(reports, form, target, names)
            else:
                path = (
                    target / f"{summary}.{'txt' if form == 'table' else form}"
                    if target and is_folder
                    else target
                )
                _write(
                    reports,
                    Totals(settings.stated_zone or UTC),
                    form,
                    summary,
                    stack.enter_context(opened(path)),
                )
    except KeyboardInterrupt:
        log.warning("interrupted%s", "; the same command resumes" if journal else "")
        sys.exit(130)
    if delivery and delivery.failure:
        raise delivery.failure
    if journal:
        journal.remove()
    if job.failures and len(names) > 1:
        raise SongpostError(
            f"{len(job.failures)} of {len(names)} files could not be read whole; they are named above"
        )
    sys.exit(1 if job.failures else 0)
