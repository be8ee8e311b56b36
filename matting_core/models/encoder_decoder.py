"""Stage 1: the encoder-decoder, which reads picture and trimap on cells and writes a guide for each."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from matting_core.models.blocks import Level, conv, conv_from_planes, conv_to_planes
from matting_core.ops.cells import Cells, Seeds
from matting_core.ops.fill import fill
from matting_core.ops.levels import brightness, compare_chroma


class Coarse(NamedTuple):
    """Each is NxCxhxw."""

    trimap: Tensor  # logits of empty, unknown and solid
    spill: Tensor  # RGB light that the screen adds to the subject; negative means none
    limit: Tensor  # 0..1: how surely the subject here has none of the screen's colour of its own
    plate: Tensor  # the background, filled in behind the subject
    guide: Tensor  # for refinement: the background, linear models of alpha, free features


class EncoderDecoder(nn.Module):
    """Predicts not alpha but `planes` linear models of it, w·(pixel - background) + b.

    They vary slowly, so enlarged and applied to the full-size picture they give a sharp coarse alpha.
    """

    def __init__(self, widths: Sequence[int], light: bool, samples: int, planes: int, features: int) -> None:
        super().__init__()
        self.sizes = [3, 3, 1, 3, 1, 2, 3 * planes, planes, features]
        self.stem = conv(30 + 3 * samples**2, widths[0], 1)
        self.levels = Level(widths, light)
        self.head = conv(widths[0], sum(self.sizes), 1, gain=0.1)

    def forward(self, cells: Cells, seeds: Seeds, context: Tensor | None = None) -> Coarse:
        """`context` has features from another encoder, as many as the finest level's."""
        mean = cells.mean
        plate, subject = fill(torch.cat([mean, mean]), torch.cat([seeds.empty, seeds.solid])).chunk(2)
        on_screen = (seeds.key.amax(1, keepdim=True) > 0).float()
        difference, span = mean - plate, subject - plate
        chroma = plate - plate.mean(1, keepdim=True)
        # Two classic keys, as weights on `difference`: towards the subject's colour, and from the screen's.
        by_span = span / (span.square().sum(1, keepdim=True) + 0.01)
        by_chroma = -chroma / (chroma.square().sum(1, keepdim=True) + 0.004) * on_screen
        projected = (difference * by_span).sum(1, keepdim=True)
        ratios = [
            projected,
            (difference * by_chroma).sum(1, keepdim=True),
            *compare_chroma(mean, plate),
            *compare_chroma(mean, seeds.key),
            (brightness(mean) / brightness(plate)).log(),
            4 * (difference - projected * span).abs().mean(1, keepdim=True),
        ]
        contrast = 2 / (brightness(plate) + 0.25)
        inputs = [
            torch.cat(ratios, 1).clamp(-2, 2),
            2 * mean - 1,
            2 * plate - 1,
            2 * span,
            difference * contrast,
            (cells.high - mean) * contrast,
            (mean - cells.low) * contrast,
            ((cells.samples.unflatten(1, (3, -1)) - mean[:, :, None]) * contrast[:, :, None]).flatten(1, 2),
            seeds.empty,
            seeds.solid,
            on_screen.expand_as(seeds.empty),
            contrast / 4,
        ]
        x = conv_from_planes(self.stem, inputs)
        out = conv_to_planes(self.head, self.levels((x if context is None else x + context).relu_()))
        trimap, shift, cast, tint, limit, keys, weights, bias, features = out.split(self.sizes, 1)
        first = weights[:, :3] + (keys[:, :1] + 0.5) * by_span + (keys[:, 1:] + 0.3) * by_chroma
        spill = (0.2 * cast * (plate - plate.amin(1, keepdim=True)) + 0.02 * tint) * on_screen
        guide = torch.cat([plate + 0.2 * shift, first, 2 * weights[:, 3:], bias, features], 1)
        return Coarse(3 * trimap, spill, (2 * limit).sigmoid() * on_screen, plate, guide)
