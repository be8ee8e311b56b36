"""A blur that leaves some pixels out."""

import cv2
import numpy as np


def weighted_blur(rgb: np.ndarray, weight: np.ndarray, sigma: float) -> np.ndarray:
    """Each pixel becomes the average of its neighbours, counted by their weight, which must be above 0."""
    total = cv2.GaussianBlur(rgb * weight[..., None], (0, 0), sigma)
    return total.reshape(rgb.shape) / cv2.GaussianBlur(weight, (0, 0), sigma)[..., None]
