"""What matting gives for one frame."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F

from matting_core.ops.fill import enlarge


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
        # A pixel lies between four cells, and is settled if all of them are.
        unsettled = F.max_pool2d(F.pad(1 - self.known, (1,) * 4), 2, 1) > 0.001
        levels = (128 * unsettled[0] + 127 * (unsettled[0] & ~unsettled[1])).to(torch.uint8)
        (height, width), half = self.alpha.shape, self.cell // 2
        levels = levels.repeat_interleave(self.cell, 1)[:, half : half + width]
        levels = levels[:, None].expand(-1, self.cell, -1).flatten(0, 1)[half : half + height]
        alpha = self.alpha
        if alpha.is_floating_point():
            alpha = (alpha > 0).byte() * 128 + (alpha == 1).byte() * 127
        return levels + (levels ^ alpha).clamp_(max=1) * (128 - levels)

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
