"""The first trimap of screen footage: only what the screen's colour makes nearly certain.

The encoder-decoder takes it as evidence, not as law, and settles the rest.
"""

import torch
from torch import Tensor

from matting_core.ops.cells import Cells, Seeds, grow
from matting_core.ops.fill import fill
from matting_core.ops.levels import brightness, compare_chroma, ramp


def screen_seeds(cells: Cells, color: Tensor, bare: Tensor | None = None, trust: Tensor | float = 1) -> Seeds:
    """Seeds for frames shot on a screen of about the Nx3x1x1 `color`, however bright it is now.

    `bare` is Nx1xhxw in 0..1: cells that are known to be screen, whatever their shade. Beside them, cells
    that only look like screen count for `trust`.
    """
    along, across = compare_chroma(cells.mean, color)
    off_hue = across.abs() / along.clamp(min=0.01)
    alike = ramp(along, 0.4, 0.7) * ramp(off_hue, 0.32, 0.16)
    total = alike.sum((2, 3), keepdim=True)
    key = ((cells.mean * alike).sum((2, 3), keepdim=True) + color) / (total + 1)

    light = brightness(cells.mean)
    range_ = (cells.high - cells.low).mean(1, keepdim=True) / (light + 0.1)
    grain = (range_ * alike).sum((2, 3), keepdim=True) / (total + 1)  # in heavy grain, nothing is smoother
    even = ramp(range_ / (grain / 0.18).clamp(min=1), 0.45, 0.2)
    sampled = alike * even * ramp(light / brightness(key), 0.35, 0.7)
    rough = fill(cells.mean, sampled if bare is None else (trust * sampled).maximum(bare * even), 8)
    local_along, local_across = compare_chroma(cells.mean, rough)
    empty = ramp(local_along, 0.7, 0.88) * ramp(local_across.abs(), 0.2, 0.1) * even
    empty = empty * ramp((light / brightness(rough)).log().abs(), 0.4, 0.2)
    solid = torch.maximum(ramp(local_along, 0.3, 0.1), ramp(local_across.abs(), 0.5, 0.8))
    empty, solid = (-grow(-torch.cat([empty, solid], 1))).split(1, 1)
    return Seeds(empty, solid, key, total == 0)


def seed_creases(seeds: Seeds, bare: Tensor) -> Seeds:
    """Where much of the `bare` screen is too uneven to be a seed, all of it becomes one. On a smooth screen,
    the few uneven cells are more likely hairs."""
    creased = ramp(fill(1 - seeds.empty, bare, 16), 0.25, 0.45)
    return seeds._replace(empty=seeds.empty.maximum(bare * creased * (1 - seeds.solid)))
