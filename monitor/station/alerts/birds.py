"""Which detections are worth an alert: a species that is new, back, or on the watch list."""

from collections.abc import Iterator, Sequence
from datetime import datetime, time, timedelta
from functools import cache

from monitor.common.logs import one_line
from monitor.messages import Detection
from monitor.models.labels import Label, canonical
from monitor.models.translation import Translation
from monitor.pipeline.species_filter import listed_columns
from monitor.settings import AlertSettings
from monitor.station.alerts.alert import Alert, Bird, local_time
from monitor.store import alerts as stored
from monitor.store.database import Db
from monitor.store.sightings import Assessment, Heard

DAY_S = 86_400
OLD_AFTER_S = 3600
TRIAL_S = 900  # at first, a station's owner is waiting to see that alerts work
DAWN_S = 6 * 3600  # a station that began this long before noon has heard that day's dawn


def _end_of_first_dawn(db: Db, assessment: Assessment) -> float:
    """To a new station every bird is new, so those wait for the noon after its first dawn."""
    began_s = stored.began_s(db, assessment.station)
    if assessment.report.file or assessment.time_s - began_s < TRIAL_S:
        return 0
    earliest = datetime.fromtimestamp(began_s + DAWN_S, assessment.station.zone)
    noon = datetime.combine(earliest, time(12), earliest.tzinfo)
    if noon < earliest:
        noon += timedelta(days=1)
    return noon.timestamp()


def check_watch_list(
    settings: AlertSettings, translation: Translation, labels: Sequence[Label]
) -> None:
    """A misspelling is an error, and a species that the model lacks is warned of."""
    if settings.watch_list:
        listed_columns(translation.names(labels), settings.watch_list, "alerts.watch_list")


class BirdNews:
    def __init__(self, settings: AlertSettings, translation: Translation) -> None:
        self._settings = settings
        self._translation = translation
        self._is_watched = cache(self._is_on_watch_list)

    def _is_on_watch_list(self, scientific_name: str, common_name: str) -> bool:
        """By the names in a report, since a fleet's dashboard has no model."""
        label = Label(scientific_name=canonical(scientific_name), common_name=common_name)
        names = self._translation.names([label])
        listed = (name for line in self._settings.watch_list for name in names.split(line))
        return any(names.column(name) is not None for name in listed)

    def _is_watched_and_untold(self, db: Db, assessment: Assessment, bird: Detection) -> bool:
        if not self._is_watched(bird.scientific_name, bird.common_name):
            return False
        return stored.take_watch_day(db, assessment, bird.scientific_name)

    def _days_away(self, db: Db, assessment: Assessment, heard: Heard) -> int | None:
        """None unless it has been away for long enough."""
        if not heard.is_established or heard.previous_s is None:
            return None
        if assessment.report.time_doubtful or assessment.report.start is None:
            return None
        away_s = assessment.time_s - heard.previous_s
        least_s = self._settings.back_after_days * DAY_S
        if not 0 < least_s <= away_s:
            return None
        gap_s = stored.gap_after_import_s(
            db, assessment.station, heard.previous_s, assessment.time_s
        )
        return round(away_s / DAY_S) if away_s - gap_s >= least_s else None

    def alerts(self, db: Db, assessment: Assessment, now_s: float) -> Iterator[Alert]:
        """Within the transaction that has stored the report."""
        for heard in assessment.heard:
            is_watched = self._is_watched_and_untold(db, assessment, heard.detection)
            is_new = heard.is_first_ever and self._settings.new_species
            if is_new:
                news = "New"
            elif (days := self._days_away(db, assessment, heard)) is not None:
                news = f"Back after {days} days"
            elif is_watched:
                news = "On your watch list"
            else:
                continue
            report = assessment.report
            bird = self._translation.of(heard.detection)
            site, zone = stored.site_of(db, assessment.station, report.source)
            when = local_time(assessment.time_s, zone)
            is_time_sure = report.start and not report.time_doubtful
            is_old = not is_time_sure or now_s - assessment.time_s > OLD_AFTER_S
            waits_for_noon = is_new and not is_watched
            yield Alert(
                kind="bird",
                site=site,
                title=one_line(f"{news}: {bird.common_name} at {site}"),
                text=one_line(
                    f"{news}: {bird.common_name} ({bird.scientific_name}), {bird.confidence:.0%}, "
                    f"at {site} ({report.source}), {when}{'' if is_time_sure else ' (time doubtful)'}"
                ),
                bird=Bird(report_id=report.id, scientific_name=bird.scientific_name, is_new=is_new),
                is_from_old_recording=bool(report.file) and is_old,
                not_before_s=_end_of_first_dawn(db, assessment) if waits_for_noon else 0,
            )
