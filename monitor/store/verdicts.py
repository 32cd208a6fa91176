"""What reviewers said of detections. The model's own answer is always kept beside it.

A report counts each species once at most, however many of its names lead to that species.
`no_bird` speaks of the whole clip, so either all of a report's names have it, or none does.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from monitor.models.labels import Label
from monitor.store import counts, species
from monitor.store.database import Db, Row, rows
from monitor.store.query import DetectionQuery
from monitor.store.stations import StationRow

# rejected: not this species, though there may be another bird. unsure: it counts as if unreviewed.
Verdict = Literal["confirmed", "rejected", "no_bird", "relabelled", "unsure"]


class Judgement(NamedTuple):
    verdict: Verdict | None
    relabel: int | None = None  # the species, with the verdict `relabelled`


@dataclass(frozen=True)
class ReportUnderReview:
    db: Db
    station: StationRow
    time_s: float
    seq: int

    @classmethod
    def find(cls, db: Db, stations: Sequence[StationRow], report_id: str) -> "ReportUnderReview":
        found = db.execute("SELECT station, time_s, seq FROM reports WHERE id = ?", (report_id,))
        for station_id, time_s, seq in found.fetchall():
            for station in stations:
                if station.id == station_id:
                    return cls(db, station, time_s, seq)
        raise LookupError(f"there is no report {report_id}")

    def _detections(self) -> list[Row]:
        """The surest first."""
        return rows(
            self.db,
            """SELECT species, verdict, relabel
               FROM detections LEFT JOIN reviews USING (report, species)
               WHERE (station, time_s, report) = (:station, :time_s, :seq)
               ORDER BY confidence DESC, species""",
            station=self.station.id,
            time_s=self.time_s,
            seq=self.seq,
        )

    def judgements(self) -> dict[int, Judgement]:
        """By the species that the model named, the surest first."""
        return {
            row["species"]: Judgement(row["verdict"], row["relabel"]) for row in self._detections()
        }

    def named(self, model_name: str) -> int:
        """The species of one of its detections."""
        found = species.find(self.db, model_name)
        if found is None or found not in self.judgements():
            raise LookupError(f"there is no detection of {model_name} in that report")
        return found

    def judge(self, named: int, judgement: Judgement) -> None:
        """Judge one name, with what follows from that for the report's other names."""
        judgements = self.judgements()
        for other, (verdict, _) in judgements.items():
            if judgement.verdict == "no_bird":
                judgements[other] = judgement
            elif verdict == "no_bird":
                judgements[other] = Judgement("rejected")
        judgements[named] = judgement
        heard = judgement.relabel
        if heard in judgements and (heard == named or judgements[heard].verdict != "relabelled"):
            judgements[heard] = Judgement("confirmed")
        self.store(judgements)

    def store(self, changed: dict[int, Judgement]) -> None:
        """Set some judgements exactly as they are given, and keep the running totals true."""
        judgements = self.judgements() | changed
        counted = _counted(judgements)
        self._add_to_totals(-1)
        for row in self._detections():
            named = row["species"]
            if judgements[named] != (row["verdict"], row["relabel"]):
                self._note_review(named, judgements[named])
            self.db.execute(
                """UPDATE detections SET counted = ?, verdict = ?
                   WHERE (station, time_s, report, species) = (?, ?, ?, ?)""",
                (counted.get(named), judgements[named].verdict, *self._key, named),
            )
        self._add_to_totals(1)

    def _add_to_totals(self, change: int) -> None:
        query = counts.totalled(self.db, self.station)
        found = self.db.execute(
            f"SELECT counted FROM {query.counted()} WHERE (time_s, report) = (:time_s, :seq)",
            query.values | {"time_s": self.time_s, "seq": self.seq},
        )
        for (species_id,) in found.fetchall():
            counts.add(self.db, self.station, self.time_s, species_id, change)

    @property
    def _key(self) -> tuple[int, float, int]:
        return self.station.id, self.time_s, self.seq

    def _note_review(self, named: int, judgement: Judgement) -> None:
        self.db.execute("DELETE FROM reviews WHERE (report, species) = (?, ?)", (self.seq, named))
        if judgement.verdict:
            self.db.execute(
                "INSERT INTO reviews VALUES (NULL, ?, ?, ?)", (self.seq, named, judgement.relabel)
            )


def _counted(judgements: dict[int, Judgement]) -> dict[int, int]:
    """The species that each name counts for. One that a reviewer has vouched for comes first."""
    counted: dict[int, int] = {}
    for wanted in ("confirmed", "relabelled", "unsure", None):
        for named, (verdict, relabel) in judgements.items():
            heard = relabel or named
            if verdict == wanted and heard not in counted.values():
                counted[named] = heard
    return counted


def judgement_of(db: Db, verdict: Verdict | None, relabel: Label | None) -> Judgement:
    if relabel is None:
        return Judgement(verdict)
    return Judgement(verdict, species.find_or_add(db, relabel.scientific_name, relabel.common_name))


def set_verdict(
    db: Db,
    station: StationRow,
    report_id: str,
    model_name: str,
    verdict: Verdict | None,
    relabel: Label | None,
) -> None:
    """Judge the species `model_name` in a report, or with None take a verdict back."""
    report = ReportUnderReview.find(db, [station], report_id)
    report.judge(report.named(model_name), judgement_of(db, verdict, relabel))


def reviewed(db: Db, *stations: StationRow) -> list[Row]:
    """The names that were found right or wrong, with `confidence` and `is_right`, by species."""
    query = DetectionQuery(stations)
    return rows(
        db,
        f"""SELECT scientific_name, common_name, confidence, verdict = 'confirmed' AS is_right
            FROM {query.every("detections_reviewed")} JOIN species ON id = species
            WHERE verdict IS NOT NULL AND verdict != 'unsure'
            ORDER BY common_name, scientific_name""",
        **query.values,
    )
