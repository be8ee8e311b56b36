"""The two stages exactly as in Deep Image Matting (Xu, Price, Cohen, Huang, CVPR 2017)."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from matting_core.models.blocks import conv, stack_for
from matting_core.models.encoder_decoder import Coarse
from matting_core.models.refinement import Refined, trim
from matting_core.ops.cells import Cells, Seeds

VGG16 = ((64, 64), (128, 128), (256, 256, 256), (512, 512, 512), (512, 512, 512))


class VggEncoderDecoder(nn.Module):
    """14 convolutions and 5 poolings down; 6 convolutions and 5 unpoolings up; a prediction layer."""

    def __init__(self) -> None:
        super().__init__()
        self.encoder, width = nn.ModuleList(), 4
        for block in VGG16:
            layers: list[nn.Module] = []
            for outputs in block:
                layers += [conv(width, outputs), nn.ReLU(inplace=True)]
                width = outputs
            self.encoder.append(nn.Sequential(*layers))
        self.bottom = nn.Sequential(conv(512, 512), nn.ReLU(), conv(512, 512, 1), nn.ReLU())
        widths = (512, 512, 256, 128, 64, 64)
        self.decoder = nn.ModuleList(conv(a, b, 5) for a, b in pairwise(widths))
        self.head = conv(64, 1, 5, gain=0.02)

    def forward(self, cells: Cells, seeds: Seeds) -> Coarse:
        x, pools = stack_for(self.head, [cells.mean - 0.5, (seeds.solid - seeds.empty) / 2]), []
        for block in self.encoder:
            size = x.shape[-2:]
            x, indices = F.max_pool2d(block(x), 2, ceil_mode=True, return_indices=True)
            pools.append((indices, size))
        x = self.bottom(x)
        for layer, (indices, size) in zip(self.decoder, reversed(pools), strict=True):
            x = layer(F.max_unpool2d(x, indices, [2, 2], output_size=list(size))).relu()
        # The paper neither revises the trimap nor predicts colour.
        trimap = torch.cat([seeds.empty, 1 - seeds.empty - seeds.solid, seeds.solid], 1).clamp(min=1e-4)
        nothing = torch.zeros_like(cells.mean)
        return Coarse(trimap.log(), nothing, nothing[:, :1], nothing, self.head(x).float() + 0.5)


class PaperRefinement(nn.Module):
    """Four convolutions on the picture and the coarse alpha, added to the coarse alpha."""

    fold, halo = 1, 4

    def __init__(self) -> None:
        super().__init__()
        self.body = nn.ModuleList(conv(inputs, 64, pad=False) for inputs in (4, 64, 64))
        self.head = conv(64, 1, pad=False, gain=0.02)

    def forward(self, picture: Tensor, guide: Tensor, colour: bool = True) -> Refined:
        x = stack_for(self.head, [picture[:, :, 0], guide])
        for layer in self.body:
            x = layer(x).relu_()
        coarse = trim(guide, self.halo)[:, None]
        return Refined(coarse, coarse + self.head(x)[:, None], torch.zeros_like(trim(picture, self.halo)))
