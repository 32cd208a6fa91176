"""`songpost augmentations`. Torch is imported only once it runs."""

import logging
from pathlib import Path
from typing import Annotated

from typer import Option

from train.cli.options import Data, Noise, RecipeName, Site
from train.cli.plan import find_member, make_plan

log = logging.getLogger(__name__)


def augmentations(
    recipe: RecipeName,
    data: Data,
    out: Annotated[Path, Option(help="The image to write, such as sheet.png.")],
    noise: Noise = None,
    site: Site = None,
    member: Annotated[str | None, Option(help="By default the recipe's last.")] = None,
    seed: Annotated[int, Option(min=0, help="Chooses the recording.")] = 0,
) -> None:
    """Draw a sheet of spectrograms that shows each augmentation of a recipe."""
    from monitor.formats.outputs import check_files

    check_files({"--out": out}, [recipe, *data, *(noise or ()), site], is_image=True)

    from train.engine.sheet import draw_sheet
    from train.recipe import load_recipe
    from train.run import Run

    loaded = load_recipe(recipe)
    shown = find_member(loaded, member) if member else loaded.members[-1]
    run = Run(out.parent, make_plan(loaded, data, noise, site=site))
    titles = draw_sheet(run, shown, out, seed)
    log.info("drew %d spectrograms in %s", len(titles), out)
