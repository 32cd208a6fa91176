"""What is behind a clip's address: its audio, or its spectrogram."""

import re
from contextlib import closing
from pathlib import Path

from starlette.requests import Request
from starlette.responses import FileResponse, Response

from monitor.audio.decode import read_audio
from monitor.formats import spectrogram
from monitor.store import clips
from monitor.store.database import reader

KINDS = ("flac", "png", "svg")
CACHED = {"Cache-Control": "private, max-age=86400"}


def clip_file(folder: Path, report_id: str) -> Path:
    """A report's audio, as FLAC: a station's stored clip, or one cut from a survey's recording."""
    path = clips.clip_path(folder, report_id)
    if path.exists():
        return path
    from monitor.dashboard.cut_clips import cut_clips

    if cut := cut_clips(folder).file(report_id):
        return cut
    raise LookupError("This clip is not kept. Old clips make room for newer ones.")


def clip_response(folder: Path, request: Request) -> Response:
    """`png` is the bare spectrogram. `svg` has axes, and a mark on the detected interval."""
    report_id = request.path_params["id"]
    kind = request.path_params["kind"]
    if not re.fullmatch("[0-9a-f]{32}", report_id) or kind not in KINDS:
        raise LookupError("there is no such clip")
    path = clip_file(folder, report_id)
    if kind == "flac":
        return FileResponse(path, media_type="audio/flac", headers=CACHED)
    audio = read_audio(path)
    if kind == "png":
        image = spectrogram.png(audio.samples, audio.rate_hz)
        return Response(image, media_type="image/png", headers=CACHED)
    with closing(reader(folder)) as db:
        interval_s = clips.interval_s(db, report_id)
    end_s = len(audio.samples) / audio.rate_hz  # a clip is a lead-in, then its interval
    picture = spectrogram.svg(audio.samples, audio.rate_hz, (max(end_s - interval_s, 0), end_s))
    return Response(picture, media_type="image/svg+xml", headers=CACHED)
