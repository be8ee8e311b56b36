"""The fully convolutional DenseNet of Jégou et al. (The One Hundred Layers Tiramisu, CVPRW 2017)."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F


class Architecture(NamedTuple):
    layers: Sequence[int]  # in each dense block on the way down, the last at the bottom
    growth: int
    first: int = 48
    dropout: float = 0.2


ARCHITECTURES = {
    "FC-DenseNet56": Architecture([4] * 6, 12),
    "FC-DenseNet67": Architecture([5] * 6, 16),
    "FC-DenseNet103": Architecture([4, 5, 7, 10, 12, 15], 16),
    "small": Architecture([2, 2, 3, 3, 3], 8, first=16, dropout=0),
}


def _layer(inputs: int, outputs: int, size: int, dropout: float) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, size, padding=size // 2)
    return nn.Sequential(nn.BatchNorm2d(inputs), nn.ReLU(inplace=True), convolution, nn.Dropout(dropout))


class DenseBlock(nn.ModuleList):
    """Returns its input, followed by the channels that each layer adds."""

    def __init__(self, inputs: int, layers: int, architecture: Architecture) -> None:
        self.added = layers * architecture.growth
        widths = range(inputs, inputs + self.added, architecture.growth)
        super().__init__(_layer(width, architecture.growth, 3, architecture.dropout) for width in widths)

    def forward(self, x: Tensor) -> Tensor:
        for layer in self:
            x = torch.cat([x, layer(x)], 1)
        return x


class Tiramisu(nn.Module):
    def __init__(self, architecture: Architecture, inputs: int, classes: int) -> None:
        super().__init__()
        self.stem, width, skips = nn.Conv2d(inputs, architecture.first, 3, padding=1), architecture.first, []
        self.encode, self.down, self.up, self.decode = (nn.ModuleList() for _ in range(4))
        for layers in architecture.layers[:-1]:
            self.encode.append(block := DenseBlock(width, layers, architecture))
            skips.append(width := width + block.added)
            transition = _layer(width, width, 1, architecture.dropout)
            self.down.append(transition.append(nn.MaxPool2d(2, ceil_mode=True)))
        self.bottom = block = DenseBlock(width, architecture.layers[-1], architecture)
        for layers, skip in zip(architecture.layers[-2::-1], reversed(skips), strict=True):
            self.up.append(nn.ConvTranspose2d(block.added, block.added, 3, 2, 1, 1))
            width = block.added + skip
            self.decode.append(block := DenseBlock(width, layers, architecture))
        self.head = nn.Conv2d(width + block.added, classes, 1)

    def forward(self, x: Tensor) -> Tensor:
        """Logits of each class at each pixel."""
        x, skips = self.stem(x.contiguous(memory_format=torch.channels_last)), []
        for encode, down in zip(self.encode, self.down, strict=True):
            skips.append(encode(x))
            x = down(skips[-1])
        x = self.bottom(x)
        for up, decode, skip in zip(self.up, self.decode, reversed(skips), strict=True):
            new = up(x[:, -up.weight.shape[0] :])  # type: ignore[index]
            x = decode(torch.cat([new[..., : skip.shape[2], : skip.shape[3]], skip], 1))
        return self.head(x)


class TrimapNetwork(nn.Module):
    layout = "trimap"

    def __init__(self) -> None:
        super().__init__()
        self.tiramisu = Tiramisu(ARCHITECTURES["small"], 16, 3)

    def forward(self, pictures: Tensor, masks: Tensor) -> Tensor:
        """Logits of empty, unknown and solid, at half the size of the pictures and their coarse masks.

        Both are in 0..1, with even sides.
        """
        return self.tiramisu(F.pixel_unshuffle(torch.cat([4 * pictures - 2, 2 * masks - 1], 1), 2))
