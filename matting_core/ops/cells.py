"""A frame reduced to square cells, on which trimaps are found and the encoder-decoder runs."""

from collections.abc import Callable
from functools import reduce
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from matting_core.ops.levels import ramp, white


class Cells(NamedTuple):
    """Each is NxCxhxw, float32, in 0..1."""

    mean: Tensor
    low: Tensor  # the extremes are taken at full size, so that one hair or a pinhole shows in its cell
    high: Tensor
    samples: Tensor  # the cell as a tiny picture, folded into channels


def to_cells(pictures: Tensor, cell: int, samples: int) -> Cells:
    """Reduce NxHxWx3 pictures, uint8 or float32, to cells of `cell` pixels and `samples`² samples."""
    step, scale = cell // samples, 1 / white(pictures)
    count, height, width = pictures.shape[:3]
    grid = height // cell, width // cell
    # Rows first: they are contiguous, and what is left is small. One product then averages the columns
    # of each cell and parts its colours.
    first, *others = pictures.unflatten(1, (-1, step)).unbind(2)
    rows = reduce(Tensor.add_, others, first.to(torch.float32 if scale == 1 else torch.int16, copy=True))
    eye = torch.eye(3 * samples, device=pictures.device).view(samples, 3, samples, 1, 3).transpose(0, 1)
    weights = eye.expand(-1, -1, -1, step, -1).reshape(3 * samples, -1) * (scale / step**2)
    with torch.autocast(pictures.device.type, enabled=False):
        small = weights @ rows.float().reshape(-1, 3 * cell).T
    small = small.view(3, samples, count, grid[0], samples, grid[1]).permute(2, 0, 4, 1, 3, 5)
    small = small.reshape(count, 3, -1, *grid)

    def extreme(bands: Tensor, pick: Callable[[Tensor, Tensor], Tensor]) -> Tensor:
        """Doubling by shifts keeps every pass contiguous. Each cell's answer ends in its first pixel."""
        line, covered = bands.flatten(2), 1
        while shift := min(covered, cell - covered):
            line, covered = pick(line[..., : -3 * shift], line[..., 3 * shift :]), covered + shift
        return line.unfold(2, 3, 3 * cell).permute(0, 3, 1, 2).contiguous() * scale

    bands = pictures.unflatten(1, (-1, cell))
    low, high = extreme(bands.amin(2), torch.minimum), extreme(bands.amax(2), torch.maximum)
    return Cells(small.mean(2), low, high, small.flatten(1, 2))


def grow(planes: Tensor) -> Tensor:
    """The largest value among each cell and its eight neighbours."""
    x = F.pad(planes, (1,) * 4, mode="replicate")
    x = x[..., :-2].maximum(x[..., 1:-1]).maximum(x[..., 2:])
    return x[..., :-2, :].maximum(x[..., 1:-1, :]).maximum(x[..., 2:, :])


class Seeds(NamedTuple):
    """A soft trimap on cells."""

    empty: Tensor  # Nx1xhxw
    solid: Tensor  # Nx1xhxw
    key: Tensor  # Nx3x1x1: the screen's colour in this frame, or 0 if the trimap is a user's
    absent: Tensor  # Nx1x1x1 bool: nothing in this frame has the screen's colour


def given_seeds(trimap: Tensor, cell: int) -> Seeds:
    """Seeds from an Nx1xHxW trimap of 0, 0.5 and 1."""
    known = torch.cat([trimap < 0.25, trimap > 0.75], 1).float()
    empty, solid = ramp(F.avg_pool2d(known, cell), 0.75, 1).split(1, 1)
    key = trimap.new_zeros(len(trimap), 3, 1, 1)
    return Seeds(empty, solid, key, key[:, :1] > 0)
