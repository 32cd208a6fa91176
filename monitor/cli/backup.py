"""`songpost backup` and `songpost restore`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

from monitor.cli import options
from monitor.common.files import user_path
from monitor.common.processes import end_cleanly_on_stop


def backup(
    context: Context,
    output: Annotated[Path, Option(help="The file to write, such as songpost.zip.")],
    data_dir: options.DataDir = None,
    config: options.ConfigOption = None,
    model: Annotated[
        str | None, Option(help="A model of your own to take in; by default the station's.")
    ] = None,
) -> None:
    """Save a station's records, clips and own models as one file, while it runs."""
    from monitor.station.backup import back_up

    settings = options.settings_of(context)
    end_cleanly_on_stop()
    output = user_path(output)
    holdings = back_up(settings, output)
    print(
        f"Saved {holdings.detections} detections and {holdings.clips} clips "
        f"in {output} ({output.stat().st_size / 1e6:.1f} MB)."
    )


def restore(
    context: Context,
    file: Annotated[Path, Argument(help="A file that `songpost backup` wrote.")],
    data_dir: options.DataDir = None,
    config: options.ConfigOption = None,
) -> None:
    """Check a backup, and unpack it into an empty data folder."""
    from monitor.formats.backup_file import is_plain_name
    from monitor.station import backup

    folder = options.settings_of(context).data_folder()
    end_cleanly_on_stop()
    manifest, holdings = backup.restore(user_path(file), folder)
    print(f"Restored {holdings.detections} detections and {holdings.clips} clips into {folder}.")
    for setting, name in manifest.settings.items():
        if setting.isidentifier() and is_plain_name(name):
            print(f"In the settings, write  {setting}: {folder.absolute() / name}")
