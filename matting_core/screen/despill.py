"""The compositor's colour limit, for a screen of any hue. The network says where it may apply."""

from colorsys import rgb_to_hsv

import torch
from torch import Tensor

from matting_core.screen.detection import Color

WEDGE = 0.58  # cot 60°: on pure green this is "green at most the larger of red and blue"


def limit_axes(key: Tensor) -> Tensor:
    """For Nx3x1x1 screen colours, Nx3x3 RGB vectors: along the hue, across it, and the light to remove."""
    key = key.flatten(1)
    chroma = key - key.mean(1, keepdim=True)
    length = chroma.norm(dim=1, keepdim=True) + 1e-4
    along = chroma / length
    across = (along.roll(1, 1) - along.roll(-1, 1)) * (WEDGE / 3**0.5)
    return torch.stack([along, across, (key - key.amin(1, keepdim=True)) / length], 1)


def care(color: Color) -> float:
    """The share of despill that a screen of this colour gets. Skin is mostly red and yellow, and turns
    mauve if it is robbed of either."""
    from_skin = abs((360 * rgb_to_hsv(*color)[0] - 25 + 180) % 360 - 180)
    return min(1, max(0, (from_skin - 40) / 20))


def excess(colour: Tensor, axes: Tensor) -> Tensor:
    """Nx1x...: how much of the screen's hue there is in Nx3x... `colour`."""
    with torch.autocast(colour.device.type, enabled=False):
        along, across = torch.bmm(axes[:, :2], colour.flatten(2)).split(1, 1)
    return (along - across.abs()).relu_().unflatten(2, colour.shape[2:])


def limit_colour(colour: Tensor, axes: Tensor, strength: Tensor) -> Tensor:
    light = axes[:, 2].view(-1, 3, *[1] * (colour.ndim - 2))
    return torch.addcmul(colour, excess(colour, axes) * strength, light, value=-1)
