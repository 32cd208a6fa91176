"""`songpost import`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

from monitor.cli import options
from monitor.common.errors import UsageError
from monitor.common.files import user_path
from monitor.common.processes import end_cleanly_on_stop


def import_history(
    context: Context,
    database: Annotated[Path, Argument(help="BirdNET-Pi's birds.db, or BirdNET-Go's birdnet.db.")],
    data_dir: options.DataDir = None,
    timezone: Annotated[
        str | None, Option(help="The zone of the old station's clock, such as Europe/Paris.")
    ] = None,
    clips_folder: Annotated[
        Path | None,
        Option("--clips", help="The folder of its clips, if that is not in its usual place."),
    ] = None,
    station: Annotated[
        str | None, Option(help="Whose history it is; by default the data folder's station.")
    ] = None,
    replace: Annotated[
        bool,
        Option("--replace", help="First remove what came from that program, with its reviews."),
    ] = False,
    config: options.ConfigOption = None,
) -> None:
    """Bring over the history of BirdNET-Pi or BirdNET-Go, with its clips and reviews."""
    from monitor.station.importing import Move

    settings = options.settings_of(context)
    if not settings.stated_zone:
        raise UsageError("give the zone of the old station's clock, as in --timezone Europe/Paris")
    end_cleanly_on_stop()
    clips_folder = user_path(clips_folder) if clips_folder else None
    Move(user_path(database), settings.stated_zone, settings, clips_folder, replace).run()
