"""The arguments and flags that the training commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

RecipeName = Annotated[str, Argument(help="A shipped recipe's name, or a YAML file.")]
DATA_OPTION = Option(
    help="Birds: a CSV, a folder a species, or annotated soundscapes. May be repeated."
)
Data = Annotated[list[Path], DATA_OPTION]
Noise = Annotated[
    list[Path] | None,
    Option(help="Sound without birds: a CSV (file, label) or a folder. May be repeated."),
]
SpeciesList = Annotated[Path | None, Option(help="The species to name; the rest are other birds.")]
Site = Annotated[Path | None, Option(help="A folder of unlabelled audio to adapt a gate to.")]
