"""--defocus: a background as a lens shows it when it is focused on the subject."""

import math

import cv2
import numpy as np

from matting_core.media.color import to_depth, to_float
from matting_core.media.yuv import resized

WIDEST = 0.02  # the radius of the circle of confusion at 1, as a share of the picture's shorter side
_RADIUS = 3  # pixels: a wider blur is made in a reduced picture


def defocus(rgb: np.ndarray, amount: float, pixel_aspect: float = 1) -> np.ndarray:
    """Spread each point of an HxWx3 picture over a disc.

    Values are squared meanwhile, which is near enough to linear light for highlights to open into discs.
    """
    height, width = rgb.shape[:2]
    radius = amount * WIDEST * min(height, width * pixel_aspect)
    step = 2 ** max(math.floor(math.log2(radius / _RADIUS)), 0)
    small = to_float(resized(rgb, (-(-width // step), -(-height // step)), cv2.INTER_LINEAR))
    disc = _disc(radius / step / pixel_aspect, radius / step)
    light = cv2.filter2D(cv2.multiply(small, small), -1, disc, borderType=cv2.BORDER_REFLECT)
    return cv2.resize(to_depth(np.sqrt(np.abs(light, out=light), out=light), rgb.dtype), (width, height))


def _disc(across: float, down: float) -> np.ndarray:
    """A kernel with these radii, and an antialiased rim."""
    y, x = (np.arange(-math.ceil(radius), math.ceil(radius) + 1) / radius for radius in (down, across))
    inside = np.clip((1 - np.hypot(x, y[:, None])) * down + 0.5, 0, 1)
    return (inside / inside.sum()).astype(np.float32)
