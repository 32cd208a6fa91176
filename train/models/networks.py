"""Networks. Each takes spectrograms (batch, rows, frames) and gives logits (batch, outputs)."""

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

GATE_STEPS = 5  # in time, that a CBRNN's recurrent layer reads
AUXILIARY_CHANNELS = 768  # of the InceptionV3 block that its auxiliary classifier reads
FAZEKAS_KERNELS = (5, 3, 3, 3)
FAZEKAS_POOL = (2, 4)  # rows and frames, after each convolution
CONTEXT_UNITS = 100
DENSE_UNITS = 512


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
    convolution_dropout: float = Field(default=0.0, ge=0, lt=1)
    """The dropout rate between the two convolutions of a `cbrnn`."""
    stochastic_depth: float | None = Field(default=None, gt=0, lt=1)
    """For a residual backbone, the chance that its deepest block is skipped in a training step.
    Earlier blocks are skipped less often.
    """
    reads_context: bool = False
    """Whether a `fazekas` network also reads the place, the elevation and the part of the day."""
    context_dropout: float = Field(default=0.3, ge=0, le=1)
    """The chance that each of those three is hidden from a training example."""


def _image(spectrograms: Tensor) -> Tensor:
    """(batch, rows, frames) -> (batch, 1, rows, frames)"""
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
        nn.init.constant_(self.head.bias, -math.log(outputs))  # scores start near 1 / outputs
        self._takes_peak = config.pooling == "mean+peak"
        self._auxiliary_maps: list[Tensor] = []  # a hook leaves them here during `forward`
        self.auxiliary = None
        if config.auxiliary_weight:
            self.auxiliary = InceptionAux(AUXILIARY_CHANNELS, outputs)
            self.body.get_submodule("Mixed_6e").register_forward_hook(
                lambda _module, _inputs, maps: self._auxiliary_maps.append(maps)
            )

    def forward(self, spectrograms: Tensor) -> Tensor:
        with SafeAveragePooling() if self.training and spectrograms.is_cuda else nullcontext():
            maps = self.body(_image(spectrograms))
        channels_last = maps.permute(0, 2, 3, 1)  # the order in which they lie in memory
        over_time = channels_last.mean(dim=1)  # (batch, frames, channels)
        pooled = over_time.mean(dim=1)
        if self._takes_peak:
            pooled = (pooled + over_time.amax(dim=1)) / 2
        logits: Tensor = self.head(self.dropout(pooled))
        auxiliary_maps = self._auxiliary_maps.pop() if self._auxiliary_maps else None
        if self.auxiliary and self.training:
            return torch.stack([logits, self.auxiliary(auxiliary_maps)])
        return logits


def _block(channels: int, width: int, pool: tuple[int, int]) -> list[nn.Module]:
    return [
        nn.Conv2d(channels, width, 3, padding=1, bias=False),
        nn.BatchNorm2d(width),
        nn.MaxPool2d(pool),
        nn.ReLU(),
    ]


def _branch(channels: int, rows: int, frames: int, config: Network) -> nn.Sequential:
    """Two convolutions that pool (channels, rows, frames) down to (width, 1, GATE_STEPS)."""
    width = config.filters
    row_pool = 4 if rows >= 8 else 1
    frame_pool = 3
    first = _block(channels, width, (row_pool, frame_pool))
    if config.convolution_dropout:  # nested, so that the later layers' weights keep their names
        first[-1] = nn.Sequential(first[-1], nn.Dropout(config.convolution_dropout))
    second = _block(width, width, (rows // row_pool, frames // frame_pool // GATE_STEPS))
    return nn.Sequential(*first, *second)


class CBRNN(nn.Module):
    """Adavanne's convolutional bidirectional recurrent network.

    Bands and peaks each have a branch of convolutions. The product of the two goes through a GRU,
    a dense layer and a maxout layer.
    """

    def __init__(self, config: Network, spec: FrontEnd, outputs: int) -> None:
        super().__init__()
        width = config.filters
        frames = spec.shape[1]
        self._bands = spec.bands if "bands" in spec.features else 0
        self.convolutions = _branch(1, spec.bands, frames, config) if self._bands else None
        self.peak_convolutions = (
            _branch(2, PEAKS, frames, config) if "peaks" in spec.features else None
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
            frequencies_and_magnitudes = torch.split(spectrograms[:, self._bands :], PEAKS, dim=1)
            branches.append(self.peak_convolutions(torch.stack(frequencies_and_magnitudes, dim=1)))
        maps = branches[0] * branches[1] if len(branches) == 2 else branches[0]
        sequence = maps[:, :, 0].transpose(1, 2)  # (batch, steps, width)
        states, _ = self.recurrent(self.dropout(sequence))
        pooled = self.dense(self.dropout(states)).amax(dim=1)
        first, second = self.head(pooled).chunk(2, dim=1)
        return torch.maximum(first, second)


class Fazekas(nn.Module):
    """Fazekas's network: four convolutions, then a dense layer that may also read the context."""

    def __init__(self, config: Network, spec: FrontEnd, outputs: int) -> None:
        super().__init__()
        rows, frames = spec.shape
        row_pool, frame_pool = FAZEKAS_POOL
        widths = [config.filters * factor for factor in (1, 2, 4, 4)]
        channels = 1
        layers: list[nn.Module] = [nn.Dropout(0.2)]
        for width, kernel in zip(widths, FAZEKAS_KERNELS, strict=True):
            convolution = nn.Conv2d(channels, width, kernel, padding=kernel // 2)
            # ELU is monotonic, so pooling before it gives the same result with less work.
            layers += [convolution, nn.MaxPool2d(FAZEKAS_POOL), nn.ELU()]
            channels = width
            rows //= row_pool
            frames //= frame_pool
        self.convolutions = nn.Sequential(*layers, nn.Flatten(), nn.Dropout(config.dropout))
        features = channels * rows * frames
        self.context = None
        if config.reads_context:
            self.context = nn.Sequential(nn.Linear(CONTEXT_SIZE, CONTEXT_UNITS), nn.ELU())
            features += CONTEXT_UNITS
        self.dense = nn.Sequential(
            nn.Linear(features, DENSE_UNITS), nn.ELU(), nn.Dropout(config.dropout)
        )
        self.head = nn.Linear(DENSE_UNITS, outputs)

    def forward(self, spectrograms: Tensor, contexts: Tensor | None = None) -> Tensor:
        features = self.convolutions(_image(spectrograms))
        if self.context:
            features = torch.cat([features, self.context(contexts)], dim=1)
        logits: Tensor = self.head(self.dense(features))
        return logits


def build_network(config: Network, spec: FrontEnd, outputs: int) -> nn.Module:
    if config.kind == "backbone":
        return Backbone(config, outputs)
    if config.kind == "cbrnn":
        return CBRNN(config, spec, outputs)
    return Fazekas(config, spec, outputs)
