"""The fully convolutional DenseNet of Jégou et al. (The One Hundred Layers Tiramisu, CVPRW 2017)."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F


class Recipe(NamedTuple):
    layers: Sequence[int]  # in each dense block on the way down, the last at the bottom
    growth: int
    first: int = 48
    dropout: float = 0.2


RECIPES = {
    "FC-DenseNet56": Recipe([4] * 6, 12),
    "FC-DenseNet67": Recipe([5] * 6, 16),
    "FC-DenseNet103": Recipe([4, 5, 7, 10, 12, 15], 16),
    "small": Recipe([2, 2, 3, 3, 3], 8, first=16, dropout=0),
}


def _layer(inputs: int, outputs: int, size: int, dropout: float) -> nn.Sequential:
    return nn.Sequential(
        nn.BatchNorm2d(inputs),
        nn.ReLU(inplace=True),
        nn.Conv2d(inputs, outputs, size, padding=size // 2),
        nn.Dropout(dropout),
    )


class DenseBlock(nn.ModuleList):
    """Gives its input with every layer's new maps after it."""

    def __init__(self, inputs: int, layers: int, recipe: Recipe) -> None:
        self.added = layers * recipe.growth
        widths = range(inputs, inputs + self.added, recipe.growth)
        super().__init__(_layer(width, recipe.growth, 3, recipe.dropout) for width in widths)

    def forward(self, x: Tensor) -> Tensor:
        for layer in self:
            x = torch.cat([x, layer(x)], 1)
        return x


class Tiramisu(nn.Module):
    def __init__(self, recipe: Recipe, inputs: int, classes: int) -> None:
        super().__init__()
        self.stem, width, skips = nn.Conv2d(inputs, recipe.first, 3, padding=1), recipe.first, []
        self.encode, self.down, self.up, self.decode = (nn.ModuleList() for _ in range(4))
        for layers in recipe.layers[:-1]:
            self.encode.append(block := DenseBlock(width, layers, recipe))
            skips.append(width := width + block.added)
            self.down.append(_layer(width, width, 1, recipe.dropout).append(nn.MaxPool2d(2, ceil_mode=True)))
        self.bottom = block = DenseBlock(width, recipe.layers[-1], recipe)
        for layers, skip in zip(recipe.layers[-2::-1], reversed(skips), strict=True):
            self.up.append(nn.ConvTranspose2d(block.added, block.added, 3, 2, 1, 1))
            width = block.added + skip
            self.decode.append(block := DenseBlock(width, layers, recipe))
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
        self.tiramisu = Tiramisu(RECIPES["small"], 16, 3)

    def forward(self, pictures: Tensor, masks: Tensor) -> Tensor:
        """Logits of empty, unknown and solid, at half the size of the pictures and their coarse masks.

        Both are in 0..1, with even sides.
        """
        return self.tiramisu(F.pixel_unshuffle(torch.cat([4 * pictures - 2, 2 * masks - 1], 1), 2))
