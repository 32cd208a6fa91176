"""`songpost replay`"""

import logging
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing
from datetime import UTC, tzinfo
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TextIO

from typer import Argument, Context, Option

from monitor.cli import options
from monitor.cli.jobs import check_failures, interruptible, load_analyser, no_recordings
from monitor.formats.destination import (
    check_replay_output,
    names_folder,
    opened,
    summary_file,
    write_each,
)
from monitor.formats.summaries import By, Totals, check_summary_format
from monitor.formats.tables import Format, write_reports
from monitor.messages import Report
from monitor.settings import Settings

if TYPE_CHECKING:
    from monitor.mqtt.delivery import Delivery
    from monitor.replay.job import Replay
    from monitor.replay.journal import ResumeJournal

log = logging.getLogger(__name__)


def _resumed(job: "Replay", journal: "ResumeJournal") -> Iterator[Report]:
    """The reports from before an interruption, if there was one, and then the rest."""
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
        for report in reports:
            totals.add_report(report)
        totals.write(summary, form, out)
    elif form == "table":
        write_reports(_flushing(totals.counting(reports), out), form, out)
        print(file=out)
        totals.write("species", form, out)
    else:
        write_reports(_flushing(reports, out), form, out)


def _write_output(
    reports: Iterable[Report],
    names: list[str],
    target: Path | None,
    is_folder: bool,
    form: Format,
    summary: By | None,
    zone: tzinfo,
) -> None:
    """To standard output, to a file, or into a folder."""
    if target and is_folder:
        if not summary:
            write_each(reports, form, target, names)
            return
        target = summary_file(target, summary, form)
    with opened(target) as out:
        _write(reports, Totals(zone), form, summary, out)


def _plan(settings: Settings, names: list[str], *, realtime: bool, ray: str | None) -> "Replay":
    analyser = load_analyser(settings, names, is_local=not ray and not realtime)
    from monitor.replay.planning import plan_replay

    return plan_replay(analyser, names, realtime=realtime, ray=ray)


def _delivery(settings: Settings) -> "Delivery":
    from monitor.mqtt.broker import Broker
    from monitor.mqtt.delivery import Delivery

    return Delivery(Broker.of(settings.mqtt))


def _journal(target: Path, names: list[str], job: "Replay") -> "ResumeJournal | None":
    """None for a pipe or a device, whose output cannot be resumed."""
    from monitor.replay.journal import ResumeJournal

    if target.exists() and not (target.is_file() or target.is_dir()):
        return None
    return ResumeJournal(target, names, job.analyser.revision)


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
    ray: options.Ray = None,
    station: options.Station = None,
) -> None:
    """Name the birds in recordings."""
    from monitor.audio.files import find_recordings
    from monitor.cli.inputs import settings_inputs

    settings = options.settings_of(context)
    check_summary_format(summary, form)
    names = find_recordings(paths)
    if not names:
        raise no_recordings(", ".join(paths))
    target = Path(output) if output and output != "-" else None
    is_folder = names_folder(output)
    if target:
        read = settings_inputs(context, settings)
        check_replay_output(target, is_folder, form, summary, names, read)
    job = _plan(settings, names, realtime=realtime, ray=ray)
    delivery = _delivery(settings) if mqtt else None
    journal = _journal(target, names, job) if target else None
    with interruptible(resumes=bool(journal)), ExitStack() as stack:
        reports = _resumed(job, journal) if journal else job.reports(names)
        reports = job.analyser.translation.of_reports(reports)
        if delivery:
            if journal:
                outbox_folder = journal.folder
            else:
                outbox_folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            published = delivery.publishing(reports, outbox_folder, eager=realtime)
            reports = stack.enter_context(closing(published))
        zone = settings.stated_zone or UTC
        _write_output(reports, names, target, is_folder, form, summary, zone)
    if delivery and delivery.failure:
        raise delivery.failure
    if journal:
        journal.remove()
    check_failures(job.failures, len(names))
