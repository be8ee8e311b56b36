"""Take the background's colour out of soft pixels, given their alpha."""

import torch
from torch import Tensor
from torch.nn import functional as F

from matting_core.matte.matte import Matte
from matting_core.ops.fill import fill
from matting_core.ops.levels import ramp, rounding, white

PURE = (0.85, 0.98)  # the share of a cell at which it starts to be a sample of one side, and is one


def unmix(matte: Matte, colours: Tensor) -> None:
    """Set the foreground of the matte's soft pixels. `colours` are the 1x3xhxw means of its picture's cells.

    The subject's and the background's colours are filled in from pure cells. Each soft pixel then gets the
    pair that is nearest to those and mixes to its own colour.
    """
    top, cell = white(matte.alpha), matte.grid.cell
    rows, columns = ((matte.alpha > 0) & (matte.alpha < top)).nonzero(as_tuple=True)
    cover = F.avg_pool2d(matte.alpha[None, None] / top, cell, ceil_mode=True)
    colours = colours[..., : cover.shape[2], : cover.shape[3]]
    pure = ramp(torch.cat([cover, 1 - cover]), *PURE)
    if not (len(rows) and pure.amax((1, 2, 3)).all()):
        return
    extent = cell * cover.new_tensor(cover.shape[:1:-1])
    places = (2 * torch.stack([columns, rows], 1) + 1) / extent - 1
    filled = fill(colours.expand(2, -1, -1, -1), pure, 1)
    subject, background = F.grid_sample(
        filled, places.expand(2, 1, -1, -1), padding_mode="border", align_corners=False
    )[:, :, 0]
    alpha, seen = matte.alpha[rows, columns] / top, matte.picture[rows, columns].T / top
    colour = subject + alpha / (alpha**2 + (1 - alpha) ** 2) * (seen - background.lerp(subject, alpha))
    matte.foreground[rows, columns] = (colour.T.clamp(0, 1) * top + rounding(matte.alpha)).to(
        matte.alpha.dtype
    )
