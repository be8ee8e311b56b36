"""The matting network: an encoder-decoder, then refinement, as in Deep Image Matting (Xu et al., CVPR 2017).
The `paper` layout is that paper's; `fast` and `best` have lighter stages of our own."""

import copy
import math
from typing import Self

from torch import Tensor, nn

from matting_core.errors import InputError
from matting_core.models.deep_image_matting import PaperRefinement, VggEncoderDecoder
from matting_core.models.encoder_decoder import EncoderDecoder
from matting_core.models.refinement import Refinement
from matting_core.ops.cells import Cells, to_cells

LAYOUTS = ("fast", "best", "paper")
LARGER_CELLS = {4_500_000: 16, 1_500_000: 12}  # for `fast`, on frames of more than so many pixels


class MattingNetwork(nn.Module):
    """The encoder-decoder sees squares of `cell` pixels as points; squares of `tile` pixels are refined."""

    coarse: EncoderDecoder | VggEncoderDecoder
    refine: Refinement | PaperRefinement

    def __init__(self, layout: str) -> None:
        super().__init__()
        self.layout = layout
        if layout == "fast":
            self.cell, self.samples, self.tile = 8, 2, 32
            self.coarse = EncoderDecoder((24, 32, 64, 96), True, self.samples, planes=2, features=12)
            self.refine = Refinement(24, 16, 1, planes=2, features=12)
        elif layout == "best":
            self.cell, self.samples, self.tile = 4, 4, 32
            self.coarse = EncoderDecoder((64, 80, 112, 144, 144), False, self.samples, planes=3, features=24)
            self.refine = Refinement(64, 48, 2, planes=3, features=24)
        elif layout == "paper":
            self.cell, self.samples, self.tile = 1, 1, 64
            self.coarse, self.refine = VggEncoderDecoder(), PaperRefinement()
        else:
            raise InputError(f"unknown network layout {layout!r}; choose from {', '.join(LAYOUTS)}")

    def for_frames(self, pixels: int) -> Self:
        """The same weights, with cells that show a subject at about the scale they were trained on."""
        larger = (cell for least, cell in LARGER_CELLS.items() if pixels > least and self.layout == "fast")
        return self.with_cell(next(larger, self.cell))

    def with_cell(self, cell: int) -> Self:
        """The same weights, on cells of so many pixels."""
        network, step = copy.copy(self), math.lcm(cell, 4)  # tiles are copied four bytes at a time
        network.cell, network.tile = cell, round(self.tile / step) * step
        return network

    @property
    def ring(self) -> int:
        """The cells around a tile that its halo is enlarged from, which reach half a cell further than it."""
        return math.ceil(self.refine.halo / self.cell + 0.5)

    def cells(self, pictures: Tensor) -> Cells:
        """NxHxWx3 pictures as the encoder-decoder reads them."""
        return to_cells(pictures, self.cell, self.samples)
