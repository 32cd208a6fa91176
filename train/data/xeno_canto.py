"""Building a training set from xeno-canto's API, version 3."""

import logging
import os
import re
from collections import Counter
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Any
from urllib.parse import urlencode, urljoin, urlsplit

from monitor.audio.decode import AudioFile
from monitor.audio.files import SUFFIXES
from monitor.common.download import Client, Refused, Unreachable
from monitor.common.errors import SongpostError, UsageError
from monitor.common.files import PARTIAL_SUFFIX, atomic_write
from monitor.common.numbers import number
from monitor.common.tables import read_table
from monitor.formats.cells import write_csv

log = logging.getLogger(__name__)

KEY_VARIABLE = "XENO_CANTO_KEY"
TABLE = "train.csv"
PAGE_SIZE = 500
MOST_UNREACHABLE = 10  # files in a row; then the fault is not theirs
COLUMNS = (
    "file",
    "scientific_name",
    "common_name",
    "duration_s",
    "xc_id",
    "recordist",
    "licence",
    "latitude",
    "longitude",
    "elevation_m",
    "date",
    "time",
    "background_species",
)
# These are numbers, which may be negative.
PLACE_UNITS = {"latitude": "latitude", "longitude": "longitude", "elevation_m": "m"}

Entry = dict[str, Any]  # a recording, as the API describes it
Cells = dict[str, object]  # a row of the table, by column


def licence_name(address: str) -> str | None:
    """From a Creative Commons address; None for any other form."""
    parts = urlsplit(address)
    if parts.hostname not in ("creativecommons.org", "www.creativecommons.org"):
        return None
    path = parts.path.strip("/")
    if match := re.fullmatch(r"licenses/(by(?:-nc)?(?:-sa|-nd)?)/(\d\.\d)", path):
        return f"CC {match[1].upper()} {match[2]}"
    return "CC0 1.0" if path == "publicdomain/zero/1.0" else None


def _numeric(value: object, unit: str) -> float | str:
    """A number, or an empty cell."""
    try:
        return number(str(value), unit)
    except ValueError:
        return ""


def _scientific_name(entry: Entry) -> str:
    return f"{entry.get('gen')} {entry.get('sp')}"


def _licence(entry: Entry) -> str | None:
    return licence_name(entry.get("lic") or "")


def _is_identified(entry: Entry) -> bool:
    """Its name and its id become a path, so nothing else may pass for them."""
    name = _scientific_name(entry)
    is_species = bool(re.fullmatch(r"[A-Z][a-z]+ [a-z]+", name)) and name != "Mystery mystery"
    return is_species and str(entry.get("id")).isdigit()


def _file_name(entry: Entry) -> str:
    suffix = Path(entry.get("file-name") or "").suffix.lower()
    if suffix not in SUFFIXES:
        suffix = ".mp3"
    folder = _scientific_name(entry).replace(" ", "_")
    return f"{folder}/XC{entry['id']}{suffix}"


def _cells(entry: Entry) -> Cells:
    return {
        "file": _file_name(entry),
        "scientific_name": _scientific_name(entry),
        "common_name": entry.get("en") or _scientific_name(entry),
        "duration_s": _numeric(entry.get("length"), "s"),
        "xc_id": str(entry["id"]),
        "recordist": entry.get("rec") or "",
        "licence": _licence(entry),
        "latitude": _numeric(entry.get("lat"), "latitude"),
        "longitude": _numeric(entry.get("lon"), "longitude"),
        "elevation_m": _numeric(entry.get("alt"), "m"),
        "date": entry.get("date") or "",
        "time": entry.get("time") or "",
        "background_species": ";".join(entry.get("also") or ()),
    }


def _is_audio(path: Path) -> bool:
    try:
        with AudioFile(path) as file:
            return next(file.blocks(0), None) is not None
    except SongpostError:
        return False


def _earlier_rows(table: Path) -> Iterator[Cells]:
    """The rows of an earlier run whose recordings are still there, and are audio."""
    if not table.exists():
        return
    earlier = read_table(table, ["xc_id"])
    if own_columns := sorted(set(earlier.columns) - {"", *COLUMNS}):
        raise UsageError(
            f"{table} has a column {own_columns[0]}, which would be lost; "
            "rename the table, or choose another --out"
        )
    for row in earlier:
        path = table.parent / row.text("file")
        if path.is_file() and _is_audio(path):
            cells: Cells = {column: row.text(column) for column in COLUMNS}
            yield cells | {
                column: _numeric(row.text(column), unit) for column, unit in PLACE_UNITS.items()
            }


class Downloader:
    """Fills a folder with recordings and their `train.csv`, going on from any earlier run."""

    def __init__(
        self, out: Path, key: str, per_species: int, include_nd: bool, pause_s: float = 1.0
    ) -> None:
        """With `include_nd`, recordings under a no-derivatives licence are wanted too."""
        self._out = out
        self._key = key
        self._per_species = per_species
        self._include_nd = include_nd
        site = os.environ.get("SONGPOST_XENO_CANTO_URL", "https://xeno-canto.org")
        self._api = f"{site}/api/3/recordings"
        self._client = Client(pause_s)
        self.table = out / TABLE
        self._rows = {row["xc_id"] or row["file"]: row for row in _earlier_rows(self.table)}
        self.species = Counter(row["scientific_name"] for row in self._rows.values())
        self.skipped: Counter[str] = Counter()  # by reason
        self._unreachable_in_a_row = 0

    def has_enough(self, species: str) -> bool:
        return self.species[species] >= self._per_species

    def _pages(self, query: str) -> Iterator[list[Entry]]:
        for page in count(1):
            parameters = {"query": query, "key": self._key, "page": page, "per_page": PAGE_SIZE}
            try:
                answer = self._client.json(f"{self._api}?{urlencode(parameters)}")
                yield answer["recordings"]
                if page >= int(answer["numPages"]):
                    return
            except Refused as error:
                if error.status in (401, 403):
                    raise UsageError(f"{error}; check the key in {KEY_VARIABLE}") from None
                raise UsageError(f"{error}; check the query {query}") from None
            except (KeyError, TypeError, ValueError):
                raise SongpostError("xeno-canto's answer is not in the form of API 3") from None

    def _reason_to_skip(self, entry: Entry) -> str | None:
        if not _is_identified(entry):
            return "not identified"
        if not entry.get("file"):
            return "of a restricted species"
        licence = _licence(entry)
        if licence is None:
            return "under an unknown licence"
        if "-ND" in licence and not self._include_nd:
            return "under a no-derivatives licence"
        return None

    def _audio_url(self, entry: Entry) -> str:
        url: str = urljoin(self._api, entry["file"])
        if urlsplit(url).netloc != urlsplit(self._api).netloc:  # the key goes to no other host
            return url
        separator = "&" if "?" in url else "?"
        return url + separator + urlencode({"key": self._key})

    def _download(self, entry: Entry, path: Path) -> None:
        """Afterwards `path` holds audio, or nothing."""
        if path.exists() and _is_audio(path):
            return
        path.unlink(missing_ok=True)
        try:
            self._client.save(self._audio_url(entry), path)
        except SongpostError:
            path.with_name(path.name + PARTIAL_SUFFIX).unlink(missing_ok=True)
            raise
        if not _is_audio(path):
            path.unlink()
            raise SongpostError("what the server sent is not audio")

    def _fetch(self, entry: Entry) -> None:
        name = _scientific_name(entry)
        xc_id = str(entry.get("id"))
        if xc_id in self._rows or self.has_enough(name):
            return
        if reason := self._reason_to_skip(entry):
            self.skipped[reason] += 1
            return
        path = self._out / _file_name(entry)
        try:
            self._download(entry, path)
        except SongpostError as error:
            log.error("XC%s: %s", xc_id, error)
            self.skipped["failed"] += 1
            self._unreachable_in_a_row += isinstance(error, Unreachable)
            if self._unreachable_in_a_row == MOST_UNREACHABLE:
                raise SongpostError("xeno-canto keeps failing; the same command resumes") from None
            return
        self._unreachable_in_a_row = 0
        self._rows[xc_id] = _cells(entry)
        self.species[name] += 1

    def _write_table(self) -> None:
        self._out.mkdir(parents=True, exist_ok=True)
        rows = ([row[column] for column in COLUMNS] for row in self._rows.values())
        with (
            atomic_write(self.table) as partial,
            partial.open("w", encoding="utf-8", newline="") as file,
        ):
            write_csv(file, [COLUMNS, *rows])

    def gather(self, query: str, species: str | None = None) -> None:
        """All that a query finds, or as much as one `species` still needs."""
        for page in self._pages(query):
            try:
                for entry in page:
                    self._fetch(entry)
            finally:
                self._write_table()
            log.info("%d recordings of %d species", len(self._rows), len(self.species))
            if species and self.has_enough(species):
                return
