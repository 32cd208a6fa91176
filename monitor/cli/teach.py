"""`songpost teach`"""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Context, Option

from monitor.cli import options
from monitor.cli.inputs import settings_inputs
from monitor.common.errors import UsageError
from monitor.common.files import real_path, user_path
from monitor.formats.cells import aligned

if TYPE_CHECKING:
    from monitor.search.classifier import Figures

log = logging.getLogger(__name__)

COLUMNS = ("label", "examples", "recordings", "precision", "recall", "false_alarms", "threshold")


def _tell(every: list["Figures"], threshold: float) -> None:
    from monitor.search.teaching import advice

    rows = [
        (
            each.label,
            each.examples,
            each.recordings,
            f"{each.precision:.2f}",
            f"{each.recall:.2f}",
            f"{each.false_alarms} of {each.others}",
            f"{threshold:g}",
        )
        for each in every
    ]
    print(aligned([COLUMNS, *rows]), flush=True)
    for figures in every:
        if figures.set_aside:
            log.info(
                "%s: %d unjudged moments sound like it, and were not used as background",
                figures.label,
                figures.set_aside,
            )
        for note in advice(figures):
            log.warning("%s", note)


def teach(
    context: Context,
    examples: Annotated[
        list[str],
        Argument(
            help="A folder with a subfolder of clips for each label, an annotation table, or a "
            "data folder with reviews. Several may be given."
        ),
    ],
    out: Annotated[Path, Option(help="The folder for the new bundle.")],
    model: Annotated[
        str | None,
        Option(help="The model to add labels to: an installed one, or a bundle's folder."),
    ] = None,
    data_dir: Annotated[
        Path | None, Option(help="A survey or a station whose audio serves as background.")
    ] = None,
    background: Annotated[
        Path | None, Option(help="A folder of recordings that hold none of the labels.")
    ] = None,
    label: Annotated[
        list[str] | None, Option(help="Teach only this label; may be given again.")
    ] = None,
    audio: Annotated[
        Path | None, Option(help="Where a table's recordings are, if not beside it.")
    ] = None,
    config: options.ConfigOption = None,
) -> None:
    """Teach a model new sounds from a few examples of each, and write it as a new bundle."""
    from monitor.formats.outputs import check_bundle
    from monitor.models.bundle import Bundle, find_bundle
    from monitor.search.embedder import Embedder
    from monitor.search.example_files import in_folder, read_clips, wanted_in
    from monitor.search.gathering import ExampleSet
    from monitor.search.new_labels import NewLabels
    from monitor.search.teaching import fit_labels, write_taught
    from monitor.store.database import FILE, reading

    settings = options.settings_of(context)
    paths = [user_path(each) for each in examples]
    out = user_path(out)
    check_bundle(out, [*paths, background, audio, *settings_inputs(context, settings)])
    base = Bundle.load(find_bundle(settings.model))
    embedder = Embedder(base)
    labels = NewLabels(base.manifest, label or ())
    stores = [path for path in paths if (path / FILE).exists()]
    wanted = [
        each
        for path in paths
        if path not in stores
        for each in wanted_in(path, audio, labels, embedder.window_s)
    ]
    if background and not user_path(background).is_dir():
        raise UsageError(f"--background {background} is not a folder")
    if background:
        wanted += in_folder(user_path(background), frozenset())
    gathered = ExampleSet(embedder, labels)
    for folder in dict.fromkeys([*stores, *([settings.data_folder()] if data_dir else [])]):
        with reading(folder) as db:
            if folder in stores:
                gathered.add_judgements(db, folder)
            gathered.add_background(db, folder)
    names = labels.to_teach()
    gathered.add_clips(read_clips(wanted))
    fitted = fit_labels(names, gathered.examples)
    write_taught(base, fitted, out, real_path(out).name)
    _tell([each.figures for each in fitted], base.manifest.min_confidence)
    log.info("added these to %s; use the new bundle with --model %s", base.manifest.name, out)
