"""What matting gives for one frame."""

from dataclasses import dataclass

import torch
from torch import Tensor

from matting_core.trimap.cells import white
from matting_core.trimap.fill import enlarge


@dataclass(frozen=True)
class Matte:
    """`picture`, `alpha` and `foreground` share a dtype: uint8, or float32 with white at 1."""

    picture: Tensor  # HxWx3
    alpha: Tensor  # HxW
    foreground: Tensor  # HxWx3, straight and despilled; meaningless where alpha is 0
    cell: int  # pixels on a side of the cells below
    known: Tensor  # 2xhxw: how surely each cell is empty, and solid
    backdrop: Tensor  # 3xhxw
    look: Tensor  # Cxhxw: the picture, reduced enough to average its grain away

    def trimap(self) -> Tensor:
        """HxW uint8: 0 and 255 where the matte was settled on cells, 128 where it was refined."""
        empty, solid = enlarge(self.known[None], self.alpha, self.cell)[0] > 0.999
        trimap = torch.full_like(empty, 128, dtype=torch.uint8).masked_fill_(empty & (self.alpha == 0), 0)
        return trimap.masked_fill_(solid & (self.alpha == white(self.alpha)), 255)

    def plate(self) -> Tensor:
        """HxWx3 float32: the screen as it would look with no subject. Broad, soft shadows stay in it."""
        return enlarge(self.backdrop[None], self.alpha, self.cell)[0].permute(1, 2, 0)


@dataclass(frozen=True)
class Keyed:
    """A clip's frame with its final matte."""

    index: int
    matte: Matte  # display-referred
    picture: Tensor  # this and the foreground are in the footage's own encoding
    foreground: Tensor
