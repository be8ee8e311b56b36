"""A frame reduced to square cells, on which trimaps are found and the encoder-decoder runs."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F


class Cells(NamedTuple):
    """Each is NxCxhxw, float32, in 0..1."""

    mean: Tensor
    low: Tensor  # the extremes are taken at full size, so that one hair or a pinhole shows in its cell
    high: Tensor
    samples: Tensor  # the cell as a tiny picture, folded into channels


def white(pictures: Tensor) -> float:
    """The value that stands for 1."""
    return 255.0 if pictures.dtype == torch.uint8 else 1.0


def summarise(pictures: Tensor, cell: int, samples: int) -> Cells:
    """Reduce NxHxWx3 pictures, uint8 or float32, to cells of `cell` pixels and `samples`² samples."""
    step, scale = cell // samples, 1 / white(pictures)
    # Rows first: they are contiguous, and what is left for the strided pass is small.
    rows = pictures.unflatten(1, (-1, step)).sum(2, dtype=torch.float32 if scale == 1 else torch.int16)
    small = F.avg_pool2d(rows.permute(0, 3, 1, 2).float(), (1, step)).contiguous() * (scale / step)
    bands = pictures.unflatten(1, (-1, cell))
    low = bands.amin(2).unflatten(2, (-1, cell)).amin(3)
    high = bands.amax(2).unflatten(2, (-1, cell)).amax(3)
    low, high = (extreme.permute(0, 3, 1, 2).contiguous() * scale for extreme in (low, high))
    folded = F.pixel_unshuffle(small, samples)
    return Cells(folded.unflatten(1, (3, -1)).mean(2), low, high, folded)
