"""The compositor's colour limit, for a screen of any hue. The network says where it may apply."""

from colorsys import rgb_to_hsv

import torch
from torch import Tensor
from torch.nn import functional as F

from matting_core.ops.cells import grow
from matting_core.ops.fill import enlarge, fill
from matting_core.ops.levels import ramp
from matting_core.settings import Color

WEDGE = 0.58  # cot 60°: on pure green this is "green at most the larger of red and blue"
OWN_HUE = (0.1, 0.06)  # an excess that is surely the subject's own colour, and one that is only spill
NO_HUE = (0.035, 0.02)  # an excess that may be a dull garment's, and one that is none
RIM = 0.04  # of the frame's longer side: about how far spill wraps around a subject
DARK = (0.28, 0.2)  # in what is this dark, such as black hair, a faint hue is the screen's flare
LEAST_TOLERANCE = 0.2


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


def despill_strength(color: Color) -> float:
    """The share of despill that a screen of this colour gets. Skin is mostly red and yellow, and turns
    mauve if it is robbed of either."""
    from_skin = abs((360 * rgb_to_hsv(*color)[0] - 25 + 180) % 360 - 180)
    return min(1, max(0, (from_skin - 40) / 20))


def hue_parts(colour: Tensor, axes: Tensor) -> tuple[Tensor, Tensor]:
    """Two Nx1x...: how far Nx3x... `colour` lies along the screen's hue, and how far it may."""
    with torch.autocast(colour.device.type, enabled=False):
        along, across = torch.bmm(axes[:, :2], colour.flatten(2)).unflatten(2, colour.shape[2:]).split(1, 1)
    return along, across.abs()


def excess(colour: Tensor, axes: Tensor, tolerance: Tensor | float = 1) -> Tensor:
    """Nx1x...: how much of the screen's hue there is in Nx3x... `colour`."""
    along, allowed = hue_parts(colour, axes)
    return (along - allowed * tolerance).relu_()


def edge_limit(colour: Tensor, axes: Tensor, solid: Tensor, side: int) -> tuple[Tensor, Tensor]:
    """The limit's strength and tolerance on Nx3xhxw cells, of which `solid` says how surely each is. The
    whole frame is `side` cells long.

    It holds on hair, edges and dark parts, unless the subject has the screen's hue there; and on a wider
    rim, if it has none further in. There it tolerates no more of that hue than lies further in, so that red
    hair does not end in olive.
    """
    inside, reach = -grow(-solid), max(2, round(RIM * side))
    along, allowed = hue_parts(colour, axes)
    parts = torch.cat([(along - allowed).relu(), along, allowed], 1)
    not_own = ramp(fill(parts[:, :1], inside), *OWN_HUE)
    deep = ramp(_local_mean(solid, reach), 0.85, 0.98)
    hue, along, allowed = fill(parts, deep * inside, 2 * reach).split(1, 1)
    rim = (1 - deep) * ramp(hue, *NO_HUE) * ramp(_local_mean(deep, reach), 0, 0.05)
    tolerance = 1 - rim * not_own * (1 - (along / (allowed + 1e-3)).clamp(LEAST_TOLERANCE, 1))
    green = axes[:, 0].argmax(1).view(-1, 1, 1, 1) == 1  # on blue, what is dark and faintly so is denim
    flared = ramp(colour.amax(1, keepdim=True), *DARK) * green
    return not_own * rim.maximum(1 - inside).maximum(flared), tolerance


def _local_mean(planes: Tensor, step: int) -> Tensor:
    """Over about three times `step` cells."""
    coarse = F.pad(F.avg_pool2d(planes, step, ceil_mode=True), (1,) * 4, mode="replicate")
    return enlarge(F.avg_pool2d(coarse, 3, 1), planes, step)


def limit_colour(colour: Tensor, axes: Tensor, strength: Tensor, tolerance: Tensor | float = 1) -> Tensor:
    light = axes[:, 2].view(-1, 3, *[1] * (colour.ndim - 2))
    return torch.addcmul(colour, excess(colour, axes, tolerance) * strength, light, value=-1)
