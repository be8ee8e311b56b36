"""The four errors of the alphamatting.com benchmark (Rhemann et al., CVPR 2009), over unknown pixels."""

import cv2
import numpy as np


def errors(alpha: np.ndarray, truth: np.ndarray, unknown: np.ndarray) -> dict[str, float]:
    """`alpha` and `truth` are HxW in 0..1, and `unknown` is HxW bool."""
    alpha, truth = alpha.astype(np.float64), truth.astype(np.float64)
    level = _connection_level(alpha, truth)
    return {
        "SAD": float(np.abs(alpha - truth)[unknown].sum() / 1000),
        "MSE": float(np.square(alpha - truth)[unknown].mean()),
        "Grad": float(np.square(_gradient(alpha) - _gradient(truth))[unknown].sum() / 1000),
        "Conn": float(np.abs(_connected(alpha, level) - _connected(truth, level))[unknown].sum() / 1000),
    }


def _gradient(alpha: np.ndarray, sigma: float = 1.4) -> np.ndarray:
    """Magnitude under a Gaussian derivative of unit norm."""
    taps = np.arange(-4, 5)
    bell = np.exp(-(taps**2) / (2 * sigma**2))
    bell, slope = (kernel / np.linalg.norm(kernel) for kernel in (bell, taps * bell))
    x, y = (
        cv2.sepFilter2D(alpha, -1, *pair, borderType=cv2.BORDER_REPLICATE)
        for pair in ((slope, bell), (bell, slope))
    )
    return np.hypot(x, y)


def _connection_level(alpha: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """The last threshold up to which a pixel stays in the largest 4-connected part of both mattes."""
    level, held = np.zeros_like(alpha), np.ones(alpha.shape, bool)
    for threshold in np.arange(1, 11) / 10:
        both = (np.minimum(alpha, truth) >= threshold).astype(np.uint8)
        count, labels, stats, _ = cv2.connectedComponentsWithStats(both, connectivity=4)
        if count == 1:
            break
        held &= labels == 1 + stats[1:, cv2.CC_STAT_AREA].argmax()
        level[held] = threshold
    return level


def _connected(alpha: np.ndarray, level: np.ndarray) -> np.ndarray:
    above = alpha - level
    return 1 - above * (above >= 0.15)
