"""The result of matting one frame."""

from dataclasses import dataclass, field
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from matting_core.media.yuv import Yuv
from matting_core.ops.levels import white
from matting_core.ops.trimaps import EMPTY, SOLID, UNKNOWN
from matting_core.screen.core_and_garbage import RoughMattes
from matting_core.screen.segmentation import Segmentation

CELL = 8  # pixels on a side of the cells of a matte that no network's cells come with


class Grid(NamedTuple):
    """A frame on square cells, and what was known of each before refinement."""

    cell: int  # pixels on a side
    known: Tensor  # 2xhxw in 0..1: how surely each cell is empty, and solid


@dataclass(frozen=True)
class Matte:
    """`picture`, `alpha` and `foreground` share a dtype: uint8, or float32 with white at 1."""

    picture: Tensor  # HxWx3
    alpha: Tensor  # HxW
    foreground: Tensor  # HxWx3, straight and despilled; meaningless where alpha is 0
    grid: Grid
    plate: Tensor | None = None  # 3xhxw in 0..1, on the grid: the background with no subject, if estimated
    segmentation: Segmentation | None = None  # these two only if the frame was keyed
    rough: RoughMattes | None = None
    cutaway: bool = False  # the frame has no screen, in footage that has one
    keep: np.ndarray | None = None  # HxW in 0..1: the regions of --keep
    layers: dict[str, Tensor] = field(default_factory=dict)  # those of --exr-layers, in the picture's dtype

    def trimap(self) -> Tensor:
        """HxW uint8: empty or solid where whole cells were known, and unknown where they were refined."""
        cell, known = self.grid
        # A pixel lies between four cells, and is known if all of them are.
        unsure = F.max_pool2d(F.pad(1 - known, (1,) * 4), 2, 1) > 0.001
        levels = _levels(unsure[0], unsure[0] & ~unsure[1])
        (height, width), half = self.alpha.shape, cell // 2
        levels = levels.repeat_interleave(cell, 1)[:, half : half + width]
        levels = levels[:, None].expand(-1, cell, -1).flatten(0, 1)[half : half + height]
        alpha = self.alpha
        if alpha.is_floating_point():
            alpha = _levels(alpha > 0, alpha == 1)
        return levels + (levels ^ alpha).clamp_(max=1) * (UNKNOWN - levels)


def from_arrays(
    frame: np.ndarray, alpha: np.ndarray, foreground: np.ndarray, trimap: np.ndarray, device: torch.device
) -> Matte:
    """A matte that was made on the host, with the HxW uint8 trimap that it obeys."""
    grid = [-(-length // CELL) for length in frame.shape[1::-1]]
    sides = cv2.merge([cv2.inRange(trimap, value, value) for value in (EMPTY, SOLID)])  # type: ignore[call-overload]
    quartered = cv2.resize(sides, [4 * length for length in grid], interpolation=cv2.INTER_NEAREST)
    known = torch.from_numpy(cv2.resize(quartered, grid, interpolation=cv2.INTER_AREA) == 255).to(device)
    layers = (np.require(layer, requirements=["C", "W"]) for layer in (frame, alpha, foreground))
    picture, cover, colour = (torch.from_numpy(layer).to(device) for layer in layers)
    return Matte(picture, cover, colour, Grid(CELL, known.permute(2, 0, 1).float()))


def from_alpha(frame: np.ndarray, alpha: np.ndarray | None, device: torch.device) -> Matte:
    """The matte of a frame that is already cut out. Without `alpha` it is opaque."""
    alpha = np.full(frame.shape[:2], white(frame), frame.dtype) if alpha is None else alpha
    cover = torch.from_numpy(alpha)
    return from_arrays(frame, alpha, frame, _levels(cover > 0, cover == white(alpha)).numpy(), device)


def empty_matte(picture: Tensor, cell: int = CELL) -> Matte:
    known = torch.zeros(2, *(-(-length // cell) for length in picture.shape[:2]), device=picture.device)
    known[0] = 1
    return Matte(picture, picture.new_zeros(picture.shape[:2]), picture, Grid(cell, known))


def _levels(not_empty: Tensor, solid: Tensor) -> Tensor:
    return not_empty.byte() * UNKNOWN + solid.byte() * (SOLID - UNKNOWN)


@dataclass(frozen=True)
class MattedFrame:
    """A clip's frame with its final matte."""

    index: int
    matte: Matte  # display-referred
    picture: Tensor  # this and the foreground are in the footage's own encoding
    foreground: Tensor
    coded: Yuv | None = None  # the source's frame as it was decoded
    objects: tuple[Tensor, ...] = ()  # with `separate`, HxW alphas that add up to the matte's
