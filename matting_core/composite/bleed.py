"""The colour that a transparent output holds where alpha is 0."""

import cv2
import numpy as np

BLOCK = 8


def bleed(foreground: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    """Fill clear pixels with the mean colour of the visible ones in their block, or else with black.

    The screen would otherwise leak back into the edge through chroma subsampling and scaling, and its
    noise would take most of the file.
    """
    height, width = alpha.shape
    rows, columns = -(-height // BLOCK), -(-width // BLOCK)
    visible = np.zeros((rows * BLOCK, columns * BLOCK), np.uint8)
    filled = np.zeros((*visible.shape, 3), foreground.dtype)
    np.greater(alpha, 0, out=visible[:height, :width].view(bool))
    cv2.copyTo(foreground, visible[:height, :width], filled[:height, :width])

    marks, blocks = (whole.reshape(rows, BLOCK, columns, -1).swapaxes(1, 2) for whole in (visible, filled))
    counts = np.bitwise_count(visible.view(np.uint64)).reshape(rows, BLOCK, columns).sum(1, np.uint8)
    edge = np.nonzero((counts > 0) & (counts < BLOCK**2))
    colours, clear = blocks[edge].reshape(-1, BLOCK**2, 3), 1 - marks[edge].reshape(-1, BLOCK**2, 1)
    mean = np.ones((1, BLOCK**2), np.float32) @ colours / counts[edge][:, None, None]
    mean = (mean if filled.dtype.kind == "f" else mean.round()).astype(filled.dtype)
    fill = np.repeat(mean, BLOCK**2, 1) * np.repeat(clear, 3, 2)
    blocks[edge] = (colours + fill).reshape(-1, BLOCK, 3 * BLOCK)
    return filled[:height, :width]
