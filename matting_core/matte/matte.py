"""The result of matting one frame."""

from dataclasses import dataclass
from typing import NamedTuple

from torch import Tensor
from torch.nn import functional as F

from matting_core.ops.trimaps import SOLID, UNKNOWN


class Grid(NamedTuple):
    """A frame on square cells, which tells the temporal filter where it has work to do."""

    cell: int  # pixels on a side
    known: Tensor  # 2xhxw in 0..1: how surely each cell is empty, and solid
    colours: Tensor  # Cxhxw in 0..1: the picture, reduced enough to average its grain away


@dataclass(frozen=True)
class Matte:
    """`picture`, `alpha` and `foreground` share a dtype: uint8, or float32 with white at 1."""

    picture: Tensor  # HxWx3
    alpha: Tensor  # HxW
    foreground: Tensor  # HxWx3, straight and despilled; meaningless where alpha is 0
    grid: Grid
    plate: Tensor | None = None  # 3xhxw in 0..1, on the grid: the background with no subject, if estimated

    def trimap(self) -> Tensor:
        """HxW uint8: empty or solid where whole cells were known, and unknown where they were refined."""
        cell, known, _ = self.grid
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


def _levels(not_empty: Tensor, solid: Tensor) -> Tensor:
    return not_empty.byte() * UNKNOWN + solid.byte() * (SOLID - UNKNOWN)


@dataclass(frozen=True)
class MattedFrame:
    """A clip's frame with its final matte."""

    index: int
    matte: Matte  # display-referred
    picture: Tensor  # this and the foreground are in the footage's own encoding
    foreground: Tensor
