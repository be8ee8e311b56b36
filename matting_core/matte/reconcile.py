"""Reconcile the matting network's trimap with the core and garbage mattes.

The segmenter knows what things are, but sees them small: it overlooks narrow gaps and single hairs. The
matting network sees those, but takes creases and shadows for hair, and reflections for holes.
"""

from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor

from matting_core.ops.cells import Cells, grow
from matting_core.ops.fill import fill
from matting_core.ops.levels import brightness, compare_chroma, ramp
from matting_core.ops.regions import joined_to

# Each is a share of the screen's chroma.
MIRRORED = (0.8, 0.6)  # what a subject cannot mirror, and what it can
CLIPPED = (0.55, 0.75)  # what is not clipped on a hazy screen, and what is
FOREIGN = 0.88  # a cell with less has something in it that is not screen
ONE_PIXEL = 0.3  # allowed to a cell's darkest pixel, which shows a single hair but is noisy
DARK_HAIR = 0.55  # of the screen's brightness: creases are seldom so dark
HAZY = (
    0.15,
    0.35,
)  # the share of sure screen nearby that the key doubts: where clipping starts, and is whole


class RoughCells(NamedTuple):
    """Planes of `RoughMattes`, and then `inner`, as Nx1xhxw."""

    core: Tensor
    garbage: Tensor
    strays: Tensor
    screen: Tensor
    filmed: Tensor
    room: Tensor
    inner: Tensor  # 0 along the frame's sides, where a dark line must not pass for a hair, and 1 elsewhere


def reconcile(known: Tensor, rough: RoughCells, cells: Cells, plate: Tensor) -> Tensor:
    """Correct the network's `known` by the core and garbage mattes and the screen's colour.

    It and the result are Nx2xhxw: how surely each cell is empty, and solid. `plate` is the Nx3xhxw screen.
    """
    along, across = compare_chroma(cells.samples.unflatten(1, (3, -1)), plate[:, :, None])
    alike, doubted = along * ramp(across.abs(), 0.4, 0.25), 1 - known[:, :1]
    least = alike.amin(2).minimum(compare_chroma(cells.low, plate)[0] + ONE_PIXEL)
    bare = ramp(-grow(-least), *CLIPPED)
    core = rough.core * ramp(grow(alike.amax(2)), *MIRRORED)

    foreign = (least < FOREIGN) | (brightness(cells.low) < DARK_HAIR * brightness(plate))
    foreign &= (doubted > 0.5) & (grow(rough.room) < 0.2)
    # A pixel lies between cells, so a thin thing also needs the cells beside it.
    strands = _strands(foreign & (rough.inner > 0), rough.garbage < 0.05).maximum(
        grow(foreign * (1 - rough.garbage))
    )
    strays = rough.strays.maximum(strands)
    # The screen's level: where the key leaves haze on what is surely screen, that colour goes nearby too.
    hazy = ramp(fill(doubted, rough.screen * (1 - strays), 8), *HAZY)
    garbage = rough.garbage * (1 - strays * (1 - hazy)) * (1 - strands * (1 - bare))
    garbage = garbage.maximum(hazy * bare)

    empty, solid = known.split(1, 1)
    return torch.cat(
        [
            (empty * (1 - core)).lerp(torch.ones_like(core), garbage),
            (solid + (1 - solid) * core) * (1 - garbage),
        ],
        1,
    )


def _strands(foreign: Tensor, subject: Tensor) -> Tensor:
    """Nx1xhxw of 0 and 1: the thin lines of `foreign` cells that grow out of the subject, such as
    whiskers."""
    square, found = np.ones((3, 3), np.uint8), []
    for marked, start in zip(foreign[:, 0].cpu().numpy(), subject[:, 0].cpu().numpy(), strict=True):
        outside = (marked & ~start).view(np.uint8)
        broad = cv2.dilate(cv2.erode(outside, square, iterations=2), square, iterations=4)
        found.append(joined_to(cv2.dilate(outside * (broad == 0), square) > 0, start))
    return torch.from_numpy(np.stack(found)).to(foreign.device)[:, None].float()
