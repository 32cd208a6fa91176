"""Building a training set from xeno-canto's API, version 3."""

import logging
import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any
from urllib.parse import urlencode, urljoin, urlsplit

from monitor.audio.files import SUFFIXES
from monitor.common.download import Client, Refused
from monitor.common.errors import SongpostError, UsageError
from monitor.common.text import number, read_table
from monitor.formats.cells import write_csv

log = logging.getLogger(__name__)

KEY_VARIABLE = "XENO_CANTO_KEY"
PAGE_SIZE = 500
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


def licence_name(address: str) -> str | None:
    """From a Creative Commons address; None for any other form."""
    path = (
        urlsplit(address).path.strip("/")
        if urlsplit(address).hostname in ("creativecommons.org", "www.creativecommons.org")
        else ""
    )
    if match := re.fullmatch(r"licenses/(by(?:-nc)?(?:-sa|-nd)?)/(\d\.\d)", path):
        return f"CC {match[1].upper()} {match[2]}"
    return "CC0 1.0" if path == "publicdomain/zero/1.0" else None


def _numeric(value: object) -> float | str:
    try:
        return number(str(value))
    except ValueError:
        return ""


@dataclass
class Downloader:
    out: Path
    key: str
    per_species: int
    no_derivatives: bool  # whether recordings under such a licence are wanted too
    pause_s: float = 1.0

    def __post_init__(self) -> None:
        self._api = (
            os.environ.get("SONGPOST_XENO_CANTO_URL", "https://xeno-canto.org")
            + "/api/3/recordings"
        )
        self._client, self.table = Client(self.pause_s), self.out / "train.csv"
        earlier = read_table(self.table, ["xc_id"]).rows if self.table.exists() else []
        self._rows: dict[str, Sequence[object]] = {
            row.text("xc_id"): [
                _numeric(row.text(key)) if key in COLUMNS[7:10] else row.text(key)
                for key in COLUMNS
            ]
            for row in earlier
            if (self.out / row.text("file")).is_file()
        }
        self.species = Counter(row[1] for row in self._rows.values())
        self.skipped: Counter[str] = Counter()

    def _pages(self, query: str) -> Iterator[list[dict[str, Any]]]:
        for page in count(1):
            try:
                answer = self._client.json(
                    f"{self._api}?{urlencode({'query': query, 'key': self.key, 'page': page, 'per_page': PAGE_SIZE})}"
                )
                yield answer["recordings"]
                if page >= int(answer["numPages"]):
                    return
            except Refused as error:
                advice = (
                    f"check the key in {KEY_VARIABLE}"
                    if error.status in (401, 403)
                    else f"check the query {query}"
                )
                raise UsageError(f"{error}; {advice}") from None
            except (KeyError, TypeError, ValueError):
                raise SongpostError("xeno-canto's answer is not in the form of API 3") from None

    def _obstacle(self, entry: dict[str, Any], name: str, licence: str | None) -> str | None:
        if (
            not re.fullmatch(r"[A-Z][a-z]+ [a-z]+", name)
            or name == "Mystery mystery"
            or not str(entry.get("id")).isdigit()
        ):
            return "not identified"
        if not entry.get("file"):
            return "of a restricted species"
        if licence is None:
            return "under an unknown licence"
        return (
            "under a no-derivatives licence"
            if "-ND" in licence and not self.no_derivatives
            else None
        )

    def _take(self, entry: dict[str, Any]) -> None:
        name, xc_id, licence = (
            f"{entry.get('gen')} {entry.get('sp')}",
            str(entry.get("id")),
            licence_name(entry.get("lic") or ""),
        )
        if xc_id in self._rows or self.species[name] >= self.per_species:
            return
        if obstacle := self._obstacle(entry, name, licence):
            self.skipped[obstacle] += 1
            return
        suffix = Path(entry.get("file-name") or "").suffix.lower()
        file = f"{name.replace(' ', '_')}/XC{xc_id}{suffix if suffix in SUFFIXES else '.mp3'}"
        url = urljoin(self._api, entry["file"])
        if urlsplit(url).netloc == urlsplit(self._api).netloc:  # the key goes to no other host
            url += ("&" if "?" in url else "?") + urlencode({"key": self.key})
        try:
            if not (self.out / file).exists():
                self._client.save(url, self.out / file)
        except Refused as error:
            log.error("XC%s: %s", xc_id, error)
            self.skipped["failed"] += 1
            return
        place = [_numeric(entry.get(key)) for key in ("lat", "lon", "alt")]
        details = (
            entry.get("date") or "",
            entry.get("time") or "",
            ";".join(entry.get("also") or ()),
        )
        self._rows[xc_id] = [
            file,
            name,
            entry.get("en") or name,
            _numeric(entry.get("length")),
            xc_id,
            entry.get("rec") or "",
            licence,
            *place,
            *details,
        ]
        self.species[name] += 1

    def _save(self) -> None:
        self.out.mkdir(parents=True, exist_ok=True)
        with self.table.with_suffix(".partial").open("w", encoding="utf-8", newline="") as file:
            write_csv(file, [COLUMNS, *self._rows.values()])
        self.table.with_suffix(".partial").replace(self.table)

    def gather(self, query: str, species: str | None = None) -> None:
        """All that a query finds, or as much as one `species` still needs."""
        for page in self._pages(query):
            try:
                for entry in page:
                    self._take(entry)
            finally:
                self._save()
            log.info("%d recordings of %d species", len(self._rows), len(+self.species))
            if species and self.species[species] >= self.per_species:
                return
