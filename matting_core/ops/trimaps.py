"""The levels of a trimap, and the mask that it implies."""

import cv2
import numpy as np

from matting_core.ops.regions import distance_to

EMPTY, UNKNOWN, SOLID = 0, 128, 255  # the levels of a uint8 trimap


def core_of(region: np.ndarray, reach: int, least: float) -> np.ndarray:
    """Where an HxW bool region is about as deep as anywhere within `reach`, and deeper than `least`."""
    depth = _depth(region)
    return depth > np.maximum(0.75 * cv2.dilate(depth, np.ones((2 * reach + 1,) * 2, np.uint8)), least)


def _depth(region: np.ndarray) -> np.ndarray:
    return cv2.distanceTransform(region.astype(np.uint8), cv2.DIST_L2, 5)


def mask_from_trimap(trimap: np.ndarray) -> np.ndarray:
    """HxW bool: the unknown part goes to the nearer known part, or to the subject if nothing is white."""
    if not (trimap == SOLID).any():
        return trimap != EMPTY
    return distance_to(trimap == SOLID) < distance_to(trimap == EMPTY)
