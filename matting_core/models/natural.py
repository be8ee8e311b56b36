"""The matting network for any background: Deep Image Matting (Xu et al., CVPR 2017) on a pretrained encoder,
given a tracker's mask beside the trimap."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from matting_core.models.blocks import Level, Residual, conv, normalise, stack_for
from matting_core.models.encoder_decoder import Coarse, EncoderDecoder
from matting_core.models.matting_network import MattingNetwork
from matting_core.models.mobilenet import WIDTHS, Backbone
from matting_core.ops.cells import Cells, Seeds
from matting_core.ops.fill import enlarge, fill
from matting_core.ops.levels import ramp

DECODER = (48, 64, 96)  # widths at 2, 4 and 8 cells to a point


class Hints(NamedTuple):
    """What is known of the subject. Each is Nx1xhxw on cells, from -1 for background to 1 for subject."""

    mask: Tensor  # a guess, which may be wrong by many cells
    trimap: Tensor  # certain wherever it is not 0


class Stages(NamedTuple):
    outline: Tensor  # Nx3xhxw trimap logits, from the pretrained features alone
    coarse: Coarse


class NaturalNetwork(MattingNetwork):
    """A decoder on MobileNetV3 mends the mask into a trimap. The `fast` layout's two stages then read that,
    with the decoder's features, where on a screen they read the key's seeds. MobileNetV3 sees a cell as
    2x2 pixels."""

    layout = "natural"
    coarse: EncoderDecoder

    def __init__(self) -> None:
        super().__init__("fast")
        self.layout, self.backbone = NaturalNetwork.layout, Backbone(4)
        cell_width = self.coarse.stem.out_channels
        self.joins = nn.ModuleList(conv(own + 22, width, 1) for own, width in zip(WIDTHS[1:], DECODER))  # noqa: B905
        self.levels = nn.ModuleList(
            [Residual(DECODER[0], True), Residual(DECODER[1], True), Level((DECODER[2],) * 2, True, False)]
        )
        self.ups = nn.ModuleList(conv(DECODER[i + 1], DECODER[i], 1, gain=0.5) for i in range(2))
        self.outline_head, self.context = (
            conv(DECODER[0], 3, 1, gain=0.1),
            conv(DECODER[0], cell_width, 1, gain=0.1),
        )
        self.detail = conv(WIDTHS[0] + 2, cell_width, 1, gain=0.1)

    def forward(self, cells: Cells, hints: Hints) -> Stages:
        stem = self.coarse.stem
        half, *scales = map(normalise, self.backbone(F.pixel_shuffle(cells.samples, 2).to(stem.weight.dtype)))
        given, x = torch.cat([*hints, 4 * cells.mean - 2], 1), None
        for index in reversed(range(len(DECODER))):
            features = scales[index]
            pooled = F.adaptive_avg_pool2d(given, (2 * features.shape[2], 2 * features.shape[3]))
            side = F.avg_pool2d(pooled, 2)
            likeness = (_likeness(own.detach(), side[:, :2].sum(1, True)) for own in (features, side[:, 2:]))
            joined = self.joins[index](stack_for(stem, [features, F.pixel_unshuffle(pooled, 2), *likeness]))
            x = joined if x is None else joined + enlarge(self.ups[index](x), joined)
            x = normalise(self.levels[index](x))
        outline = enlarge(4 * self.outline_head(x).float(), cells.mean)
        empty, _, solid = ramp(outline.detach().softmax(1), 0.6, 0.95).split(1, 1)
        key = empty.new_zeros(len(empty), 3, 1, 1)
        context = enlarge(self.context(x), half) + self.detail(stack_for(stem, [half, *hints]))
        coarse = self.coarse(cells, Seeds(empty, solid, key, key[:, :1] > 0), context)
        return Stages(outline, coarse._replace(trimap=coarse.trimap + outline))


@torch.no_grad()
def _likeness(features: Tensor, side: Tensor) -> Tensor:
    """Nx1xhxw in -1..1: whether each point's features are nearer to those of the subject around it, or to
    those of the background. `side` is above 0 on the subject."""
    with torch.autocast(features.device.type, enabled=False):
        features = features.float()
        subject, background = (
            (features - fill(features, ramp(sign * side, 0.7, 1) / 4, 4)).square().mean(1, keepdim=True)
            for sign in (1, -1)
        )
        return 2 * (background - subject) / (background + subject + 0.01)
