"""Levels and colours of pixels."""

import numpy as np
from torch import Tensor


def ramp[Values: (Tensor, np.ndarray)](x: Values, zero: float, one: float) -> Values:
    """`x` mapped linearly so that `zero` gives 0 and `one` gives 1, and clamped to 0..1."""
    return ((x - zero) / (one - zero)).clip(0, 1)


def brightness(rgb: Tensor) -> Tensor:
    """Nx1xHxW: the mean of Nx3xHxW RGB, plus a little so that it can be divided by."""
    return rgb.mean(1, keepdim=True) + 0.02


def compare_chroma(rgb: Tensor, reference: Tensor) -> tuple[Tensor, Tensor]:
    """Chroma along and across the reference's, with brightness divided out: (1, 0) for the same colour."""

    def chroma(x: Tensor) -> tuple[Tensor, Tensor]:
        red, green, blue = (x / brightness(x)).split(1, 1)
        return green - (red + blue) / 2, (red - blue) * 0.866

    (u, v), (ru, rv) = chroma(rgb), chroma(reference)
    power = ru * ru + rv * rv + 0.003
    return (u * ru + v * rv) / power, (u * rv - v * ru) / power


def white(pixels: Tensor | np.ndarray) -> int:
    """The value of white, and of solid alpha: 255 in uint8 pixels, and 1 in float ones."""
    return 255 if pixels.itemsize == 1 else 1


def rounding(pixels: Tensor | np.ndarray) -> float:
    """What to add to a float so that casting it to these pixels' type rounds it."""
    return 0.5 * (white(pixels) > 1)
