"""The first trimap of screen footage: only what the screen's colour makes nearly certain.

The encoder-decoder takes it as evidence, not as law, and settles the rest.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from matting_core.trimap.cells import Cells, grow
from matting_core.trimap.fill import fill


class Seeds(NamedTuple):
    """A soft trimap on cells."""

    empty: Tensor  # Nx1xhxw
    solid: Tensor  # Nx1xhxw
    key: Tensor  # Nx3x1x1: the screen's colour in this frame, or 0 if the trimap is a user's
    absent: Tensor  # Nx1x1x1 bool: nothing in this frame has the screen's colour


def ramp(x: Tensor, zero: float, one: float) -> Tensor:
    """0 at `zero` and beyond, 1 at `one` and beyond."""
    return ((x - zero) / (one - zero)).clamp(0, 1)


def brightness(rgb: Tensor) -> Tensor:
    """Never 0, so that it can divide."""
    return rgb.mean(1, keepdim=True) + 0.02


def compare_chroma(rgb: Tensor, reference: Tensor) -> tuple[Tensor, Tensor]:
    """Chroma along and across the reference's, with brightness divided out: (1, 0) for the same paint."""

    def chroma(x: Tensor) -> tuple[Tensor, Tensor]:
        red, green, blue = (x / brightness(x)).split(1, 1)
        return green - (red + blue) / 2, (red - blue) * 0.866

    (u, v), (ru, rv) = chroma(rgb), chroma(reference)
    power = ru * ru + rv * rv + 0.003
    return (u * ru + v * rv) / power, (u * rv - v * ru) / power


def screen_seeds(cells: Cells, color: Tensor) -> Seeds:
    """Seeds for frames shot on a screen of about the Nx3x1x1 `color`, however bright it is now."""
    along, across = compare_chroma(cells.mean, color)
    off_hue = across.abs() / along.clamp(min=0.01)
    alike = ramp(along, 0.4, 0.7) * ramp(off_hue, 0.32, 0.16)
    total = alike.sum((2, 3), keepdim=True)
    key = ((cells.mean * alike).sum((2, 3), keepdim=True) + color) / (total + 1)

    light = brightness(cells.mean)
    range_ = (cells.high - cells.low).mean(1, keepdim=True) / (light + 0.1)
    grain = (range_ * alike).sum((2, 3), keepdim=True) / (total + 1)  # in heavy grain, nothing is smoother
    even = ramp(range_ / (grain / 0.18).clamp(min=1), 0.45, 0.2)
    rough = fill(cells.mean, alike * even * ramp(light / brightness(key), 0.35, 0.7), 8)
    local_along, local_across = compare_chroma(cells.mean, rough)
    empty = ramp(local_along, 0.7, 0.88) * ramp(local_across.abs(), 0.2, 0.1) * even
    empty = empty * ramp((light / brightness(rough)).log().abs(), 0.4, 0.2)
    solid = torch.maximum(ramp(local_along, 0.3, 0.1), ramp(local_across.abs(), 0.5, 0.8))
    empty, solid = (-grow(-torch.cat([empty, solid], 1))).split(1, 1)
    return Seeds(empty, solid, key, total == 0)


def given_seeds(trimap: Tensor, cell: int) -> Seeds:
    """Seeds from an Nx1xHxW trimap of 0, 0.5 and 1."""
    known = torch.cat([trimap < 0.25, trimap > 0.75], 1).float()
    empty, solid = ramp(F.avg_pool2d(known, cell), 0.75, 1).split(1, 1)
    key = trimap.new_zeros(len(trimap), 3, 1, 1)
    return Seeds(empty, solid, key, key[:, :1] > 0)
