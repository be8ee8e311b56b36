"""The colour that a transparent output holds where it is fully clear."""

import cv2
import numpy as np

from matting_core.media.color import to_depth, to_float

_BLOCK = 8


def bleed(foreground: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    """Fill clear pixels with the mean colour of the visible ones in their block, or else with black.

    The screen would otherwise leak back into the edge through chroma subsampling and scaling, and its
    noise would take most of the file.
    """
    height, width = alpha.shape
    size = -(-width // _BLOCK), -(-height // _BLOCK)
    visible = (alpha > 0).view(np.uint8)

    def shrunk(layer: np.ndarray) -> np.ndarray:
        return cv2.resize(layer, size, interpolation=cv2.INTER_AREA)

    colour = np.dstack([shrunk(to_float(cv2.extractChannel(foreground, c) * visible)) for c in range(3)])
    cover = shrunk(visible.astype(np.float32))
    mean = to_depth(colour / np.maximum(cover, 1e-6)[..., None], foreground.dtype)
    filled = cv2.resize(mean, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)
    return cv2.copyTo(foreground, visible, filled)
