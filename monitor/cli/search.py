"""`songpost search`"""

import json
import logging
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Context, Option

from monitor.cli import options
from monitor.common.config import suggestion
from monitor.common.errors import UsageError
from monitor.common.files import user_path
from monitor.formats.cells import aligned, inert_path, write_csv

if TYPE_CHECKING:
    from monitor.audio.decode import Block
    from monitor.store.database import Row
    from monitor.store.embeddings import SiteSpan

log = logging.getLogger(__name__)

Form = Literal["table", "csv", "jsonl"]
COLUMNS = ("similarity", "site", "source", "time", "file", "offset_s", "duration_s")
TABLE_COLUMNS = ("similarity", "site", "time", "offset_s", "file")
MOST_HITS = 1000
LONGEST_QUERY_S = 600


def _span(
    start_s: float | None, end_s: float | None, window_s: float
) -> tuple[float, float] | None:
    from monitor.search.spans import widened

    if start_s is None and end_s is None:
        return None
    start_s = start_s or 0
    end_s = start_s + window_s if end_s is None else end_s
    if not 0 < end_s - start_s <= LONGEST_QUERY_S:
        raise UsageError(f"--end must be after --start, by at most {LONGEST_QUERY_S} s")
    return widened((start_s, end_s), window_s)


def _read_query(path: Path, span: tuple[float, float] | None) -> "Block":
    from monitor.search.spans import read_spans

    if path.is_dir():
        raise UsageError(f"{path} is a folder; give one clip of the sound")
    (clip,) = read_spans(path, [span or (0, LONGEST_QUERY_S + 1)])
    if clip is None:
        raise UsageError(f"{path} ends before --start")
    if not span and clip.duration_s > LONGEST_QUERY_S:
        raise UsageError(
            f"{path} is longer than {LONGEST_QUERY_S // 60} minutes; "
            "say where the sound is with --start and --end"
        )
    return clip


def _site_spans(
    zones: dict[str, str], names: list[str], since: str | None, until: str | None
) -> list["SiteSpan"]:
    from monitor.cli.selection import period_of
    from monitor.common.zones import find_zone
    from monitor.replay.site_table import spelling
    from monitor.store.embeddings import SiteSpan

    by_spelling = {spelling(site): site for site in zones}
    for name in names:
        if spelling(name) not in by_spelling:
            hint = suggestion(name, list(zones), 0)
            raise UsageError(f"the store has no embeddings from a site {name!r}{hint}")
    sites = [by_spelling[spelling(name)] for name in names] or list(zones)
    return [SiteSpan(site, *period_of(since, until, find_zone(zones[site]))) for site in sites]


def _write(rows: list["Row"], form: Form) -> None:
    if form == "jsonl":
        sys.stdout.writelines(f"{json.dumps(row, ensure_ascii=False)}\n" for row in rows)
    elif form == "csv":
        safe = (row | {"file": row["file"] and inert_path(row["file"])} for row in rows)
        write_csv(sys.stdout, [COLUMNS, *([row[name] for name in COLUMNS] for row in safe)])
    elif rows:
        shown = (row | {"similarity": f"{row['similarity']:.2f}"} for row in rows)
        print(aligned([TABLE_COLUMNS, *([row[name] for name in TABLE_COLUMNS] for row in shown)]))


def search(
    context: Context,
    clip: Annotated[str, Argument(help="A clip of the sound, or a recording that holds it.")],
    data_dir: Annotated[Path | None, Option(help="The survey's or the station's folder.")] = None,
    top: Annotated[int, Option(min=1, max=MOST_HITS, help="How many moments to list.")] = 10,
    form: Annotated[Form, Option("--format")] = "table",
    start: Annotated[
        float | None, Option(min=0, help="Where the sound begins in the file, in seconds.")
    ] = None,
    end: Annotated[float | None, Option(min=0, help="Where it ends.")] = None,
    site_names: Annotated[
        list[str] | None, Option("--site", help="Only this site; may be given again.")
    ] = None,
    since: Annotated[str | None, Option(help="The first day or time, in each site's zone.")] = None,
    until: Annotated[str | None, Option(help="The last day or time.")] = None,
    clips_folder: Annotated[
        Path | None, Option("--clips", help="Also save each moment in this folder, to listen to.")
    ] = None,
    model: Annotated[
        str | None, Option(help="By default the one that made the store's latest embeddings.")
    ] = None,
    config: options.ConfigOption = None,
) -> None:
    """List the moments in a survey or a station's audio that sound most like a clip."""
    from monitor.formats.outputs import check_folder
    from monitor.models.bundle import Bundle, find_bundle
    from monitor.search.embedder import Embedder, NoSound
    from monitor.search.hits import described, save_clips
    from monitor.search.index import Index
    from monitor.search.moments import Moment
    from monitor.search.stored_models import bundle_for, space_for
    from monitor.store import embeddings
    from monitor.store.database import reading

    settings = options.settings_of(context)
    path = user_path(clip)
    folder = settings.data_folder()
    if clips_folder:
        check_folder("--clips", user_path(clips_folder))
    with reading(folder) as db:
        bundle = Bundle.load(find_bundle(model)) if model else bundle_for(db, settings.model)
        space = space_for(db, bundle)
        spans = _site_spans(embeddings.site_zones(db, space.name), site_names or [], since, until)
        span = _span(start, end, space.window_s)
        try:
            query = Embedder(bundle).embed_query(_read_query(path, span))
        except NoSound as error:
            there = " there" if span else ""
            raise UsageError(f"{path} {error}{there}, so it has no sound to search for") from None
        own = embeddings.recordings_at(db, os.path.abspath(path)) if span else []  # noqa: PTH100 - links stay distinct
        known = [Moment(key, span[0], span[1] - space.window_s) for key in own if span]
        hits = Index(db, space, query.vectors.shape[1], spans).similar(query, top, known)
        rows = [
            {"similarity": round(score, 4)} | described(db, folder, window)
            for window, score in hits
        ]
        if clips_folder:
            save_clips(db, folder, hits, settings.clips, user_path(clips_folder))
    if not rows:
        log.warning("the store has no other embeddings from those sites and times")
    _write(rows, form)
