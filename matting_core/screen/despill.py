"""The compositor's colour limit, for a screen of any hue. The network says where it may apply."""

from colorsys import rgb_to_hsv

import torch
from torch import Tensor

from matting_core.ops.cells import grow
from matting_core.ops.fill import fill
from matting_core.ops.levels import ramp
from matting_core.settings import Color

WEDGE = 0.58  # cot 60°: on pure green this is "green at most the larger of red and blue"
OWN_HUE = (0.1, 0.06)  # an excess that is surely the subject's own colour, and one that is only spill


def limit_axes(key: Tensor, tolerance: float = 1) -> Tensor:
    """For Nx3x1x1 screen colours, Nx3x3 RGB vectors: along the hue, across it, and the light to remove.

    With a `tolerance` of 0, green is limited to the mean of red and blue, and not to the larger.
    """
    key = key.flatten(1)
    # Blue screens lean to azure, whose removal would leave violet. So their hue is taken nearer to pure blue.
    blue = (key.argmax(1, keepdim=True) == 2) / 2
    key = torch.cat([key[:, :2].lerp(key[:, :2].mean(1, keepdim=True), blue), key[:, 2:]], 1)
    chroma = key - key.mean(1, keepdim=True)
    length = chroma.norm(dim=1, keepdim=True) + 1e-4
    along = chroma / length
    across = (along.roll(1, 1) - along.roll(-1, 1)) * (tolerance * WEDGE / 3**0.5)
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


def edge_limit(hue: Tensor, solid: Tensor) -> Tensor:
    """Nx1xhxw in 0..1: the limit holds on hair and edges, unless the subject has the screen's hue just
    inside.

    `hue` is each cell's `excess`, and `solid` how surely it is solid.
    """
    inside = -grow(-solid)
    return (1 - inside) * ramp(fill(hue, inside), *OWN_HUE)


def limit_colour(colour: Tensor, axes: Tensor, strength: Tensor) -> Tensor:
    light = axes[:, 2].view(-1, 3, *[1] * (colour.ndim - 2))
    return torch.addcmul(colour, excess(colour, axes) * strength, light, value=-1)
