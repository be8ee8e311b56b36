"""--light-wrap: the background's light over the subject's edge.

Near its outline the subject is mixed with the blurred background, wherever that is the brighter. So a dark
background adds nothing, and no edge becomes brighter than what is behind it.
"""

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from matting_core.composite.blend import mix
from matting_core.media.color import to_depth, to_float
from matting_core.media.runs import Runs
from matting_core.media.yuv import resized
from matting_core.ops.levels import ramp, white

_SIDE = 270  # the shorter side of the reduced picture in which the wrap is made
_WIDTH = 0.005  # its sigma, as a share of the shorter side
_SOLID = (0.6, 1.0)  # the alpha at which an outline begins to count. Shadows are fainter, and get no light


def glow(background: np.ndarray) -> np.ndarray:
    """The light that an HxWx3 background sheds on each pixel."""
    size, sigma = _reduced(background.shape)
    small = cv2.GaussianBlur(resized(background, size, cv2.INTER_AREA), (0, 0), 2 * sigma)
    return cv2.resize(small, background.shape[1::-1])


def wrap(foreground: np.ndarray, alpha: np.ndarray, light: np.ndarray, amount: float) -> None:
    """Put `light`, the background's `glow`, over the edge of a straight HxWx3 foreground, in place."""
    size, sigma = _reduced(alpha.shape)
    solid = ramp(to_float(resized(alpha, size, cv2.INTER_AREA)), *_SOLID)
    kernel = _kernel(sigma)
    near = cv2.sepFilter2D(solid, -1, kernel, kernel, borderType=cv2.BORDER_REPLICATE)
    weight = cv2.min(cv2.resize(to_depth(_weight(near, amount), alpha.dtype), alpha.shape[::-1]), alpha)
    if edge := Runs(weight > 0):
        own = edge.take(foreground)
        edge.put(foreground, mix(cv2.max(own, edge.take(light)), own, edge.take(weight)))


def wrap_on_device(foreground: Tensor, alpha: Tensor, light: Tensor, amount: float) -> Tensor:
    """The foreground as `wrap` leaves it, but in floats of the same scale."""
    size, sigma = _reduced(alpha.shape)
    solid = ramp(F.interpolate(alpha[None, None] / white(alpha), size[::-1], mode="area"), *_SOLID)
    kernel = torch.from_numpy(_kernel(sigma)).to(alpha.device, non_blocking=True)
    padded = F.pad(solid, (len(kernel) // 2,) * 4, "replicate")
    near = F.conv2d(padded, (kernel * kernel.T)[None, None])
    weight = F.interpolate(_weight(near, amount), alpha.shape, mode="bilinear")[0, 0]
    return foreground + weight.minimum(alpha / white(alpha))[..., None] * (light.float() - foreground).clamp_(
        min=0
    )


def _weight[Values: (Tensor, np.ndarray)](near: Values, amount: float) -> Values:
    """From the share of its surroundings that is solid: `amount` on the outline, and 0 far from it."""
    return amount * ramp(abs(2 * near - 1), 0.96, 0)


def _reduced(shape: tuple[int, ...]) -> tuple[tuple[int, int], float]:
    """The reduced picture's width and height, and the wrap's sigma in it."""
    step = 2 ** max((min(shape[:2]) // _SIDE).bit_length() - 1, 0)
    size = -(-shape[1] // step), -(-shape[0] // step)
    return size, max(_WIDTH * min(size), 0.7)


def _kernel(sigma: float) -> np.ndarray:
    return cv2.getGaussianKernel(2 * round(3 * sigma) + 1, sigma, cv2.CV_32F)
