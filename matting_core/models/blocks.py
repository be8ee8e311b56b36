"""Convolutional building blocks. None keeps statistics, so a frame's matte never depends on its batch."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from matting_core.ops.fill import enlarge


def conv(
    inputs: int, outputs: int, size: int = 3, *, stride: int = 1, pad: bool = True, gain: float = 1
) -> nn.Conv2d:
    """A convolution with He initialisation, scaled by `gain`."""
    layer = nn.Conv2d(inputs, outputs, size, stride, size // 2 if pad else 0)
    nn.init.normal_(layer.weight, std=gain * (2 / (inputs * size * size)) ** 0.5)
    assert layer.bias is not None
    nn.init.zeros_(layer.bias)
    return layer


def stack_for(layer: nn.Conv2d, parts: Sequence[Tensor]) -> Tensor:
    """Channels side by side, in the precision and memory order that `layer` is fastest with."""
    return torch.cat(list(parts), 1).to(layer.weight.dtype, memory_format=torch.channels_last)


def conv_from_planes(layer: nn.Conv2d, parts: Sequence[Tensor]) -> Tensor:
    """A 1x1 convolution from float32 planes to channels-last. Outside training it is a matrix product, which
    changes the memory order at no cost; so is `conv_to_planes`."""
    if torch.is_grad_enabled():
        return layer(stack_for(layer, parts))
    assert layer.bias is not None
    # The bias is the weight of a plane of ones, since adding it afterwards takes half as long again.
    weights = torch.cat([layer.weight.flatten(1).T, layer.bias[None]])
    x = weights.new_empty(len(parts[0]), len(weights), *parts[0].shape[2:])
    for slot, part in zip(
        x.split([*(part.shape[1] for part in parts), 1], 1), [*parts, weights.new_ones(())], strict=True
    ):
        slot.copy_(part)
    out = torch.bmm(x.flatten(2).mT, weights.expand(len(x), -1, -1))
    return out.unflatten(1, x.shape[2:]).permute(0, 3, 1, 2)


def conv_to_planes(layer: nn.Conv2d, x: Tensor, count: int | None = None) -> Tensor:
    """A 1x1 convolution from channels-last to float32 planes: all of them, or the first `count`."""
    if torch.is_grad_enabled():
        return layer(x)[:, :count].to(torch.float32, memory_format=torch.contiguous_format)
    assert layer.bias is not None
    weights = layer.weight[:count].flatten(1).expand(len(x), -1, -1)
    out = torch.baddbmm(layer.bias[:count, None], weights, x.flatten(2))
    return out.unflatten(2, x.shape[2:]).float()


def normalise(x: Tensor) -> Tensor:
    """Each point's channels to zero mean and unit variance. Without it the deep levels blow up and die."""
    with torch.autocast(x.device.type, enabled=False):
        return F.layer_norm(x.permute(0, 2, 3, 1), x.shape[1:2]).permute(0, 3, 1, 2)


class Residual(nn.Module):
    """Two convolutions added to their input, or one if `single`."""

    def __init__(self, width: int, normalised: bool, single: bool = False) -> None:
        super().__init__()
        self.normalised = normalised
        self.first = conv(width, width, gain=0.5 if single else 1)
        self.second = nn.Identity() if single else conv(width, width, gain=0.3)

    def forward(self, x: Tensor) -> Tensor:
        return self.second(self.first(normalise(x) if self.normalised else x).relu_()) + x


class Level(nn.Module):
    """One scale of a U-Net, holding all the coarser ones. All but the finest are normalised."""

    def __init__(self, widths: Sequence[int], light: bool, finest: bool = True) -> None:
        super().__init__()
        width, *coarser = widths
        self.encode = Residual(width, not finest, single=light and finest)
        self.below = Level(coarser, light, finest=False) if coarser else None
        if coarser:
            self.down, self.up = conv(width, coarser[0], stride=2), conv(coarser[0], width, 1, gain=0.2)
        self.decode = Residual(width, not finest, single=light and bool(coarser))

    def forward(self, x: Tensor) -> Tensor:
        x = self.encode(x)
        if self.below is not None:
            below = self.up(normalise(self.below(self.down(x))))
            with torch.autocast(x.device.type, enabled=False):
                x = x + enlarge(below, x)
        return self.decode(x)
