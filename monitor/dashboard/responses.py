"""The forms that the API's answers take: JSON, CSV, other downloads, and errors."""

import io
from collections.abc import Iterable, Iterator
from typing import IO

from starlette.responses import JSONResponse, Response, StreamingResponse

from monitor.common.errors import UsageError
from monitor.formats.cells import write_csv
from monitor.store.database import Row

NEVER_CACHED = {"Cache-Control": "no-store"}
PIECE_BYTES = 1 << 20


def _download(content: Iterable[str | bytes], name: str, media_type: str) -> Response:
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return StreamingResponse(content, media_type=media_type, headers=headers)


def _csv_text(pages: Iterable[list[Row]]) -> Iterator[str]:
    """The first row decides the columns: all that hold one value, but for the cursor."""
    columns: list[str] = []
    for page in pages:
        text = io.StringIO()
        if page and not columns:
            columns = [
                key
                for key, value in page[0].items()
                if key != "cursor" and not isinstance(value, list | dict)
            ]
            write_csv(text, [columns])
        write_csv(text, ([row[key] for key in columns] for row in page))
        yield text.getvalue()


def csv_download(pages: Iterable[list[Row]], name: str) -> Response:
    return _download(_csv_text(pages), f"{name}.csv", "text/csv")


def zip_download(file: IO[bytes], name: str) -> Response:
    """It closes the file once that is sent."""

    def pieces() -> Iterator[bytes]:
        with file:
            while piece := file.read(PIECE_BYTES):
                yield piece

    return _download(pieces(), f"{name}.zip", "application/zip")


def json_or_csv(content: Row, csv_list: str | None) -> Response:
    """All of `content` as JSON, or as CSV the one of its lists that `csv_list` names."""
    if not csv_list:
        return JSONResponse(content, headers=NEVER_CACHED)
    rows = content.get(csv_list)
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise UsageError("csv must name one of this answer's lists")
    return csv_download([rows], csv_list)


def error_response(error: Exception) -> Response:
    if isinstance(error, UsageError):
        status = 400
    elif isinstance(error, LookupError):
        status = 404
    else:
        status = 503
    return JSONResponse({"error": str(error)}, status)
