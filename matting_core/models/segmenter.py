"""The screen segmenter: which parts of a small picture are screen, what stands before it, and the room."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from matting_core.models.blocks import Level, Residual, conv, normalise
from matting_core.models.mobilenet import WIDTHS, Backbone
from matting_core.ops.fill import enlarge
from matting_core.ops.levels import brightness, compare_chroma

CLASSES = ("screen", "room", "translucent", "solid")
AREA = 288 * 160  # pixels of the picture that the network is shown
MOST_GAIN = 16  # by which a dark picture is brightened


def input_size(height: int, width: int) -> tuple[int, int]:
    """The width and height to show a frame at: about AREA pixels, in multiples of 32."""
    scale = (AREA / (height * width)) ** 0.5
    wide, high = (32 * min(max(round(scale * length / 32), 2), 16) for length in (width, height))
    return wide, high


class Logits(NamedTuple):
    classes: Tensor  # Nx4 at half size, for CLASSES. Markers, creases and floors count as screen
    drawn: Tensor  # Nx1 at half size: what is there is a title or a graphic, and was not filmed
    bare_screen: Tensor  # Nx1 at a sixteenth: nothing but screen
    present: Tensor  # Nx1x1x1: that is a real screen, and not a sky, a lawn or a wall


class Segmenter(nn.Module):
    """A decoder on MobileNetV3. Its coarsest level finds bare screen, whose mean colour the finer levels
    compare every pixel with, so that one network serves any screen in any light."""

    layout = "segmenter"

    def __init__(self) -> None:
        super().__init__()
        self.backbone = Backbone(len(WIDTHS))
        self.top, self.whole, self.context = (
            conv(WIDTHS[4], 64, 1),
            conv(WIDTHS[4] + 64, 64, 1),
            Residual(64, True),
        )
        self.join16, self.level16 = conv(WIDTHS[3] + 7, 64, 1), Residual(64, True)
        self.bare_head = conv(64, 1, 1, gain=0.1)
        self.up8, self.join8 = conv(64, 40, 1, gain=0.5), conv(WIDTHS[2] + 16, 40, 1)
        self.level8 = Level((40, 56, 64), light=True, finest=False)
        self.up4, self.join4 = conv(40, 24, 1, gain=0.5), conv(WIDTHS[1] + 16, 24, 1)
        self.level4 = Residual(24, False, single=True)
        self.up2, self.join2 = conv(24, 16, 1, gain=0.5), conv(16, 16, 1)
        self.level2, self.head = Residual(16, False, single=True), conv(16, len(CLASSES) + 1, 1, gain=0.1)
        self.summary, self.present_head = conv(2 * 40 + 64 + 3, 64, 1), conv(64, 1, 1, gain=0.1)

    def forward(self, pictures: Tensor) -> Logits:
        """`pictures` are Nx3xHxW float32 in 0..1, with sides that are multiples of 32."""
        dtype, coarse = self.head.weight.dtype, F.avg_pool2d(pictures, 16)
        gain = (0.7 / coarse.amax((1, 2, 3), keepdim=True)).clamp(1, MOST_GAIN)
        pictures, coarse = (pictures * gain).clamp_(max=1), coarse * gain
        _, quarter, eighth, sixteenth, top = self.backbone(pictures.to(dtype))

        def joined(layer: nn.Conv2d, *parts: Tensor) -> Tensor:
            return layer(torch.cat([part.to(dtype, memory_format=torch.channels_last) for part in parts], 1))

        top = normalise(top)
        x = self.top(top)
        x = self.context(x + joined(self.whole, top.mean((2, 3), True), x.amax((2, 3), True)))
        colours = 4 * coarse - 2, 2 * (coarse / brightness(coarse) - 1), brightness(coarse).log()
        x = normalise(self.level16(enlarge(x, coarse) + joined(self.join16, normalise(sixteenth), *colours)))
        bare, scene = self.bare_head(x).float(), x.mean((2, 3), True)

        weight = bare.detach().sigmoid() ** 4 + 1e-5
        screen = (coarse * weight).sum((2, 3), True) / weight.sum((2, 3), True)
        light = (brightness(pictures) / brightness(screen)).log()
        likeness = torch.cat(
            [*compare_chroma(pictures, screen), light, (pictures - screen).abs().amax(1, True)], 1
        )
        likeness = 1.5 * likeness.clamp_(-2, 2)

        def folded(factor: int) -> Tensor:
            return F.pixel_unshuffle(F.avg_pool2d(likeness, factor) if factor > 1 else likeness, 2)

        x = self.level8(enlarge(self.up8(x), eighth) + joined(self.join8, normalise(eighth), folded(4)))
        x = normalise(x)
        on_screen = enlarge(weight, x)
        pooled = (x * on_screen).sum((2, 3), True) / on_screen.sum((2, 3), True), x.mean((2, 3), True)
        present = self.present_head(
            joined(self.summary, *pooled, scene, 2 * (screen / brightness(screen) - 1)).relu_()
        )
        x = enlarge(self.up4(x), quarter) + joined(self.join4, normalise(quarter), folded(2))
        fine = joined(self.join2, folded(1))
        x = self.level2((enlarge(self.up2(self.level4(x.relu_())), fine) + fine).relu_())
        classes, drawn = (2 * self.head(x).float()).split(len(CLASSES), 1)
        return Logits(classes, drawn, bare, 2 * present.float())
