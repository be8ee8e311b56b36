"""Stage 2: refinement at full size.

Each 2x2 block of pixels is folded into channels, since thin full-size layers are bound by memory.
No convolution pads: a tile with its halo gives exactly what the whole frame would.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from matting_core.models.blocks import conv, conv_from_planes, conv_to_planes


class Refined(NamedTuple):
    """Folded as the picture was, without the halo, and not yet clamped to 0..1."""

    coarse_alpha: Tensor
    alpha: Tensor
    correction: Tensor  # added to the despilled picture, it gives the foreground colour


def trim(x: Tensor, border: int) -> Tensor:
    return x[..., border : x.shape[-2] - border, border : x.shape[-1] - border]


class Refinement(nn.Module):
    fold = 2

    def __init__(self, width: int, inner: int, blocks: int, planes: int, features: int) -> None:
        super().__init__()
        self.halo = self.fold * 2 * blocks
        self.sizes = [3, 3 * planes, planes, features]
        self.stem = conv(12 + 4 * planes + features, width, 1)
        widths = [(width, inner), (inner, width)] * blocks
        self.body = nn.ModuleList(conv(*pair, pad=False) for pair in widths)
        self.head = conv(width, 28, 1, gain=0.02)

    def forward(self, picture: Tensor, guide: Tensor, colour: bool = True) -> Refined:
        """`picture` is Nx3x4xhxw and `guide` NxCxhxw, both with the halo. Without `colour`, the correction
        has no channels."""
        background, weights, bias, features = guide.split(self.sizes, 1)
        difference = picture - background[:, :, None]
        planes = bias[:, :, None]
        for channel, weight in enumerate(weights.unflatten(1, (-1, 3)).split(1, 2)):
            planes = torch.addcmul(planes, weight, difference[:, channel : channel + 1])
        difference, planes = difference.flatten(1, 2), planes.flatten(1, 2)

        x = conv_from_planes(self.stem, [2 * difference, planes, features]).relu_()
        for first, second in zip(self.body[::2], self.body[1::2], strict=True):
            x = second(first(x).relu_()).add_(trim(x, 2)).relu_()
        out, coarse = conv_to_planes(self.head, x, None if colour else 4), trim(planes[:, :4], len(self.body))
        correction = out[:, 4:]
        if colour:  # unmixing moves a pixel away from the background along their difference
            unmix, rest = correction.chunk(2, 1)
            correction = torch.add(unmix * trim(difference, len(self.body)), rest, alpha=0.25)
        return Refined(
            coarse[:, None], (coarse + out[:, :4])[:, None], correction.unflatten(1, (3 * colour, 4))
        )
