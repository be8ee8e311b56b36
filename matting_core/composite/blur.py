"""The background of `--background blur`."""

import cv2
import numpy as np

from matting_core.media.color import to_depth, to_float
from matting_core.ops.blur import weighted_blur


def blurred(picture: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    """The picture far out of focus, leaving the subject out so that it casts no halo."""
    height, width = alpha.shape
    step = max(max(height, width) // 240, 1)
    size = max(width // step, 1), max(height // step, 1)
    small, cover = (to_float(cv2.resize(p, size, interpolation=cv2.INTER_AREA)) for p in (picture, alpha))
    weight = (1 - cv2.dilate(cover, np.ones((3, 3), np.uint8))) ** 2 + 1e-4
    return cv2.resize(to_depth(weighted_blur(small, weight, max(size) / 60), picture.dtype), (width, height))
