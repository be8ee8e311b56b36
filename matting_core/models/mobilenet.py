"""MobileNetV3-Large (Howard et al., ICCV 2019): the backbone of the saliency and memory networks."""

from collections.abc import Iterator

import torch
from torch import Tensor, nn
from torch.nn import functional as F

PRETRAINED = "timm/mobilenetv3_large_100.ra_in1k"
MEAN, DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
WIDTHS = (16, 24, 40, 112, 160)  # at 1/2 to 1/32 of the picture's size
# For each scale, its blocks: name in the pretrained file, kernel, expanded, squeezed and output widths.
BLOCKS = (
    (("0.0", 3, 16, 0, 16),),
    (("1.0", 3, 64, 0, 24), ("1.1", 3, 72, 0, 24)),
    (("2.0", 5, 72, 24, 40), ("2.1", 5, 120, 32, 40), ("2.2", 5, 120, 32, 40)),
    (
        ("3.0", 3, 240, 0, 80), ("3.1", 3, 200, 0, 80), ("3.2", 3, 184, 0, 80), ("3.3", 3, 184, 0, 80),
        ("4.0", 3, 480, 120, 112), ("4.1", 3, 672, 168, 112),
    ),
    (("5.0", 5, 672, 168, 160), ("5.1", 5, 960, 240, 160), ("5.2", 5, 960, 240, 160)),
)  # fmt: skip


def standardise(pictures: Tensor) -> Tensor:
    """Nx3xHxW in 0..1, as networks that were pretrained on ImageNet expect them."""
    mean, deviation = (pictures.new_tensor(values)[:, None, None] for values in (MEAN, DEVIATION))
    return (pictures - mean) / deviation


class FrozenConvNorm(nn.Conv2d):
    """A convolution with its batch normalisation frozen into it."""

    scale: Tensor | None

    def __init__(self, inputs: int, outputs: int, size: int, stride: int = 1, groups: int = 1) -> None:
        super().__init__(inputs, outputs, size, stride, size // 2, groups=groups)
        self.register_buffer("scale", torch.ones(outputs, 1, 1, 1))

    def forward(self, x: Tensor) -> Tensor:
        return self._conv_forward(
            x, self.weight if self.scale is None else self.weight * self.scale, self.bias
        )

    def fold(self) -> None:
        """Multiply the scale into the weights, which is quicker to run and can no longer be trained or
        saved."""
        assert self.scale is not None
        self.weight.data, self.scale = self.weight.data * self.scale, None

    def load_pretrained(self, tensors: dict[str, Tensor], conv: str, norm: str) -> None:
        """Filters are scaled to unit norm, so that one learning rate suits them all."""
        weight = tensors[f"{conv}.weight"]
        scale = tensors[f"{norm}.weight"] / (tensors[f"{norm}.running_var"] + 1e-5).sqrt()
        bias = tensors[f"{norm}.bias"] - tensors[f"{norm}.running_mean"] * scale
        size = weight.square().sum((1, 2, 3), keepdim=True).sqrt() + 1e-8
        self.load_state_dict({"weight": weight / size, "bias": bias, "scale": scale.view_as(size) * size})


class Block(nn.Module):
    """An inverted residual: widen, filter each channel, reweigh the channels, narrow."""

    def __init__(self, inputs: int, spec: tuple[str, int, int, int, int], stride: int) -> None:
        super().__init__()
        self.name, size, wide, squeezed, outputs = spec
        self.activate = nn.Hardswish(inplace=True) if wide > 120 else nn.ReLU(inplace=True)
        self.widen = FrozenConvNorm(inputs, wide, 1) if wide != inputs else None
        self.filter = FrozenConvNorm(wide, wide, size, stride, wide)
        self.narrow = FrozenConvNorm(wide, outputs, 1)
        self.gate = nn.ModuleDict()
        if squeezed:
            self.gate["conv_reduce"] = nn.Conv2d(wide, squeezed, 1)
            self.gate["conv_expand"] = nn.Conv2d(squeezed, wide, 1)

    def forward(self, x: Tensor) -> Tensor:
        y = self.activate(self.filter(self.activate(self.widen(x)) if self.widen else x))
        if self.gate:
            summary = self.gate["conv_reduce"](F.adaptive_avg_pool2d(y, 1)).relu_()
            y = y * F.hardsigmoid(self.gate["conv_expand"](summary))
        y = self.narrow(y)
        return y + x if y.shape == x.shape else y

    def load_pretrained(self, tensors: dict[str, Tensor]) -> None:
        prefix = f"blocks.{self.name}"
        layers = [(self.filter, "dw"), (self.narrow, "pwl" if self.widen else "pw")]
        for number, (layer, kind) in enumerate([(self.widen, "pw"), *layers] if self.widen else layers, 1):
            layer.load_pretrained(tensors, f"{prefix}.conv_{kind}", f"{prefix}.bn{number}")
        self.gate.load_state_dict({name: tensors[f"{prefix}.se.{name}"] for name in self.gate.state_dict()})


class Backbone(nn.Module):
    def __init__(self, scales: int) -> None:
        super().__init__()
        self.stem, self.scales, inputs = FrozenConvNorm(3, 16, 3, 2), nn.ModuleList(), 16
        for level, specs in enumerate(BLOCKS[:scales]):
            blocks = nn.Sequential()
            for spec in specs:
                blocks.append(Block(inputs, spec, 2 if level and not blocks else 1))
                inputs = spec[-1]
            self.scales.append(blocks)

    def forward(self, pictures: Tensor) -> Iterator[Tensor]:
        """The features of Nx3xHxW `pictures` in 0..1 at each scale, finest first."""
        x = F.hardswish(self.stem(standardise(pictures).contiguous(memory_format=torch.channels_last)))
        for blocks in self.scales:
            x = blocks(x)
            yield x

    def load_pretrained(self, tensors: dict[str, Tensor]) -> None:
        """Take the weights of `PRETRAINED`."""
        self.stem.load_pretrained(tensors, "conv_stem", "bn1")
        for block in self.modules():
            if isinstance(block, Block):
                block.load_pretrained(tensors)
