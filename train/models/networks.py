"""Networks. Each takes pictures (batch, rows, frames) and gives logits (batch, outputs)."""

import math
from contextlib import nullcontext
from typing import Literal

import torch
from pydantic import Field
from torch import Tensor, nn

from monitor.common.config import Config
from monitor.common.errors import SongpostError
from monitor.models.context import CONTEXT_SIZE
from monitor.models.frontend import PEAKS, FrontEnd
from train.models.pooling import SafeAveragePooling

GATE_STEPS = 5
AUXILIARY_CHANNELS = 768


class Network(Config):
    """A network's architecture."""

    kind: Literal["backbone", "cbrnn", "fazekas"] = "backbone"
    """`backbone` is an image network from timm, `cbrnn` is Adavanne's small convolutional recurrent
    network, and `fazekas` is that paper's convolutional network.
    """
    name: str = "inception_v3.tv_in1k"
    """The backbone's name in timm."""
    pretrained: bool = True
    """Whether a backbone begins with its published weights, which are downloaded from
    huggingface.co.
    """
    frozen_layers: int = Field(default=0, ge=0)
    """How many of a backbone's first layers keep the weights that they began with."""
    pooling: Literal["mean", "mean+peak"] = "mean+peak"
    """How a backbone's features are pooled over time: by their mean, or by the average of their
    mean and their maximum.
    """
    auxiliary_weight: float = Field(default=0.0, ge=0)
    """The weight in the loss of InceptionV3's auxiliary classifier, which needs an input of at
    least 299 x 299. At 0 there is none.
    """
    filters: int = Field(default=8, gt=0)
    """The number of filters in the first layer of a `cbrnn` or a `fazekas` network."""
    dropout: float = Field(default=0.2, ge=0, lt=1)
    """The dropout rate before the last layers."""
    stochastic_depth: float | None = Field(default=None, gt=0, lt=1)
    """For a residual backbone, the chance that its deepest block is skipped in a training step.
    Earlier blocks are skipped less often.
    """
    reads_context: bool = False
    """Whether a `fazekas` network also reads the place, the elevation and the part of the day."""
    context_dropout: float = Field(default=0.3, ge=0, le=1)
    """The chance that each of those three is hidden from a training example."""


def _image(spectrograms: Tensor) -> Tensor:
    return spectrograms[:, None].contiguous(memory_format=torch.channels_last)


class Backbone(nn.Module):
    """An image network. With an auxiliary classifier, training gives (2, batch, outputs)."""

    def __init__(self, config: Network, outputs: int) -> None:
        import timm
        from timm.models.inception_v3 import InceptionAux

        super().__init__()
        try:
            self.body = timm.create_model(
                config.name,
                config.pretrained,
                in_chans=1,
                num_classes=0,
                global_pool="",
                drop_path_rate=config.stochastic_depth,
            )
        except (OSError, RuntimeError, TypeError) as error:
            raise SongpostError(
                f"cannot get the network {config.name!r} ({str(error).splitlines()[0]}); "
                "check its name, and that huggingface.co can be reached"
            ) from None
        for layer in list(self.body.children())[: config.frozen_layers]:
            layer.requires_grad_(False)
        self.dropout = nn.Dropout(config.dropout)
        self.head = nn.Linear(self.body.head_hidden_size, outputs)  # type: ignore[arg-type]
        nn.init.normal_(self.head.weight, std=0.003)
        nn.init.constant_(self.head.bias, -math.log(outputs))
        self._takes_peak = config.pooling == "mean+peak"
        self._middle: list[Tensor] = []
        self.auxiliary = (
            InceptionAux(AUXILIARY_CHANNELS, outputs) if config.auxiliary_weight else None
        )
        if self.auxiliary:
            self.body.get_submodule("Mixed_6e").register_forward_hook(
                lambda _, __, maps: self._middle.append(maps)
            )

    def forward(self, spectrograms: Tensor) -> Tensor:
        with SafeAveragePooling() if self.training and spectrograms.is_cuda else nullcontext():
            maps = self.body(_image(spectrograms))
        over_time = maps.permute(0, 2, 3, 1).mean(dim=1)  # in the order in which it is stored
        pooled = over_time.mean(dim=1)
        if self._takes_peak:
            pooled = (pooled + over_time.amax(dim=1)) / 2
        logits: Tensor = self.head(self.dropout(pooled))
        middle = self._middle.pop() if self._middle else None
        return (
            torch.stack([logits, self.auxiliary(middle)])
            if self.auxiliary and self.training
            else logits
        )


def _branch(channels: int, rows: int, frames: int, width: int) -> nn.Sequential:
    """Two convolutions that pool (channels, rows, frames) down to (width, 1, 5)."""
    first = (4 if rows >= 8 else 1, 3)
    second = (rows // first[0], frames // first[1] // GATE_STEPS)
    return nn.Sequential(
        *(
            layer
            for inputs, pool in ((channels, first), (width, second))
            for layer in (
                nn.Conv2d(inputs, width, 3, padding=1, bias=False),
                nn.BatchNorm2d(width),
                nn.MaxPool2d(pool),
                nn.ReLU(),
            )
        )
    )


class CBRNN(nn.Module):
    """A branch for each kind of feature, multiplied; a bidirectional GRU; dense; maxout."""

    def __init__(self, config: Network, spec: FrontEnd, outputs: int) -> None:
        super().__init__()
        width, frames = config.filters, spec.shape[1]
        self._bands = spec.bands if "bands" in spec.features else 0
        self.convolutions = _branch(1, spec.bands, frames, width) if self._bands else None
        self.peak_convolutions = (
            _branch(2, PEAKS, frames, width) if "peaks" in spec.features else None
        )
        self.dropout = nn.Dropout(config.dropout)
        self.recurrent = nn.GRU(width, width, batch_first=True, bidirectional=True)
        self.dense = nn.Linear(2 * width, width)
        self.head = nn.Linear(width, 2 * outputs)

    def forward(self, spectrograms: Tensor) -> Tensor:
        branches = []
        if self.convolutions:
            branches.append(self.convolutions(_image(spectrograms[:, : self._bands])))
        if self.peak_convolutions:
            branches.append(
                self.peak_convolutions(
                    torch.stack(torch.split(spectrograms[:, self._bands :], PEAKS, dim=1), dim=1)
                )
            )
        maps = branches[0] * branches[1] if branches[1:] else branches[0]
        states, _ = self.recurrent(self.dropout(maps[:, :, 0].transpose(1, 2)))
        pieces: Tensor = self.head(self.dense(self.dropout(states)).amax(dim=1))
        return torch.maximum(*pieces.chunk(2, dim=1))


class Fazekas(nn.Module):
    """Four ELU convolutions, joined with 100 units on place and time in one dense layer."""

    def __init__(self, config: Network, spec: FrontEnd, outputs: int) -> None:
        super().__init__()
        rows, frames = spec.shape
        widths = [1, *(config.filters * factor for factor in (1, 2, 4, 4))]
        layers: list[nn.Module] = [nn.Dropout(0.2)]
        for depth, (kernel, pool) in enumerate(((5, 4), (3, 4), (3, 4), (3, 4))):
            convolution = nn.Conv2d(widths[depth], widths[depth + 1], kernel, padding=kernel // 2)
            layers += [
                convolution,
                nn.MaxPool2d((2, pool)),
                nn.ELU(),
            ]  # ELU keeps order, so pooling may go first
        self.convolutions = nn.Sequential(*layers, nn.Flatten(), nn.Dropout(config.dropout))
        self.context = (
            nn.Sequential(nn.Linear(CONTEXT_SIZE, 100), nn.ELU()) if config.reads_context else None
        )
        joined = widths[-1] * (rows // 16) * (frames // 256) + 100 * config.reads_context
        self.dense = nn.Sequential(nn.Linear(joined, 512), nn.ELU(), nn.Dropout(config.dropout))
        self.head = nn.Linear(512, outputs)

    def forward(self, spectrograms: Tensor, contexts: Tensor | None = None) -> Tensor:
        joined = self.convolutions(_image(spectrograms))
        if self.context:
            joined = torch.cat([joined, self.context(contexts)], dim=1)
        logits: Tensor = self.head(self.dense(joined))
        return logits


def build_network(config: Network, spec: FrontEnd, outputs: int) -> nn.Module:
    if config.kind == "backbone":
        return Backbone(config, outputs)
    return (CBRNN if config.kind == "cbrnn" else Fazekas)(config, spec, outputs)
