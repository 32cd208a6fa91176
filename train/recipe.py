"""A recipe: the networks to train, and the options of each component that trains them."""

from collections.abc import Sequence
from operator import attrgetter
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from monitor.common.config import Config, read_yaml, suggestion, validated
from monitor.common.errors import UsageError
from monitor.models.bundle import Scoring
from monitor.models.frontend import FrontEnd
from train.augment.blending import Blending
from train.augment.distance import Distance
from train.augment.mixing_options import Mixing
from train.augment.warping import Warping
from train.augment.waveforms import LEVEL_FRAME_SIZE
from train.data.folds import Grouping
from train.models.networks import Network
from train.models.optimiser_options import Optimiser, Teaching

SHIPPED = Path(__file__).parent / "recipes"


class MemberRecipe(Config):
    """One network of a recipe, and how it is trained."""

    name: str = Field(pattern=r"^[a-z0-9][a-z0-9-]*$")
    """Its name in the run and in the bundle: lower-case letters, digits and hyphens."""
    role: Literal["species", "gate", "speech"] = "species"
    """What it learns: to name `species`, to tell whether any bird is present (`gate`), or to detect
    `speech`.
    """
    fold: int | None = Field(default=0, ge=0)
    """The fold that it never trains on, and is validated on. Folds are counted from 0. With `null`
    it trains on everything, and its bundle is uncalibrated.
    """
    starts_from: str | None = None
    """An earlier member whose trained weights it begins with. The two must have the same role and
    backbone, and the same fold unless this one has none.
    """
    draft: bool = False
    """Whether it is only there for later members to start or learn from. A draft is not exported.
    """
    front_end: FrontEnd
    """How a window of audio becomes the spectrogram that it reads."""
    scoring: Scoring = Scoring()
    """How the exported network is applied to audio."""
    network: Network
    """Its architecture."""
    mixing: Mixing = Mixing()
    """How the waveforms of its examples are put together."""
    distance: Distance = Distance()
    """How birds are made to sound far away."""
    warping: Warping = Warping()
    """How the spectrograms of its examples are augmented."""
    blending: Blending = Blending()
    """How those spectrograms are blended with each other and with a site's."""
    teaching: Teaching = Teaching()
    """Which earlier members it learns from."""
    optimiser: Optimiser = Optimiser()
    """Its optimiser, loss and schedule."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.front_end.features == "waveform":
            raise ValueError("only imported models read the waveform")
        self._check_sizes()
        if self.network.reads_context and self.network.kind != "fazekas":
            raise ValueError("only the kind `fazekas` reads context")
        is_full_inception = (
            self.network.name.startswith("inception_v3") and min(self.front_end.shape) >= 299
        )
        if self.network.auxiliary_weight and not is_full_inception:
            raise ValueError(
                "the auxiliary classifier needs InceptionV3 at 299 x 299; set auxiliary_weight to 0"
            )
        if self.teaching.teachers and not self.can_distil:
            raise ValueError("a member with teachers needs the sigmoid loss, and no blending")
        return self

    @property
    def can_distil(self) -> bool:
        return self.optimiser.loss == "sigmoid" and self.blending == Blending()

    def with_window(self, window_s: float) -> "MemberRecipe":
        front_end = self.front_end.model_copy(update={"window_s": window_s})
        scoring = self.scoring.model_copy(update={"hop_s": window_s})
        return self.model_copy(update={"front_end": front_end, "scoring": scoring})

    def _check_sizes(self) -> None:
        spec = self.front_end
        shortest_size = spec.window_size - self.mixing.jitter_s * spec.rate_hz
        if shortest_size < max(LEVEL_FRAME_SIZE, spec.fft_size):
            raise ValueError("window_s, less any jitter_s, is too short to make a spectrogram of")
        if spec.high_pass_hz >= spec.rate_hz / 2:
            raise ValueError("high_pass_hz must be below half of rate_hz")
        if sum(self.warping.cut_bands) >= spec.bands:
            raise ValueError("cut_bands would leave no bands")

    def can_start(self, child: "MemberRecipe") -> bool:
        """Whether its weights fit the child's network, and have not seen the child's fold."""
        if self.network.kind != "backbone":
            return self._shares(child, "network", "front_end")
        has_same_heads = bool(self.network.auxiliary_weight) == bool(child.network.auxiliary_weight)
        return has_same_heads and self._shares(child, "network.kind", "network.name")

    def can_teach(self, student: "MemberRecipe") -> bool:
        """Whether it can score the student's waveforms, and has not seen the student's fold."""
        return not self.network.reads_context and self._shares(
            student, "front_end.rate_hz", "front_end.window_s", "front_end.high_pass_hz"
        )

    def _shares(self, other: "MemberRecipe", *options: str) -> bool:
        """Whether the two have the same role and `options`, and it keeps the other's fold out."""
        values = attrgetter("role", *options)
        return other.fold in (self.fold, None) and bool(values(self) == values(other))


def _check_dependencies(member: MemberRecipe, earlier: Sequence[MemberRecipe]) -> None:
    """The members that it starts or learns from must be trained before it, and must suit it."""
    possible_parents = {other.name for other in earlier if other.can_start(member)}
    if member.starts_from and member.starts_from not in possible_parents:
        raise ValueError(
            f"{member.name} can start only from an earlier member with its role, fold and backbone"
        )
    possible_teachers = {other.name for other in earlier if other.can_teach(member)}
    for name in member.teaching.teachers:
        if name not in possible_teachers:
            raise ValueError(
                f"{name!r} cannot teach {member.name}: a teacher comes earlier in the recipe, "
                "shares its role, fold, rate, window and high-pass, and reads no context"
            )


class Recipe(Config):
    """The networks to train, and how the data is divided among them."""

    seed: int = Field(default=1, ge=0)
    """The seed of the first weights and of every random choice in training."""
    folds: int = Field(default=8, ge=2)
    """The number of folds into which the recordings are divided. Each member holds one out for
    validation.
    """
    grouping: Grouping = "recordist"
    """What is never split between folds: a `recordist`'s recordings, or those of an `individual`
    (one species, recorded by one person on one day).
    """
    min_recordings: int = Field(default=5, ge=1)
    """Without `--species-list`, a species needs this many recordings to be named. A rarer one
    counts among the other birds.
    """
    teacher: str | None = None
    """A bundle to learn from, by its name or its folder. `--teacher` goes before it."""
    teacher_window: bool = False
    """Whether each member's window and hop become the length of that teacher's intervals."""
    equal_weights: bool = False
    """Whether the bundle takes a plain mean of its members. Otherwise export fits their weights."""
    members: tuple[MemberRecipe, ...] = Field(min_length=1)
    """The networks, in the order in which they are trained."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len({member.name for member in self.members}) < len(self.members):
            raise ValueError("two members have the same name")
        if all(member.draft for member in self.members):
            raise ValueError("every member is a draft, so there would be nothing to export")
        if any((member.fold or 0) >= self.folds for member in self.members):
            raise ValueError(f"a member's fold must be below {self.folds}")
        for position, member in enumerate(self.members):
            _check_dependencies(member, self.members[:position])
        return self

    def only_starts(self, member: MemberRecipe) -> bool:
        """Whether the member is needed for nothing but the first weights of others."""
        teaches = any(member.name in other.teaching.teachers for other in self.members)
        return member.draft and not teaches

    def teachers_of(self, member: MemberRecipe) -> list[MemberRecipe]:
        return [each for each in self.members if each.name in member.teaching.teachers]


def merged(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """Mappings are merged key by key; anything else is replaced."""
    nested = {
        key: merged(base[key], value)
        for key, value in changes.items()
        if isinstance(value, dict) and isinstance(base.get(key), dict)
    }
    return base | changes | nested


def recipe_tree(name_or_path: str) -> dict[str, Any]:
    """A recipe's YAML with `base` and `every_member` worked in."""
    shipped = {path.stem: path for path in SHIPPED.glob("*.yaml")}
    path = shipped.get(name_or_path, Path(name_or_path))
    if not path.is_file():
        raise UsageError(
            f"no recipe {name_or_path!r}: give a YAML file or one of "
            f"{', '.join(sorted(shipped))}{suggestion(name_or_path, shipped)}"
        )
    return expanded(read_yaml(path))


def expanded(tree: dict[str, Any]) -> dict[str, Any]:
    """The tree with its `base` recipe's members, changed by `every_member`, before its own."""
    tree = dict(tree)
    try:
        base = recipe_tree(tree.pop("base")) if "base" in tree else {}
        changes = tree.pop("every_member", {})
        inherited = [merged(member, changes) for member in base.get("members", [])]
        members = inherited + tree.get("members", [])
    except (TypeError, AttributeError, RecursionError):
        raise UsageError(
            "`base` must name another recipe, `members` be a list, and `every_member` a mapping"
        ) from None
    return base | tree | {"members": members}


def load_recipe(name_or_path: str) -> Recipe:
    """A shipped recipe by name, or a YAML file."""
    return validated(Recipe, recipe_tree(name_or_path), name_or_path)
