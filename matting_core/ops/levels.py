"""Levels and colours of pixels."""

import torch
from torch import Tensor


def ramp(x: Tensor, zero: float, one: float) -> Tensor:
    """0 at `zero` and beyond, 1 at `one` and beyond."""
    return ((x - zero) / (one - zero)).clamp(0, 1)


def brightness(rgb: Tensor) -> Tensor:
    """Never 0, so that it can divide."""
    return rgb.mean(1, keepdim=True) + 0.02


def compare_chroma(rgb: Tensor, reference: Tensor) -> tuple[Tensor, Tensor]:
    """Chroma along and across the reference's, with brightness divided out: (1, 0) for the same paint."""

    def chroma(x: Tensor) -> tuple[Tensor, Tensor]:
        red, green, blue = (x / brightness(x)).split(1, 1)
        return green - (red + blue) / 2, (red - blue) * 0.866

    (u, v), (ru, rv) = chroma(rgb), chroma(reference)
    power = ru * ru + rv * rv + 0.003
    return (u * ru + v * rv) / power, (u * rv - v * ru) / power


def white(pictures: Tensor) -> float:
    """The value that stands for 1."""
    return 255.0 if pictures.dtype == torch.uint8 else 1.0
